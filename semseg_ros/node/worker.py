"""The thread that takes the newest item and lets the others go."""

import math
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from threading import Condition, Thread
from typing import Generic, TypeVar

from semseg_ros.streams.ordered_pool import OrderedPool, Step

Item = TypeVar("Item")

SPREAD = 0.7  # Overlapping items start at least this share of an even spacing apart.
MAX_SPREAD = 0.5  # s, so that one stalled item does not hold up the next


class Worker(Generic[Item]):
    """Passes the newest item through `steps`, at most `max_rate()` times a second unless that is 0.

    Up to `at_once()` items overlap, on at most `threads`. `on_error` gets the traceback of a step
    that failed, and the work goes on.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        *,
        max_rate: Callable[[], float],
        at_once: Callable[[], int],
        threads: int,
        on_error: Callable[[str], object],
    ) -> None:
        self._max_rate = max_rate
        self._at_once = at_once
        self._on_error = on_error
        guarded = [Step(partial(self._guard, step.function), step.in_order) for step in steps]
        self._pool: OrderedPool[None] = OrderedPool(guarded, threads)
        self._changed = Condition()
        self._newest: Item | None = None
        self._last_start = -math.inf
        self._stopping = False
        self._thread = Thread(target=self._run, name="semseg-worker")

    def start(self) -> None:
        self._thread.start()

    def offer(self, item: Item) -> bool:
        """Returns whether this replaced an item that was still waiting."""
        with self._changed:
            replaced = self._newest is not None
            self._newest = item
            self._changed.notify()
        return replaced

    def stop(self) -> None:
        """Finish the items that were begun."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join()
        self._pool.close()

    def _run(self) -> None:
        while (item := self._take()) is not None:
            self._pool.submit(item, tag=None)
            # The next item is taken only once there is room, so that it is the newest by then.
            list(self._pool.results(leave=self._at_once() - 1))

    def _guard(self, function: Callable[[object], object], item: object) -> object:
        try:
            return function(item)
        except Exception:  # The robot needs the next frame, whatever was wrong with this one.
            self._on_error(traceback.format_exc())
            return None

    def _take(self) -> Item | None:
        """Waits for an item and for its time. None once the worker is stopped."""
        with self._changed:
            while not self._stopping:
                too_early = self._last_start + self._pause() - time.monotonic()
                if self._newest is None:
                    self._changed.wait()
                elif too_early > 0:
                    self._changed.wait(min(too_early, 1))  # `max_rate` may change meanwhile.
                else:
                    item, self._newest = self._newest, None
                    self._last_start = time.monotonic()
                    return item
        return None

    def _pause(self) -> float:
        """The least time between two starts. Overlapping items are spread, not bunched."""
        rate, at_once = self._max_rate(), self._at_once()
        period = 1 / rate if rate else 0
        spacing = SPREAD * self._pool.last_duration / at_once if at_once > 1 else 0
        return max(period, min(spacing, MAX_SPREAD))
