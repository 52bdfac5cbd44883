"""Map files: NumPy arrays in a zip archive, with no pickle."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.files import atomic_write, user_path
from semseg_ros.errors import FileError, SettingsError
from semseg_ros.frame import UNLABELLED
from semseg_ros.io.npz import read_arrays
from semseg_ros.scene.map.map_frame import MAX_COORDINATE
from semseg_ros.scene.map.semantic_map import (
    MAX_RANGE,
    MapContents,
    SemanticMap,
)
from semseg_ros.scene.map.tracks import MAX_TRACKS, Track
from semseg_ros.scene.map.voxel_pool import BLOCK_SIDE, VoxelContents
from semseg_ros.scene.map_sizes import LARGEST_MEGABYTES, MAX_MEGABYTES

MapArrays = dict[str, Array]

VERSION = 1
_MAX_OBJECT_CELLS = 4e9  # In the bounds of all objects, which loading walks through.
_MEMORY_PER_FILE_BYTE = 3  # At most.
_MAX_ID = 2**30  # Leaves room in an int32 for the objects to come.
_MIN_VOXEL_SIZE = 0.001  # m. It only guards a division; the map checks the size itself.
# Each array's dtype kind and its shape, in voxels (N), classes (C) and objects (K).
_LAYOUT: dict[str, tuple[str, tuple[str | int, ...]]] = {
    "frame_id": ("U", ()),
    "classes": ("U", ("C",)),
    "colors": ("u", ("C", 3)),
    "voxel_size": ("f", ()),
    "upright": ("f", (3, 3)),
    "points": ("f", ("N", 3)),
    "probabilities": ("f", ("N", "C")),
    "votes": ("u", ("N",)),
    "level": ("b", ("N",)),
    "owners": ("i", ("N",)),
    "next_id": ("i", ()),
    "ids": ("i", ("K",)),
    "labels": ("u", ("K",)),
    "stations": ("f", ("K", 3)),  # The tracks' viewpoints.
    "bounds": ("f", ("K", 2, 3)),
}


def save_map(semantic_map: SemanticMap, path: Path | str) -> None:
    """Write the map. An older file at `path` stays whole until the new one is on the disk."""
    write_map(map_arrays(semantic_map), user_path(path))


def map_arrays(semantic_map: SemanticMap) -> MapArrays:
    """A copy of all that the map's file holds, which another thread may write."""
    contents = semantic_map.contents()
    voxels, tracks = contents.voxels, contents.tracks.values()
    return {
        "map_version": np.array(VERSION),
        "frame_id": np.array(semantic_map.frame_id),
        "classes": np.array(semantic_map.classes),
        "colors": semantic_map.colors,
        "voxel_size": np.array(semantic_map.voxel_size, float),
        "upright": contents.upright,
        "points": voxels.points,
        "probabilities": voxels.probabilities,
        "votes": voxels.votes,
        "level": voxels.level,
        "owners": voxels.owners,
        "next_id": np.array(contents.next_id),
        "ids": np.array(list(contents.tracks), np.int32),
        "labels": np.array([track.label for track in tracks], np.uint8),
        "stations": np.reshape([track.viewpoint for track in tracks], (-1, 3)),
        "bounds": np.reshape([(track.low, track.high) for track in tracks], (-1, 2, 3)),
    }


def write_map(arrays: MapArrays, path: Path) -> None:
    with atomic_write(path) as scratch:
        with scratch.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type,unused-ignore]
        flush_to_disk(scratch)
    flush_folder(path.parent)


def flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Some file systems cannot.
        flush_to_disk(folder)


def flush_to_disk(path: Path) -> None:
    """Make a file's content, or a folder's names, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def load_whole_map(path: Path) -> SemanticMap:
    """A saved map with as much memory as it needs, to look at."""
    with suppress(OSError):  # Loading names the cause.
        megabytes = _MEMORY_PER_FILE_BYTE * path.stat().st_size / 1e6
        return load_map(path, min(max(megabytes, MAX_MEGABYTES), LARGEST_MEGABYTES))
    return load_map(path)


def load_map(
    path: Path | str, max_megabytes: float = MAX_MEGABYTES, max_range: float = MAX_RANGE
) -> SemanticMap:
    """A saved map, ready to take more frames."""
    path = user_path(path)
    arrays = read_arrays(path, "map", max_megabytes)
    _check_version(arrays, path)
    _check_arrays(arrays, path)
    try:
        semantic_map = SemanticMap(
            classes=arrays["classes"].tolist(),
            colors=arrays["colors"].astype(np.uint8),
            frame_id=str(arrays["frame_id"]),
            voxel_size=float(arrays["voxel_size"]),
            max_megabytes=max_megabytes,
            max_range=max_range,
        )
    except SettingsError as error:
        raise FileError(f"cannot load {path}: {error}") from error
    if len(arrays["points"]) > semantic_map.pool.capacity:
        raise FileError(f"{path} needs over {max_megabytes:g} MB: allow the map more memory")
    semantic_map.restore(_contents(arrays))
    return semantic_map


def _contents(arrays: dict[str, Array]) -> MapContents:
    voxels = VoxelContents(
        points=np.array(arrays["points"], np.float32, order="C"),
        probabilities=arrays["probabilities"],
        votes=arrays["votes"],
        level=arrays["level"],
        owners=arrays["owners"],
    )
    tracks = {
        int(id_): Track(label=int(label), viewpoint=viewpoint, low=low, high=high)
        for id_, label, viewpoint, (low, high) in zip(
            arrays["ids"], arrays["labels"], arrays["stations"], arrays["bounds"], strict=True
        )
    }
    return MapContents(
        voxels=voxels,
        tracks=tracks,
        upright=arrays["upright"].astype(np.float32),
        next_id=int(arrays["next_id"]),
    )


def _check_version(arrays: dict[str, Array], path: Path) -> None:
    if "map_version" not in arrays:
        raise FileError(f"{path} is not a map: give a file that the node or `semseg bag` saved")
    version = arrays["map_version"].tolist()
    if version != VERSION:
        raise FileError(
            f"{path} has map format {version} but this release reads {VERSION}: upgrade semseg_ros"
        )


def _check_arrays(arrays: dict[str, Array], path: Path) -> None:
    def require(holds: object, name: str) -> None:
        if not holds:
            raise FileError(f"{path} is damaged (bad `{name}`): save the map again")

    sizes: dict[str, int] = {}  # The first array that has a named size sets it.
    for name, (kind, shape) in _LAYOUT.items():
        require(name in arrays, name)
        array = arrays[name]
        require(array.dtype.kind == kind and array.ndim == len(shape), name)
        for size, actual in zip(shape, array.shape, strict=True):
            expected = sizes.setdefault(size, actual) if isinstance(size, str) else size
            require(actual == expected, name)
        if kind == "f":
            require((np.abs(array) < 2 * MAX_COORDINATE).all(), name)
    require(0 < sizes["C"] <= UNLABELLED, "classes")
    require(sizes["K"] <= MAX_TRACKS and (arrays["ids"] > 0).all(), "ids")
    require(arrays["ids"].max(initial=0) < arrays["next_id"] < _MAX_ID, "next_id")
    require((arrays["labels"] < sizes["C"]).all(), "labels")
    spans = np.diff(arrays["bounds"], axis=1) / max(arrays["voxel_size"], _MIN_VOXEL_SIZE)
    require((spans >= 0).all(), "bounds")
    cells_walked = np.prod(spans + 2 * BLOCK_SIDE, axis=2).sum()
    require(cells_walked < _MAX_OBJECT_CELLS, "bounds")
