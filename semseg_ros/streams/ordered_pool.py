"""Working on several frames at once, while the steps that keep state take them in order."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any, Generic, NamedTuple, TypeVar

Tag = TypeVar("Tag")


class Step(NamedTuple):
    """`function` takes the result of the step before. If it returns None, the item is dropped."""

    function: Callable[[Any], Any]
    in_order: bool = False  # One item at a time, in the order of their submission.


class OrderedPool(Generic[Tag]):
    """Carries each item through all steps on one of its threads. One thread may use the pool.

    An item's progress is an event for each step, set once it is past that step. An in-order step
    waits for that of the item before.
    """

    def __init__(self, steps: Sequence[Step], threads: int) -> None:
        self.last_duration = 0.0  # seconds that the latest item took
        self._steps = steps
        self._executor = ThreadPoolExecutor(threads, "semseg-frame")
        self._pending: deque[tuple[Tag, Future[Any]]] = deque()
        self._last_progress: list[Event] | None = None

    def submit(self, item: object, tag: Tag) -> None:
        """Begin an item. `tag` comes back with its result."""
        progress = [Event() for _ in self._steps]
        future = self._executor.submit(self._carry, item, self._last_progress, progress)
        self._pending.append((tag, future))
        self._last_progress = progress

    def results(self, leave: int = 0) -> Iterator[tuple[Tag, Any]]:
        """Wait for the oldest items until only `leave` remain. A step's error is raised here."""
        while len(self._pending) > leave:
            tag, future = self._pending.popleft()
            yield tag, future.result()

    def close(self) -> None:
        """Let the items finish that were begun."""
        self._executor.shutdown()

    def _carry(
        self, item: object, predecessor: list[Event] | None, progress: list[Event]
    ) -> object:
        start, failure = time.monotonic(), None
        for index, step in enumerate(self._steps):
            # An item that was dropped or has failed still waits, or its successor could overtake.
            if step.in_order and predecessor:
                predecessor[index].wait()
            try:
                item = None if item is None else step.function(item)
            except BaseException as error:
                item, failure = None, error
            progress[index].set()
        self.last_duration = time.monotonic() - start
        if failure:
            raise failure
        return item
