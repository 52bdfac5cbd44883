"""Where peers are built: once, and outside the repository."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from semseg_ros.common.files import atomic_write


def built(name: str, recipe: str, build: Callable[[Path], object]) -> Path:
    """The file that `build` writes. It is built anew whenever `recipe` changes."""
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:16]
    path = user_cache_path("semseg_ros") / "peers" / f"{digest}-{name}"
    if not path.exists():
        with atomic_write(path) as scratch:
            build(scratch)
    return path
