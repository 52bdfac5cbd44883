"""How kernels are compiled and spread over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Scalar = Any  # A Python or NumPy number. Kernels pick widths that type checkers cannot follow.
Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Reordering sums lets loops vectorise. NaN and Inf keep their meaning, as depth images hold both.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "no_cfunc_wrapper": True,
}

# Freeing a block this large makes glibc keep smaller ones for reuse (see M_MMAP_THRESHOLD in
# mallopt(3)). Else each frame's arrays cost thousands of page faults. It is never touched.
np.empty(30 << 20, np.uint8)


def kernel(function: Function) -> Function:
    """Compile a function over plain arrays. It releases the GIL and is cached on disk."""
    return _cached(function, _OPTIONS)


def borrowing(function: Function) -> Function:
    """Compile a kernel that allocates no array, and so needs no reference counts.

    numba otherwise counts atomically each time a loop hands an array to a branching `inline` step.
    """
    return _cached(function, {**_OPTIONS, "_nrt": False})


def inline(function: Function) -> Function:
    """Compile a small step into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def _cached(function: Function, options: dict[str, Any]) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the install nor the home folder is writable, so each start compiles.
        return cast(Function, numba.njit(**options)(function))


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

    def both(self, one: Callable[[], Item], other: Callable[[], Result]) -> tuple[Item, Result]:
        """The results of two independent steps."""
        steps: list[Callable[[], Any]] = [one, other]
        first, second = self.map(lambda step: step(), steps)
        return first, second


SERIAL = Workers()
