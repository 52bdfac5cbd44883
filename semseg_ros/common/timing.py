"""Timing the stages of one frame."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Book the seconds since the last lap to `stage`."""
        now = perf_counter()
        self.laps[stage] = now - self._last
        self._last = now
