import sys
from itertools import pairwise

from support.bags import drive_records, kitchen_frames, write_bag
from support.drivers import realsense, restamped
from support.messages import PERIOD, START

from semseg_ros.messages.cdr import stamp_of
from semseg_ros.streams.config.topics import CLOUD, MAP, POINT_CLOUD

REPLAY = (sys.executable, "-m", "semseg_ros.node.replay")


def test_a_looping_bag_keeps_the_node_publishing_and_mapping(rig, data, tmp_path):
    bag = write_bag(tmp_path / "kitchen", drive_records(kitchen_frames(data), "world"))
    rig.start([*REPLAY, bag, "--loop"], use_sim_time=True, map_frame="world", map_rate=2)
    clouds, clock = rig.listen(CLOUD, POINT_CLOUD), rig.listen("/clock", "rosgraph_msgs/Clock")
    maps = rig.listen(MAP, POINT_CLOUD, latched=True)
    rig.until(lambda: sum(stamp_of(b) < stamp_of(a) for a, b in pairwise(clouds)) >= 2)
    before = len(maps)
    rig.until(lambda: len(maps) > before and maps[-1].width > 1000)
    assert {each.clock.sec for each in clock} == {START // 10**9, START // 10**9 + 1}
    assert rig.interrupt() == 0
    assert "Traceback" not in rig.log()


def test_a_healthy_replay_logs_no_warning_from_its_start_to_after_its_end(rig, tmp_path):
    messages = realsense()
    records = (
        (topic, stamp, message)
        for stamp in range(START, START + 10 * PERIOD, PERIOD)
        for topic, message in restamped(messages, stamp).items()
    )
    rig.start([*REPLAY, write_bag(tmp_path / "in", records)], map_frame="base_footprint")
    rig.until(lambda: "The bag has ended" in rig.log())
    rig.spin(4)  # Silence is reported after 3 s.
    assert "Labelling" in rig.log()
    assert not any(word in rig.log() for word in ("WARN", "ERROR")), rig.log()
