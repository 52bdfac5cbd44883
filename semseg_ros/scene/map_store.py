"""A map's file, which is never replaced by a lesser map.

A save overwrites the file only with the continuation of the map in it. Anything else that is there
is first kept under a name with its date, and no such copy is ever deleted.
"""

import filecmp
import os
import shutil
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError
from semseg_ros.scene.map.semantic_map import SemanticMap
from semseg_ros.scene.map_files import MapArrays, flush_folder, flush_to_disk, load_map, write_map

_MIN_REMAINING = 0.8  # Of the most voxels that the file has held. A smaller map is a lesser one.


class MapStore:
    """One thread at a time may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._own_version: tuple[int, ...] | None = None  # Of the file that may be overwritten.
        self._most_voxels = 0

    def load(self, max_megabytes: float, max_range: float) -> SemanticMap:
        """The saved map. Saves then count as its continuation."""
        version = self._version()
        loaded = load_map(self.path, max_megabytes, max_range)
        self._own_version, self._most_voxels = version, len(loaded)
        return loaded

    def is_own(self) -> bool:
        """Whether the file is as this store last loaded, saved or kept it."""
        return self._own_version is not None and self._version() == self._own_version

    def save(self, arrays: MapArrays) -> Path | None:
        """Returns where the file that was there has gone, if it had to be kept."""
        voxels = len(arrays["points"])
        is_lesser = voxels < _MIN_REMAINING * self._most_voxels
        copy = self.keep() if is_lesser or not self.is_own() else None
        write_map(arrays, self.path)
        self._own_version, self._most_voxels = self._version(), max(self._most_voxels, voxels)
        return copy

    def keep(self) -> Path | None:
        """Give the file a second name, with its date. Any map may then overwrite it."""
        try:
            copy = self._copy() if self.path.is_file() else None
        except OSError as error:
            raise FileError(f"cannot keep a copy of {self.path}: {error.strerror}") from error
        self._own_version, self._most_voxels = self._version(), 0
        return copy

    def clear(self) -> Path | None:
        """Keep the file, and take it away from where the next start looks."""
        copy = self.keep()
        try:
            self.path.unlink(missing_ok=True)
            if copy:
                flush_folder(self.path.parent)
        except OSError as error:
            raise FileError(f"cannot remove {self.path}: {error.strerror}") from error
        self._own_version = None
        return copy

    def remove_scraps(self) -> None:
        """Delete what saves left behind that a power cut ended."""
        for folder in self.path.parent.glob(".semseg-*"):
            with suppress(OSError):
                (folder / self.path.name).unlink()
                folder.rmdir()

    def _copy(self) -> Path:
        date = time.strftime("%Y-%m-%d_%H-%M-%S", time.localtime(self.path.stat().st_mtime))
        tags = (date if number == 1 else f"{date}_{number}" for number in count(1))
        copy = next(
            path
            for path in (tagged(self.path, tag) for tag in tags)
            if not path.exists() or filecmp.cmp(path, self.path)
        )
        if not copy.exists():
            try:
                os.link(self.path, copy)
            except OSError:  # FAT has no links.
                with atomic_write(copy) as scratch:
                    shutil.copy2(self.path, scratch)
                    flush_to_disk(scratch)
            flush_folder(copy.parent)
        return copy

    def _version(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def tagged(path: Path, tag: str) -> Path:
    """`map.TAG.npz` for `map.npz`."""
    return path.with_name(f"{path.stem}.{tag}{path.suffix}")
