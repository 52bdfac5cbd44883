"""Map files: NumPy arrays in a zip archive, with no pickle."""

from pathlib import Path

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError, SettingsError
from semseg_ros.io.npz import read_arrays
from semseg_ros.scene.map.semantic_map import MAX_COORDINATE, MAX_RANGE, SemanticMap
from semseg_ros.scene.map.tracks import MAX_TRACKS, Track

VERSION = 1
_MAX_OBJECT_CELLS = 4e9  # in all objects' bounds, which loading walks through
# Each array's kind of number and its shape, in voxels (N), classes (C) and objects (K).
_LAYOUT = {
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
    "stations": ("f", ("K", 3)),
    "bounds": ("f", ("K", 2, 3)),
}


def save_map(semantic_map: SemanticMap, path: Path) -> None:
    """Write the map. An older file at `path` stays whole until the new one is."""
    pool, tracker = semantic_map.pool, semantic_map.tracker
    slots, tracks = pool.slots(), tracker.tracks.values()
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            map_version=VERSION,
            frame_id=semantic_map.frame_id,
            classes=semantic_map.classes,
            colors=semantic_map.colors,
            voxel_size=float(semantic_map.voxel_size),
            upright=tracker.upright,
            points=pool.voxels["point"][slots],
            probabilities=pool.probabilities[slots],
            votes=pool.voxels["votes"][slots],
            level=pool.voxels["level"][slots],
            owners=pool.voxels["owner"][slots],
            next_id=tracker.next_id,
            ids=np.array(list(tracker.tracks), np.int32),
            labels=np.array([track.label for track in tracks], np.uint8),
            stations=np.reshape([track.station for track in tracks], (-1, 3)),
            bounds=np.reshape([(track.low, track.high) for track in tracks], (-1, 2, 3)),
        )


def load_map(path: Path, max_megabytes: float = 256, max_range: float = MAX_RANGE) -> SemanticMap:
    """A saved map, ready to take more frames."""
    arrays = read_arrays(path, "map", max_megabytes)
    _check(arrays, path)
    try:
        semantic_map = SemanticMap(
            arrays["classes"].tolist(),
            arrays["colors"].astype(np.uint8),
            str(arrays["frame_id"]),
            float(arrays["voxel_size"]),
            max_megabytes,
            max_range,
        )
    except SettingsError as error:
        raise FileError(f"cannot load {path}: {error}") from error
    pool, tracker = semantic_map.pool, semantic_map.tracker
    points, probabilities = (
        np.array(arrays["points"], np.float32, order="C"),
        arrays["probabilities"],
    )
    if len(points) > pool.capacity:
        raise FileError(f"{path} needs over {max_megabytes:g} MB: allow the map more memory")
    slots = pool.find_or_add(points, np.ones(len(points), np.bool_))
    pool.probabilities[slots] = probabilities
    for field, values in (
        ("point", points),
        ("label", probabilities.argmax(axis=1)),
        ("confidence", probabilities.max(axis=1)),
        ("votes", arrays["votes"]),
        ("level", arrays["level"]),
        ("owner", arrays["owners"]),
    ):
        pool.voxels[field][slots] = values
    tracker.upright, tracker.next_id = arrays["upright"].astype(np.float32), int(arrays["next_id"])
    for index, id_ in enumerate(arrays["ids"].tolist()):
        low, high = arrays["bounds"][index]
        tracker.tracks[id_] = Track(
            int(arrays["labels"][index]), arrays["stations"][index], low, high
        )
    tracker.refresh(tracker.tracks, set(tracker.tracks))
    return semantic_map


def _check(arrays: dict[str, Array], path: Path) -> None:
    def require(holds: object, name: str) -> None:
        if not holds:
            raise FileError(f"{path} is damaged (bad `{name}`): save the map again")

    if "map_version" not in arrays:
        raise FileError(f"{path} is not a map: give a file that the node or `semseg bag` saved")
    if (version := arrays["map_version"].tolist()) != VERSION:
        raise FileError(
            f"{path} has map format {version} but this release reads {VERSION}: upgrade semseg_ros"
        )
    sizes: dict[str | int, int] = {2: 2, 3: 3}
    for name, (kind, shape) in _LAYOUT.items():
        require(name in arrays, name)
        array = arrays[name]
        require(array.dtype.kind == kind and array.ndim == len(shape), name)
        require(tuple(map(sizes.setdefault, shape, array.shape)) == array.shape, name)
        require(kind != "f" or (np.abs(array) < 2 * MAX_COORDINATE).all(), name)
    require(0 < sizes["C"] < 256, "classes")
    require(sizes["K"] <= MAX_TRACKS and (arrays["ids"] > 0).all(), "ids")
    require(arrays["ids"].max(initial=0) < arrays["next_id"] < 2**30, "next_id")
    require((arrays["labels"] < sizes["C"]).all(), "labels")
    spans = np.diff(arrays["bounds"], axis=1) / max(arrays["voxel_size"], 0.001)
    require((spans >= 0).all() and np.prod(spans + 8, axis=2).sum() < _MAX_OBJECT_CELLS, "bounds")
