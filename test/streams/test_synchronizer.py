from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.streams.synchronizer import MAX_WAITING, ApproximateTimeSynchronizer


def pair_up(arrivals, max_skew=150):
    """The pairs of stamps for (stream, stamp) in order of arrival."""
    pairer = ApproximateTimeSynchronizer(max_skew)
    pairs = [pair for stream, stamp in arrivals for pair in pairer.add(stream, stamp, stamp)]
    return pairs + pairer.flush()


def interleaved(color, depth, delay=0):
    arrivals = [(t + delay, 0, t) for t in color] + [(t, 1, t) for t in depth]
    return [(stream, stamp) for _, stream, stamp in sorted(arrivals)]


@given(st.integers(-16, 16), st.integers(-200, 200))
def test_every_frame_gets_its_nearest_partner_whatever_the_delay(offset, delay):
    depth = range(1000, 2000, 33)
    color = [stamp + offset for stamp in depth]
    assert pair_up(interleaved(color, depth, delay)) == list(zip(color, depth, strict=True))


@given(st.sets(st.integers(3, 29)), st.sets(st.integers(3, 29)))
def test_lost_messages_never_cost_a_pair_that_did_arrive(lost_color, lost_depth):
    color, depth = (
        [1000 + 33 * i for i in range(30) if i not in lost] for lost in (lost_color, lost_depth)
    )
    pairs = pair_up(interleaved(color, depth))
    assert {(stamp, stamp) for stamp in set(color) & set(depth)} <= set(pairs)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 600)), max_size=80))
def test_any_stream_gives_close_pairs_that_use_each_message_once(arrivals):
    pairer = ApproximateTimeSynchronizer(50)
    pairs = [p for i, (stream, stamp) in enumerate(arrivals) for p in pairer.add(stream, stamp, i)]
    used = [index for pair in pairs for index in pair]
    assert len(used) == len(set(used))
    for color, depth in pairs:
        assert (arrivals[color][0], arrivals[depth][0]) == (0, 1)
        assert abs(arrivals[color][1] - arrivals[depth][1]) <= 50


def test_a_close_pair_does_not_wait_for_the_next_frame():
    pairer = ApproximateTimeSynchronizer(150)
    for stamp in range(1000, 1200, 33):
        assert pairer.add(0, stamp, "color") == []
        assert pairer.add(1, stamp + 10, "depth") == [("color", "depth")]


def test_a_late_start_does_not_leave_the_streams_a_frame_apart():
    stamps = range(1000, 1400, 33)
    pairs = pair_up(interleaved(stamps, stamps[1:], delay=70))
    assert pairs[-9:] == [(stamp, stamp) for stamp in stamps[-9:]]


def test_colour_with_stamp_zero_is_paired_by_arrival():
    pairer = ApproximateTimeSynchronizer(150)
    arrivals = [(0, 0, "old"), (0, 0, "a"), (1, 5000, "A"), (1, 5033, "B"), (0, 0, "b")]
    assert [p for each in arrivals for p in pairer.add(*each)] == [("a", "A"), ("b", "B")]


def test_pairing_goes_on_when_stamps_jump_back():
    lap = interleaved(range(1000, 2000, 33), range(1005, 1950, 33))
    assert pair_up(lap * 3) == pair_up(lap) * 3


def test_one_stream_alone_keeps_only_its_newest_messages():
    pairs = pair_up([(0, t) for t in range(1, 101)] + [(1, 1)], max_skew=1000)
    assert pairs == [(101 - MAX_WAITING, 1)]


@given(st.sampled_from([-700, 700, 10**6]), st.sampled_from([0, 100, -100]), st.integers(0, 2))
def test_one_odd_stamp_costs_at_most_its_frame(error, delay, odd_stream):
    stamps = range(2000, 2700, 33)
    arrivals = [
        (stream, stamp + error * (stamp == stamps[10] and odd_stream in (stream, 2)))
        for stream, stamp in interleaved(stamps, stamps, delay)
    ]
    pairs = set(pair_up(arrivals, max_skew=15))
    assert {(stamp, stamp) for stamp in stamps} - pairs == {(stamps[10], stamps[10])}
