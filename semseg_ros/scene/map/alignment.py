"""Whether a frame's pose still means what it meant when a map was made.

It does not after odometry has restarted, or while a robot is localised in the wrong place.
"""

from enum import Enum

import numpy as np
from scipy.spatial import cKDTree

from semseg_ros.common.array_types import BoolArray, Float32Array, FloatArray
from semseg_ros.frame import UNLABELLED
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map.sight import OUT_OF_VIEW, Sight
from semseg_ros.scene.map.voxel_pool import VoxelContents
from semseg_ros.scene.objects.class_priors import class_priors

_HEIGHTS = (0.15, 2.1)  # m. The floor and the ceiling fit wherever the robot is.
_TOLERANCE = 0.2  # m. The map follows a smaller error of the pose by itself.
_MAX_VOXELS, _MAX_SAMPLES = 20_000, 2000  # That are compared.
_MIN_EVIDENCE = 40  # Voxels or samples.
# Shares of the voxels in plain view that the camera sees through.
_CONFLICT_SHARE, _OBJECT_CONFLICT_SHARE, _MAX_GONE_SHARE = 0.35, 0.6, 0.25
# Shares of the samples that lie on voxels.
_MIN_KNOWN_SHARE, _MIN_KNOWN_SHARE_WITHOUT_OBJECTS = 0.5, 0.8
_MIN_SPREAD = 0.15  # m off one plane. A bare wall fits any wall at its distance.


class Alignment(Enum):
    FITS = "fits"
    CONFLICTS = "conflicts"
    UNKNOWN = "unknown"  # The frame shows too little of what the map holds.


def check_alignment(voxels: VoxelContents, frame: MapFrame, max_range: float) -> Alignment:
    is_object = class_priors(frame.classes).is_object
    near = _voxels_near(voxels.points, frame, max_range)
    points = voxels.points[near]
    of_objects = is_object[voxels.probabilities[near].argmax(axis=1)]

    is_there, is_gone = _sightings(points, frame)
    gone = _share(is_gone, among=is_there | is_gone)
    objects_gone = _share(is_gone, among=(is_there | is_gone) & of_objects)
    if gone > _CONFLICT_SHARE or objects_gone > _OBJECT_CONFLICT_SHARE:
        return Alignment.CONFLICTS
    if is_there.sum() < _MIN_EVIDENCE or max(gone, objects_gone) > _MAX_GONE_SHARE:
        return Alignment.UNKNOWN

    samples = frame.samples.within(max_range)
    labels, level_points = samples.labels.ravel(), samples.points.reshape(-1, 3)
    is_telling = _is_telling(level_points[:, 2] + frame.ground.height) & (labels != UNLABELLED)
    chosen = _thinned(np.flatnonzero(is_telling), _MAX_SAMPLES)
    distances, _ = cKDTree(points).query(frame.points()[chosen], distance_upper_bound=_TOLERANCE)
    is_known, is_object_sample = np.isfinite(distances), is_object[labels[chosen]]
    if is_object_sample.sum() >= _MIN_EVIDENCE:
        fits = _share(is_known, among=is_object_sample) > _MIN_KNOWN_SHARE
    else:
        known = _share(is_known, among=np.ones_like(is_known))
        fits = known > _MIN_KNOWN_SHARE_WITHOUT_OBJECTS and _has_corner(level_points[chosen])
    return Alignment.FITS if fits else Alignment.UNKNOWN


def _voxels_near(points: Float32Array, frame: MapFrame, max_range: float) -> np.ndarray:
    offsets = points - frame.pose[:3, 3].astype(np.float32)
    near = np.flatnonzero(np.einsum("nk,nk->n", offsets, offsets) < max_range**2)
    up = frame.pose[:3, :3] @ frame.ground.up
    return _thinned(near[_is_telling(offsets[near] @ up + frame.ground.height)], _MAX_VOXELS)


def _sightings(points: Float32Array, frame: MapFrame) -> tuple[BoolArray, BoolArray]:
    """Which points the frame shows, and which it sees through."""
    sight = Sight.of(frame)
    states, samples = sight.look_at(points)
    depths = points @ sight.to_camera[2, :3] + sight.to_camera[2, 3]
    in_view = states != OUT_OF_VIEW
    is_there = np.abs(sight.depth.ravel()[samples] - depths) < _TOLERANCE
    is_gone = sight.free_depth.ravel()[samples] > depths + _TOLERANCE
    return in_view & is_there, in_view & is_gone


def _is_telling(heights: FloatArray) -> BoolArray:
    return (heights > _HEIGHTS[0]) & (heights < _HEIGHTS[1])


def _thinned(indices: np.ndarray, most: int) -> np.ndarray:
    return indices[:: 1 + len(indices) // most]


def _share(chosen: BoolArray, among: BoolArray) -> float:
    """0 if there are too few to tell."""
    return float(chosen[among].mean()) if among.sum() >= _MIN_EVIDENCE else 0.0


def _has_corner(level_points: Float32Array) -> bool:
    return bool(np.linalg.eigvalsh(np.cov(level_points[:, :2].T))[0] > _MIN_SPREAD**2)
