"""Timing the stages of one frame."""

from collections.abc import Mapping
from time import perf_counter


class Stopwatch:
    def __init__(self, earlier_laps: Mapping[str, float] | None = None) -> None:
        self.laps = dict(earlier_laps or {})
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Book the seconds since the last lap to `stage`."""
        now = perf_counter()
        self.laps[stage] = now - self._last
        self._last = now
