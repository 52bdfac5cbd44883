"""Where peers are built: once, and outside the repository."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from semseg_ros.io.files import written_whole


def built(name: str, recipe: str, build: Callable[[Path], object]) -> Path:
    """The file that `build` writes. It is built anew whenever `recipe` changes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:16]
    path = cache / "semseg_ros" / "peers" / f"{digest}-{name}"
    if not path.exists():
        with written_whole(path) as scratch:
            build(scratch)
    return path
