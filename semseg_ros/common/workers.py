"""Running kernels side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """Runs kernels side by side on at most `threads` threads, the caller's included.

    numba's own `parallel=True` aborts the process when two threads enter it under the fallback
    threading layer, and its pools spin while idle.
    """

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads - 1, "semseg") if threads > 1 else None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order."""
        items = list(items)
        if self._pool is None or not items:
            return [function(item) for item in items]
        futures = [self._pool.submit(function, item) for item in items[1:]]
        try:
            results = {0: function(items[0])}
            # Take back what the pool has not started, so a busy or nested pool never stalls us.
            for index in range(len(futures), 0, -1):
                if futures[index - 1].cancel():
                    results[index] = function(items[index])
            return [
                results[i] if i in results else futures[i - 1].result() for i in range(len(items))
            ]
        finally:
            for future in futures:
                future.cancel()


SERIAL = Workers()


def silence_thread_pools() -> None:
    """Keep OpenCV and BLAS on the calling thread, for the whole process.

    Their pools would add to the threads that the user allowed, and spin between frames.
    """
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
