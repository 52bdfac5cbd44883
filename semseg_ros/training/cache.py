"""Keeping features and heads on disk, so that trying another forest costs only the forest."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from joblib import Memory
from platformdirs import user_cache_path

from semseg_ros.errors import FileError

Value = TypeVar("Value")

LIMIT = "20G"
# What is cached is stale once any of this code changes.
_CODE = (
    "frame.py",
    "geometry/*.py",
    "segments/*.py",
    "features/**/*.py",
    "pipelines/base.py",
    "pipelines/beliefs.py",
    "forest/growing.py",
    "io/dataset.py",
    "io/images.py",
    "training/augment.py",
    "training/examples.py",
)


class Cache:
    """With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        try:
            self._memory = Memory(folder and str(folder), verbose=0)
            self._cached = self._memory.cache(_computed, ignore=["compute"])
        except OSError as error:
            raise FileError(f"cannot keep a cache in {folder}: {error.strerror}") from error
        self._code = code_fingerprint()

    def get(self, key: object, compute: Callable[[], Value]) -> Value:
        """What was stored for the `repr` of `key`, or else the result of `compute`."""
        return self._cached(hashlib.sha256(repr((self._code, key)).encode()).hexdigest(), compute)

    def trim(self) -> None:
        """Drop the entries that were used longest ago, down to LIMIT."""
        self._memory.reduce_size(LIMIT)


def default_folder() -> Path:
    return user_cache_path("semseg_ros") / "features"


def code_fingerprint() -> str:
    package = Path(__file__).parents[1]
    files = sorted(path for pattern in _CODE for path in package.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _computed(key: str, compute: Callable[[], Value]) -> Value:
    return compute()
