"""numba's disk cache, made safe against stale and damaged files.

This builds on numba's internals, which is why setup.py caps its version.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

from semseg_ros.common.fingerprints import source_fingerprint


class KernelCache(FunctionCache):
    """Stale once the kernel's file changes, or any that it imports.

    numba itself watches the kernel's file alone, although the compiled code also holds the
    constants and the kernels of other files.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), source_fingerprint(function.__module__)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk only costs the next start its time.
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):
    """A file that a power cut has torn counts as missing, so its kernel is compiled again."""

    def save(self, key: Any, data: Any) -> None:
        # numba reuses file names, so a file says for itself which code it holds.
        content = self._dump((self._source_stamp, key, data))
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # Unpickling damaged bytes can raise any error.
            checksum, content = super().load(key)
            if zlib.crc32(content) == checksum:
                stamp, saved_key, data = pickle.loads(content)
                if (stamp, saved_key) == (self._source_stamp, key):
                    return data
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}
