"""Telling a jump of time, as when a bag loops, from one frame with an odd stamp."""

from collections import deque
from enum import Enum

from semseg_ros.streams.tf_buffer import TIME_JUMP


class Stamp(Enum):
    IN_ORDER = "in order"
    ODD = "odd"  # It lies far back. The next frame shows whether time has jumped.
    AFTER_JUMP = "after a jump"  # The second in a row that lies far back.


class JumpDetector:
    def __init__(self) -> None:
        self.jumps = 0
        self._recent: deque[int] = deque(maxlen=2)  # So that one from the future misleads no other.
        self._last_was_odd = False

    def judge(self, stamp: int) -> Stamp:
        """Call this for each frame, in order. A stamp of 0 says nothing."""
        if not stamp:
            return Stamp.IN_ORDER
        lies_back = stamp < min(self._recent, default=stamp) - TIME_JUMP
        if lies_back and not self._last_was_odd:
            self._last_was_odd = True
            return Stamp.ODD
        if lies_back:
            self.jumps += 1
            self._recent.clear()
        self._last_was_odd = False
        self._recent.append(stamp)
        return Stamp.AFTER_JUMP if lies_back else Stamp.IN_ORDER
