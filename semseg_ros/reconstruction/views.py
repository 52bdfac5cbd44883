"""Choosing views inside a scan that together show all of it several times.

A viewpoint is a place for the camera, on a grid at the height that the models know best. Each gets
a panorama of the patches that it sees. Views are then chosen greedily by what they add.
"""

import heapq
import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.reconstruction.rendering import CAMERA
from semseg_ros.reconstruction.surfels import SurfacePatches, tree_of
from semseg_ros.render.room import camera_pose

CAMERA_HEIGHT = 1.35  # m
VIEWPOINT_SPACING = 0.6  # m
_MAX_VIEWPOINTS = 2500
_MIN_CLEARANCE, _MAX_CLEARANCE = 0.35, 2.5  # m from a viewpoint to the nearest patch.
_AZIMUTHS, _ELEVATIONS = 96, 48  # The bins of a panorama.
_BIN = 2 * math.pi / _AZIMUTHS  # rad
_YAWS = np.arange(24) * 2 * math.pi / 24
_PITCHES = {0.25: 1.0, 0.0: 0.9, 0.55: 0.8, -0.45: 0.5}  # How well the models know each.
# A patch is worth most between the two middle ranges, and nothing beyond the outer ones.
_NEAREST, _NEAR, _FAR, _FARTHEST = 0.5, 1.3, 3.5, 9.0  # m
_MIN_COSINE = 0.25  # Between a ray and a normal, in the thickness of a surface.
_ENCLOSED_SHARE = 0.6  # Of a panorama. A viewpoint that has so much around it is inside.
_ENCLOSED_WEIGHT = 1000.0
_MAX_BACK_SHARE = 0.2  # A viewpoint that sees more patches from behind is outside.
_DENSITY_POWER = 0.75
_NEED_MET = 0.55  # The share of a patch's need that one perfect view meets.
_MIN_GAIN = 0.25  # m2 that a view must add.
_MIN_GAIN_SHARE = 0.05  # Of the first view's, for a small scan.


class _Panorama(NamedTuple):
    position: Float64Array
    patches: Int32Array  # Those that are seen.
    bins: Int32Array  # Where each is.
    worth: Float32Array  # Up to 1. Negative if the normal points away.
    filled: float  # The share of the bins that show something.


def choose_views(
    patches: SurfacePatches, floor: float, spacing: float = VIEWPOINT_SPACING
) -> Iterator[Float64Array]:
    """Poses (4x4, from the optical frame), the most useful first. The patches' z is up."""
    panoramas = [
        _panorama(patches, viewpoint) for viewpoint in _viewpoints(patches, floor, spacing)
    ]
    need = _density_weights(patches)
    panoramas = _inside(panoramas, need)
    directions, in_view = _directions()
    preference = np.array([_PITCHES[pitch] for _, pitch in directions])

    def best_view(viewpoint: int) -> tuple[float, int, int]:
        panorama = panoramas[viewpoint]
        by_bin = np.bincount(panorama.bins, panorama.worth * need[panorama.patches], len(in_view))
        gains = (by_bin.astype(np.float32) @ in_view) * preference * patches.size**2
        return -float(gains.max()), viewpoint, int(gains.argmax())

    # A gain only ever falls, so only the viewpoint that leads has to be brought up to date.
    queue = sorted(best_view(viewpoint) for viewpoint in range(len(panoramas)))
    min_gain = min(_MIN_GAIN, -_MIN_GAIN_SHARE * queue[0][0]) if queue else 0
    while queue and -queue[0][0] > min_gain:
        entry = _, viewpoint, direction = best_view(queue[0][1])
        if heapq.heapreplace(queue, entry) != entry:
            continue
        panorama = panoramas[viewpoint]
        shown = in_view[panorama.bins, direction]
        need[panorama.patches] *= 1 - _NEED_MET * shown * panorama.worth
        (x, y, z), (yaw, pitch) = panorama.position, directions[direction]
        yield camera_pose(x, y, z, yaw, pitch)


def _density_weights(patches: SurfacePatches) -> Float32Array:
    """Where a scan is dense it was seen well, and it will look right. Their mean is 1."""
    weights = patches.counts**_DENSITY_POWER
    return np.asarray(weights / weights.mean(), np.float32)


def _viewpoints(patches: SurfacePatches, floor: float, spacing: float) -> Float64Array:
    """They reach beyond the scan, as a scan of one corner was taken from outside its bounds."""
    columns = np.unique(np.floor(patches.points[:, :2] / spacing).astype(np.int64), axis=0)
    reach = np.arange(-int(_MAX_CLEARANCE / spacing), int(_MAX_CLEARANCE / spacing) + 1)
    around = columns[:, None] + np.array(list(product(reach, reach)))
    places = (np.unique(around.reshape(-1, 2), axis=0) + 0.5) * spacing
    viewpoints = np.column_stack([places, np.full(len(places), floor + CAMERA_HEIGHT)])
    clearances = tree_of(patches.points).query(viewpoints)[0]
    viewpoints = viewpoints[(clearances > _MIN_CLEARANCE) & (clearances < _MAX_CLEARANCE)]
    return (
        _viewpoints(patches, floor, 1.3 * spacing)
        if len(viewpoints) > _MAX_VIEWPOINTS
        else viewpoints
    )


def _panorama(patches: SurfacePatches, viewpoint: Float64Array) -> _Panorama:
    nearest = np.full((_ELEVATIONS, _AZIMUTHS), np.inf, np.float32)
    seen, bins, worth = _look_around(
        patches.points, patches.normals, patches.size, viewpoint, nearest
    )
    filled = np.average(np.isfinite(nearest).mean(axis=1), weights=np.cos(_elevations()))
    return _Panorama(viewpoint, seen, bins, worth, float(filled))


def _inside(panoramas: list[_Panorama], weights: Float32Array) -> list[_Panorama]:
    """The viewpoints that see the scan from the front, and of each only the fronts.

    The front of a patch is its side towards the viewpoints that see the most.
    """
    votes = np.zeros(len(weights))
    for panorama in panoramas:
        weight = float(np.abs(panorama.worth) @ weights[panorama.patches]) ** 4
        weight *= _ENCLOSED_WEIGHT if panorama.filled > _ENCLOSED_SHARE else 1
        votes[panorama.patches] += weight * panorama.worth.astype(np.float64)
    sides = np.sign(votes).astype(np.float32)
    inside = []
    for panorama in panoramas:
        worth = panorama.worth * sides[panorama.patches]
        weighted = worth * weights[panorama.patches]
        if -weighted[worth < 0].sum() < _MAX_BACK_SHARE * np.abs(weighted).sum():
            inside.append(panorama._replace(worth=np.maximum(worth, 0)))
    return inside


def _elevations() -> Float64Array:
    return (np.arange(_ELEVATIONS) + 0.5) * _BIN - math.pi / 2


@cache
def _directions() -> tuple[list[tuple[float, float]], Float32Array]:
    """Each view's yaw and pitch, and for each bin of a panorama and each view, 1 if it shows."""
    directions = list(product(_YAWS.tolist(), _PITCHES))
    azimuths, elevations = np.meshgrid((np.arange(_AZIMUTHS) + 0.5) * _BIN - math.pi, _elevations())
    level = np.cos(elevations)
    rays = np.dstack([level * np.cos(azimuths), level * np.sin(azimuths), np.sin(elevations)])
    in_view = np.empty((azimuths.size, len(directions)), np.float32)
    for index, (yaw, pitch) in enumerate(directions):
        x, y, z = (rays.reshape(-1, 3) @ camera_pose(yaw=yaw, pitch=pitch)[:3, :3]).T
        in_view[:, index] = (abs(x) * CAMERA.fx < z * CAMERA.cx) & (
            abs(y) * CAMERA.fy < z * CAMERA.cy
        )
    return directions, in_view


@kernel
def _look_around(
    points: Float32Array,
    normals: Float32Array,
    size: float,
    viewpoint: Float64Array,
    nearest: Float32Array,
) -> tuple[Int32Array, Int32Array, Float32Array]:
    """Draw the patches into `nearest`. Returns those that show, their bins and their worth."""
    seen, bins = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    worth, fronts = np.empty(len(points), np.float32), np.empty(len(points), np.float32)
    count = 0
    for i in range(len(points)):
        x, y, z = (
            points[i, 0] - viewpoint[0],
            points[i, 1] - viewpoint[1],
            points[i, 2] - viewpoint[2],
        )
        distance = math.sqrt(x * x + y * y + z * z)
        if not 0 < distance < _FARTHEST:
            continue
        column = (math.atan2(y, x) + math.pi) / _BIN
        row = min((math.atan2(z, math.hypot(x, y)) + math.pi / 2) / _BIN, _ELEVATIONS - 0.01)
        reach = 0.6 * size / distance / _BIN
        for v in range(max(int(row - reach), 0), min(int(row + reach) + 1, _ELEVATIONS)):
            for u in range(math.floor(column - reach), int(column + reach) + 1):
                nearest[v, u % _AZIMUTHS] = min(nearest[v, u % _AZIMUTHS], distance)
        cosine = -(x * normals[i, 0] + y * normals[i, 1] + z * normals[i, 2]) / distance
        by_range = min(
            (distance - _NEAREST) / (_NEAR - _NEAREST), (_FARTHEST - distance) / (_FARTHEST - _FAR)
        )
        seen[count], bins[count] = i, int(row) * _AZIMUTHS + int(column) % _AZIMUTHS
        worth[count] = math.copysign(min(max(by_range, 0), 1) * abs(cosine) ** 0.25, cosine)
        fronts[count] = distance - (size + distance * _BIN) / max(abs(cosine), _MIN_COSINE)
        count += 1
    shown = 0
    for i in range(count):
        if fronts[i] < nearest[bins[i] // _AZIMUTHS, bins[i] % _AZIMUTHS]:
            seen[shown], bins[shown], worth[shown] = seen[i], bins[i], worth[i]
            shown += 1
    return seen[:shown].copy(), bins[:shown].copy(), worth[:shown].copy()
