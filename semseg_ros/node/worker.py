"""The thread that takes the newest item and lets the others go."""

import time
from collections.abc import Callable
from threading import Condition, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Worker(Generic[Item]):
    """Calls `work` on its own thread, at most `max_rate()` times a second unless that is 0."""

    def __init__(self, work: Callable[[Item], None], max_rate: Callable[[], float]) -> None:
        self._work, self._max_rate = work, max_rate
        self._changed = Condition()
        self._newest: Item | None = None
        self._stopping = False
        self._thread = Thread(target=self._run, name="semseg-worker")

    def start(self) -> None:
        self._thread.start()

    def offer(self, item: Item) -> bool:
        """Returns whether this replaced an item that was still waiting."""
        with self._changed:
            replaced, self._newest = self._newest is not None, item
            self._changed.notify()
        return replaced

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        last = -float("inf")
        while (item := self._take(last)) is not None:
            last = time.monotonic()
            self._work(item)

    def _take(self, last: float) -> Item | None:
        with self._changed:
            while not self._stopping:
                rate = self._max_rate()
                early = last + 1 / rate - time.monotonic() if rate else 0
                if self._newest is not None and early <= 0:
                    item, self._newest = self._newest, None
                    return item
                self._changed.wait(None if self._newest is None else min(early, 1))
        return None
