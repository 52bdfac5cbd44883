"""The ground pose from one frame: up from the dominant normals, then the lowest supported plane."""

import math

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Ground
from semseg_ros.geometry.voxel_graph import VoxelGraph

SAMPLES = 3000
START_PITCHES = np.radians([-15, 10, 35, 60])  # Positive when the camera looks down.
USUAL_PITCH = math.radians(15)
BIN = 0.03  # Metres.
MIN_FLOOR_SHARE = 0.004  # Of the voxels.
MAX_SHARE_BELOW = 0.02  # Reflections and noise put a few points under any floor.
ROUGH_HEIGHT_ERROR = 0.3


def estimate_ground(voxels: VoxelGraph, rough_height: float | None, usual_height: float) -> Ground:
    """The ground under a frame. With no floor in view its height is the rough or the usual one."""
    occupied = voxels.occupied()
    chosen = occupied[:: len(occupied) // SAMPLES + 1]
    points, normals = voxels.points.take(chosen, 0), voxels.normals.take(chosen, 0)
    up = dominant_up(normals)
    floor = _lowest_plane(points, normals, up, rough_height)
    if floor is not None:
        return _fit_floor(points[floor], up)
    if rough_height is not None:
        return Ground(up, rough_height, "rough")
    return Ground(up, usual_height, "assumed")


def dominant_up(normals: Array) -> Array:
    """The direction that most unit `normals` (Nx3) are along or square to.

    Mean shift runs from several pitches. Its modes compete by support and by how usual they are,
    since a lone wall fits as well as a lone floor.
    """
    coarse = np.ascontiguousarray(normals[::4].T)
    usual = _up_at(USUAL_PITCH)
    best, best_score = usual, 0.0
    for pitch in START_PITCHES:
        up = _up_at(pitch)
        _mean_shift(coarse, up, 0.4, 5)
        support = _mean_shift(coarse, up, 0.2, 4)
        score = support * math.exp(-0.5 * math.acos(min(float(up @ usual), 1.0)) ** 2)
        if score > best_score:
            best, best_score = up, score
    _mean_shift(np.ascontiguousarray(normals.T), best, 0.14, 6)
    return best.astype(np.float32)


def room_axes(voxels: VoxelGraph, ground: Ground) -> Array:
    """3x3 float32, from the optical frame to one with z up and x and y along the main walls."""
    level = ground.rotation()
    x, y, _ = level @ voxels.normals[::7].T
    # The fourth power makes walls at right angles agree.
    yaw = float(np.angle(np.square(np.square(x + 1j * y)).sum())) / 4
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32) @ level


def _up_at(pitch: float) -> Array:
    return np.array([0.0, -math.cos(pitch), -math.sin(pitch)])


@kernel
def _mean_shift(normals: Array, up: Array, width: float, steps: int) -> float:
    """Move `up` towards the level normals (3xN) and off the upright ones. Returns its support."""
    support = 0.0
    zero, one, scale = np.float32(0), np.float32(1), np.float32(1 / width**2)
    for _ in range(steps):
        ux, uy, uz = np.float32(up[0]), np.float32(up[1]), np.float32(up[2])
        x = y = z = total = zero
        for i in range(normals.shape[1]):
            cos = normals[0, i] * ux + normals[1, i] * uy + normals[2, i] * uz
            level = np.float32(1.2) * max(one - (one - cos * cos) * scale, zero)
            upright = max(one - cos * cos * scale, zero)
            pull = (level - upright) * cos
            x += pull * (normals[0, i] - cos * ux)
            y += pull * (normals[1, i] - cos * uy)
            z += pull * (normals[2, i] - cos * uz)
            total += level + upright
        support = float(total)
        gain = 1.3 / (support + 1e-6)  # Over 1, as each wall pins only one of the two angles.
        a, b, c = ux + gain * x, uy + gain * y, uz + gain * z
        length = math.sqrt(a * a + b * b + c * c)
        up[0], up[1], up[2] = a / length, b / length, c / length
    return support


def _lowest_plane(
    points: Array, normals: Array, up: Array, rough_height: float | None
) -> Array | None:
    """Which points are on the floor, or None if no level plane can be the floor."""
    drop = -(points @ up)
    # A small error in `up` grows with range.
    slack = 0.04 + 0.015 * points[:, 2]
    level = (normals @ up > 0.9) & (drop > 0.05)
    if rough_height is not None:
        level &= np.abs(drop - rough_height) < ROUGH_HEIGHT_ERROR
    if level.sum() < 8:
        return None
    support = np.convolve(np.bincount((drop[level] / BIN).astype(int)), [1, 2, 1])[1:-1] / 2
    supported = np.flatnonzero(support >= max(MIN_FLOOR_SHARE * len(points), 6))
    if not supported.size:
        return None
    first = max(supported[-1] - round(0.15 / BIN), 0)
    height = (first + support[first:].argmax() + 0.5) * BIN
    if np.mean(drop > height + 0.05 + slack) > MAX_SHARE_BELOW * (1 if rough_height is None else 3):
        return None
    return level & (np.abs(drop - height) < slack)


def _fit_floor(points: Array, up: Array) -> Ground:
    """Tilt `up` to fit the floor's points, as far as their extent warrants."""
    center = points.mean(axis=0, dtype=np.float64)
    offsets = points - center
    scatter = offsets.T @ offsets + 30 * (np.eye(3) - np.outer(up, up))
    normal = np.linalg.eigh(scatter)[1][:, 0]
    normal *= np.sign(normal @ up)
    return Ground(normal, min(abs(float(np.median(points @ normal))), 20.0), "floor")
