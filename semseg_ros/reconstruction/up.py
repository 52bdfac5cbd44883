"""Which way is up in a scan, and where its floor is."""

import math
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, FloatArray
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.reconstruction.surfels import SurfacePatches

_MAX_NORMALS, _TRIED_NORMALS = 6000, 400
_PARALLEL = math.cos(math.radians(12))
_SQUARE = math.sin(math.radians(12))
_TAIL = 0.5  # Percent of the patches at each end of the heights that may be stray.
_FLOOR_BAND = 0.06  # m
_FLOOR_SEARCH = 0.3  # m above the lowest patches.
_MIN_FLOOR_SHARE = 0.01  # Of the patches.
BELOW_LOWEST = 0.4  # m. Where a floor that was not scanned is taken to be.

_COLUMN = 0.25  # m
_LEVEL_COSINE, _UPRIGHT_COSINE = 0.95, 0.3
_USUAL_HEIGHT, _HEAD_HEIGHT, _TABLE_HEIGHTS, _ANKLE_HEIGHT = 2.4, 1.3, (0.35, 1.0), 0.2  # m
# What each cue adds to the log odds of a direction. A logistic regression gave these, on 400 of
# NYU Depth v2's training frames and 24 scans of rendered rooms.
_CUE_WEIGHTS = {
    "brighter above": 3.7,
    "columns that hang": -9.5,
    "too tall": -8.6,
    "columns that span": 4.4,
    "upright surfaces": 11.7,
    "upright surfaces lie high": 12.9,
    "floor": 10.3,
    "table tops": 8.1,
    "clutter at the bottom": -10.6,
}
# Files mostly have z or y up, or the axes of a camera: the direction, how far off, the log odds.
_CONVENTIONS = (((0, 0, 1), 4, 3.0), ((0, 1, 0), 4, 2.0), ((0, -1, 0), 45, 2.0))


class Floor(NamedTuple):
    z: float
    share: float  # Of the patches. 0 if it was not scanned.


def likely_ups(patches: SurfacePatches) -> list[tuple[float, Float32Array]]:
    """Six directions with their log odds of being up, the likeliest first."""
    ranked = []
    for up in (sense * axis for axis in _room_axes(patches) for sense in (1, -1)):
        cues = _cues(patches.rotated(upright_rotation(up)))
        odds = sum(_CUE_WEIGHTS[name] * value for name, value in cues.items())
        for direction, degrees, weight in _CONVENTIONS:
            odds += weight * bool(up @ direction > math.cos(math.radians(degrees)))
        ranked.append((float(odds), up))
    return sorted(ranked, key=lambda entry: -entry[0])


def _cues(level: SurfacePatches) -> dict[str, float]:
    """How much a scan looks like a room, if its z is up."""
    low, high = np.percentile(level.points[:, 2], (_TAIL, 100 - _TAIL))
    z, height = level.points[:, 2] - low, max(high - low, level.size)
    cosines = np.abs(level.normals[:, 2])
    is_level, is_upright = cosines > _LEVEL_COSINE, cosines < _UPRIGHT_COSINE
    columns, count = number_cells(level.points * np.array([1, 1, 0], np.float32), _COLUMN)
    bottoms, tops = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(bottoms, columns, z)
    np.maximum.at(tops, columns, z)
    brightness = level.brightness - level.brightness.mean()
    is_table = is_level & (z > _TABLE_HEIGHTS[0]) & (z < _TABLE_HEIGHTS[1])
    return {
        "brighter above": np.mean(z * brightness) / max(z.std() * brightness.std(), 1e-6),
        "columns that hang": np.mean(bottoms > _HEAD_HEIGHT),
        "too tall": max(math.log(height / _USUAL_HEIGHT), 0),
        "columns that span": np.mean(tops - bottoms > 0.6 * height),
        "upright surfaces": is_upright.mean(),
        "upright surfaces lie high": (z[is_upright] / height - 0.5).sum() / (is_upright.sum() + 10),
        "floor": math.sqrt(find_floor(level).share),
        "table tops": math.sqrt(is_table.mean()),
        "clutter at the bottom": math.sqrt(np.mean(~is_level & ~is_upright & (z < _ANKLE_HEIGHT))),
    }


def _room_axes(patches: SurfacePatches) -> list[Float32Array]:
    """Three directions at right angles, which most surfaces face. One of them is vertical."""
    normals = patches.normals[:: 1 + len(patches.normals) // _MAX_NORMALS]
    tried = normals[:: 1 + len(normals) // _TRIED_NORMALS]
    cosines = np.abs(tried @ normals.T)
    support = 2 * (cosines > _PARALLEL).sum(axis=1) + (cosines < _SQUARE).sum(axis=1)
    first = _refined(tried[support.argmax()], normals)

    # Four times the heading makes walls at right angles agree.
    forward, left, _ = upright_rotation(first)
    across = normals[np.abs(normals @ first) < _SQUARE]
    yaw = float(np.angle(((across @ forward + 1j * (across @ left)) ** 4).sum())) / 4
    second = math.cos(yaw) * forward + math.sin(yaw) * left
    return [first, _refined(second, normals), _refined(np.cross(first, second), normals)]


def upright_rotation(up: FloatArray) -> Float32Array:
    """From the scan's axes to ones with z up. It turns them as little as it can."""
    up = up / np.linalg.norm(up)
    helper = np.eye(3)[0 if abs(up[0]) < _PARALLEL else 1]
    forward = helper - (helper @ up) * up
    forward /= np.linalg.norm(forward)
    return np.array([forward, np.cross(up, forward), up], np.float32)


def find_floor(level: SurfacePatches) -> Floor:
    """The largest level plane near the bottom of patches whose z is up."""
    z = level.points[:, 2]
    lowest = float(np.percentile(z, _TAIL))
    flat = np.sort(z[(np.abs(level.normals[:, 2]) > _PARALLEL) & (z < lowest + _FLOOR_SEARCH)])
    counts = np.searchsorted(flat, flat + _FLOOR_BAND) - np.arange(len(flat))
    if counts.max(initial=0) < _MIN_FLOOR_SHARE * len(z):
        return Floor(lowest - BELOW_LOWEST, 0)
    return Floor(float(flat[counts.argmax() + counts.max() // 2]), counts.max() / len(z))


def _refined(axis: FloatArray, normals: Float32Array) -> Float32Array:
    """Nearer to the normals that are about parallel, and squarer to those that are about square."""
    for _ in range(4):
        cosines = np.abs(normals @ axis)
        parallel, square = normals[cosines > _PARALLEL], normals[cosines < _SQUARE]
        scatter = parallel.T @ parallel - square.T @ square + 5 * np.outer(axis, axis)
        axis = np.linalg.eigh(scatter)[1][:, -1]
    return axis.astype(np.float32)
