"""Pairing colour and depth by their stamps."""

from collections import deque
from itertools import pairwise
from typing import Generic, TypeVar

Item = TypeVar("Item")

MAX_WAITING = 15  # items a stream: half a second at 30 Hz


class _Stream(Generic[Item]):
    def __init__(self, max_waiting: int) -> None:
        self.waiting: deque[tuple[int, Item]] = deque(maxlen=max_waiting)
        self.stamps: deque[int] = deque(maxlen=8)
        self._before_odd: tuple[deque[tuple[int, Item]], deque[int]] | None = None

    def add(self, stamp: int, item: Item) -> None:
        before_odd, self._before_odd = self._before_odd, None
        if before_odd and stamp > before_odd[1][-1]:  # Only the last stamp was late.
            self.waiting, self.stamps = before_odd
        elif len(self.stamps) > 1 and self.stamps[-2] < stamp < self.stamps[-1]:
            from_the_future = self.stamps.pop()
            if self.waiting and self.waiting[-1][0] == from_the_future:
                self.waiting.pop()
        elif self.stamps and stamp < self.stamps[-1]:
            self._before_odd = self.waiting.copy(), self.stamps.copy()
            self.waiting.clear()
            self.stamps.clear()
        self.waiting.append((stamp, item))
        self.stamps.append(stamp)

    def period(self) -> int | None:
        """The shortest recent step, as lost messages lengthen the others."""
        return min((b - a for a, b in pairwise(self.stamps) if b > a), default=None)


class ApproximateTimeSynchronizer(Generic[Item]):
    """Pairs the items of two streams, 0 and 1, that are nearest in time, using each item once.

    A pair comes out as soon as no nearer partner is to be expected, so it seldom waits for the next
    frame. A stream whose stamps go back starts afresh, unless only one did. A stamp
    of 0 means: pair by arrival.
    """

    def __init__(self, max_skew: int, max_waiting: int = MAX_WAITING) -> None:
        self._max_skew = max_skew
        self._streams: tuple[_Stream[Item], _Stream[Item]] = (
            _Stream(max_waiting),
            _Stream(max_waiting),
        )

    def add(self, index: int, stamp: int, item: Item) -> list[tuple[Item, Item]]:
        """The pairs that this item of the stream `index` completes, oldest first."""
        self._streams[index].add(stamp, item)
        first, second = (stream.waiting for stream in self._streams)
        if first and second and 0 in (first[-1][0], second[-1][0]):
            pair = first[-1][1], second[-1][1]
            first.clear()
            second.clear()
            return [pair]
        return self._pairs(ended=False)

    def flush(self) -> list[tuple[Item, Item]]:
        """The pairs that were waiting for a nearer partner, once no more items will come."""
        return self._pairs(ended=True)

    def skew(self) -> int:
        """How far the newest stamps of the two streams are apart; 0 until both have one."""
        first, second = (stream.stamps for stream in self._streams)
        return abs(first[-1] - second[-1]) if first and second else 0

    def _pairs(self, *, ended: bool) -> list[tuple[Item, Item]]:
        pairs = []
        first, second = (stream.waiting for stream in self._streams)
        while first and second:
            early, late = sorted(self._streams, key=lambda stream: stream.waiting[0][0])
            target = late.waiting[0][0]
            if target - early.waiting[-1][0] > self._max_skew:  # Its stamp may be an odd one.
                break
            gap = target - early.waiting[0][0]
            too_far = gap > self._max_skew
            if len(early.waiting) > 1:
                next_is_nearer = abs(target - early.waiting[1][0]) < gap
                if too_far or next_is_nearer:
                    early.waiting.popleft()
                    continue
            else:
                period = early.period()
                next_will_be_nearer = not ended and period is not None and gap > period / 2
                if too_far or next_will_be_nearer:
                    break
            pairs.append((first.popleft()[1], second.popleft()[1]))
        return pairs
