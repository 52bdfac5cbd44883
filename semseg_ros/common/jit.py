"""How kernels are compiled. A kernel is a function over plain arrays that numba compiles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import event

from semseg_ros.common.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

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


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = True) -> Any:
    """Compile a function on its first call. It releases the GIL and is cached on disk.

    `allocates=False` promises that it creates no array. That spares the atomic reference counts
    which numba otherwise keeps each time a loop hands an array to a branching `inline` step.
    """
    if function is None:
        return partial(kernel, allocates=allocates)
    options = _OPTIONS if allocates else {**_OPTIONS, "_nrt": False}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # No folder is writable, so each start compiles.
        compiled._cache = KernelCache(function)
    return compiled


def inline(function: Function) -> Function:
    """Compile a small step into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


@contextmanager
def announce_compiling(say: Callable[[str], object]) -> Iterator[None]:
    """Calls `say` once if the block has to compile a kernel, since that takes long."""
    with event.install_listener("numba:compile", _FirstCompile(say)):
        yield


class _FirstCompile(event.Listener):
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._said = False

    def on_start(self, _: object) -> None:
        if not self._said:
            self._said = True
            self._say("Compiling kernels. This happens once, and takes up to a minute")

    def on_end(self, _: object) -> None:
        pass
