"""Keeping features and MLPs on disk, so that trying another forest costs only the forest."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from joblib import Memory
from platformdirs import user_cache_path

from semseg_ros.common.fingerprints import source_fingerprint
from semseg_ros.errors import FileError

Value = TypeVar("Value")

LIMIT = "20G"
# All that is cached is computed by this module, or by one that it imports.
_SOURCE = "semseg_ros.training.examples"


class Cache:
    """With no folder, nothing is kept. An entry that is damaged is computed again."""

    def __init__(self, folder: Path | None) -> None:
        try:
            self._memory = Memory(folder and str(folder), verbose=0)
            self._cached = self._memory.cache(_computed, ignore=["compute"])
        except OSError as error:
            raise FileError(f"cannot keep a cache in {folder}: {error.strerror}") from error

    def get(self, key: object, compute: Callable[[], Value]) -> Value:
        """What this code stored for the `repr` of `key`, or else the result of `compute`."""
        identity = repr((source_fingerprint(_SOURCE), key))
        return self._cached(hashlib.sha256(identity.encode()).hexdigest(), compute)

    def trim(self) -> None:
        """Drop the entries that were used longest ago, down to LIMIT."""
        self._memory.reduce_size(LIMIT)


def default_folder() -> Path:
    return user_cache_path("semseg_ros") / "features"


def _computed(key: str, compute: Callable[[], Value]) -> Value:
    return compute()
