"""The threads that take the newest item and let the others go."""

import math
import time
from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

from semseg_ros.streams.turns import Turn

Item = TypeVar("Item")

MAX_SPREAD = 0.5  # seconds, so that one stalled call does not hold up the next


class Worker(Generic[Item]):
    """Calls `work` on its own threads, at most `max_rate()` times a second unless that is 0.

    Up to `at_once()` calls overlap, and never more than `threads`. Each gets two turns, to keep
    its first and its last step in the order of the items.
    """

    def __init__(
        self,
        work: Callable[[Item, Turn, Turn], None],
        max_rate: Callable[[], float],
        at_once: Callable[[], int] = lambda: 1,
        threads: int = 1,
    ) -> None:
        self._work, self._max_rate, self._at_once = work, max_rate, at_once
        self._changed = Condition()
        self._newest: Item | None = None
        self._turns: tuple[Turn | None, Turn | None] = None, None
        self._last_start, self._last_duration = -math.inf, 0.0
        self._stopping = False
        self._threads = [
            Thread(target=self._run, args=(lane,), name="semseg-worker") for lane in range(threads)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def offer(self, item: Item) -> bool:
        """Returns whether this replaced an item that was still waiting."""
        with self._changed:
            replaced, self._newest = self._newest is not None, item
            self._changed.notify_all()
        return replaced

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()

    def _run(self, lane: int) -> None:
        while job := self._take(lane):
            start = time.monotonic()
            self._work(*job)
            for turn in job[1:]:
                turn.skip()
            self._last_duration = time.monotonic() - start

    def _take(self, lane: int) -> tuple[Item, Turn, Turn] | None:
        with self._changed:
            while not self._stopping:
                if self._newest is None or lane >= self._at_once():
                    self._changed.wait()
                elif (early := self._last_start + self._pause() - time.monotonic()) > 0:
                    self._changed.wait(min(early, 1))
                else:
                    item, self._newest, self._last_start = self._newest, None, time.monotonic()
                    self._turns = turns = Turn(self._turns[0]), Turn(self._turns[1])
                    return item, *turns
        return None

    def _pause(self) -> float:
        """The least time between two starts. Overlapping calls are spread, not bunched."""
        rate, at_once = self._max_rate(), self._at_once()
        spread = 0.7 * self._last_duration / at_once if at_once > 1 else 0
        return max(1 / rate if rate else 0, min(spread, MAX_SPREAD))
