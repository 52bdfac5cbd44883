"""The ground pose from one frame: up from the dominant normals, then the lowest supported plane."""

import math

import cv2
import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Float64Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import MAX_DEPTH, Ground
from semseg_ros.geometry.transforms import up_from_pitch
from semseg_ros.geometry.voxel_graph import VoxelGraph

SAMPLES = 3000  # Voxels.

# Finding up.
START_PITCHES = np.radians([-15, 10, 35, 60])  # Positive when the camera looks down.
USUAL_PITCH = math.radians(15)
COARSE_STRIDE = 4  # The starts are compared on every so many of the samples.
# The bandwidths of the three rounds of mean shift, as sines of an angle.
WIDE_BANDWIDTH, MEDIUM_BANDWIDTH, NARROW_BANDWIDTH = 0.4, 0.2, 0.14
LEVEL_WEIGHT = np.float32(1.2)  # Of a level surface's vote, against 1 for an upright one's.
STEP_GAIN = 1.3  # Over 1, as each wall pins only one of the two angles.

# Finding the floor.
MIN_LEVEL_COSINE = 0.9  # Between up and the normal of a level surface.
MIN_CAMERA_HEIGHT = 0.05  # Metres.
ROUGH_HEIGHT_ERROR = 0.3  # Metres.
EXACT_HEIGHT_ERROR = 0.06  # Metres.
WIDE_FLOOR_SHARE = 0.03  # Of the samples.
HIGHEST_CAMERA = 2.7  # Metres.
OUTLINE_MARGIN = 0.02  # Radians.
MIN_LEVEL_SAMPLES = 8
BIN = 0.03  # Metres, in the histogram of level points.
MIN_FLOOR_SHARE = 0.004  # Of the samples.
MIN_FLOOR_SAMPLES = 6
PEAK_WINDOW = 0.15  # Metres above the lowest supported bin, in which the floor's peak lies.
FLOOR_TOLERANCE = 0.04  # Metres.
FLOOR_TOLERANCE_PER_METER = 0.015  # Of depth, since a small error in up grows with range.
BELOW_MARGIN = 0.05  # Metres beyond the tolerance, from where a point is below the floor.
MAX_SHARE_BELOW = 0.02  # Noise puts a few points under any floor.
MAX_SHARE_BELOW_WITH_ROUGH_HEIGHT = 0.06
UP_PRIOR = 30  # Square metres of scatter. A floor with much less than this cannot tilt up.

WALL_STRIDE = 7  # The walls' direction comes from every so many cells.


def estimate_ground(
    voxels: VoxelGraph,
    rough_height: float | None,
    usual_height: float,
    up: Float32Array | None = None,
) -> Ground:
    """The ground under a frame. With no floor in view its height is the rough or the usual one.

    `up` is found from the frame unless it is given.
    """
    occupied = voxels.occupied()
    samples = occupied[:: len(occupied) // SAMPLES + 1]
    points = voxels.points.take(samples, axis=0)
    normals = voxels.normals.take(samples, axis=0)
    up = dominant_up(normals) if up is None else up
    on_floor = _find_floor(points, normals, up, rough_height)
    if on_floor is not None:
        return _fit_floor(points[on_floor], up)
    if rough_height is not None:
        return Ground(up, rough_height, source="rough")
    return Ground(up, usual_height, source="assumed")


def dominant_up(normals: Float32Array) -> Float32Array:
    """The direction that most unit `normals` (Nx3) are parallel or perpendicular to.

    Mean shift runs from several pitches. Its modes compete by support and by how usual they are,
    since a lone wall fits as well as a lone floor.
    """
    coarse_normals = np.ascontiguousarray(normals[::COARSE_STRIDE].T)
    usual_up = up_from_pitch(USUAL_PITCH)
    best_up, best_score = usual_up, 0.0
    for pitch in START_PITCHES:
        up = up_from_pitch(pitch)
        _mean_shift(coarse_normals, up, WIDE_BANDWIDTH, steps=5)
        support = _mean_shift(coarse_normals, up, MEDIUM_BANDWIDTH, steps=4)
        angle_from_usual = math.acos(min(float(up @ usual_up), 1.0))
        score = support * math.exp(-0.5 * angle_from_usual**2)
        if score > best_score:
            best_up, best_score = up, score
    _mean_shift(np.ascontiguousarray(normals.T), best_up, NARROW_BANDWIDTH, steps=6)
    return best_up.astype(np.float32)


def room_axes(voxels: VoxelGraph, ground: Ground) -> Float32Array:
    """3x3, from the optical frame to one with z up and x and y along the main walls."""
    level_from_optical = ground.rotation()
    x, y, _ = level_from_optical @ voxels.normals[::WALL_STRIDE].T
    # The fourth power multiplies each heading by four, so walls at right angles agree.
    fourth_powers = np.square(np.square(x + 1j * y))
    yaw = float(np.angle(fourth_powers.sum())) / 4
    cos, sin = math.cos(yaw), math.sin(yaw)
    room_from_level = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)
    return room_from_level @ level_from_optical


@kernel
def _mean_shift(normals: Float32Array, up: Float64Array, bandwidth: float, steps: int) -> float:
    """Move `up` in place, towards the level surfaces' normals (3xN) and away from the walls'.

    Returns its support: the summed weight of the normals.
    """
    support = 0.0
    zero, one = np.float32(0), np.float32(1)
    falloff = np.float32(1 / bandwidth**2)
    for _ in range(steps):
        up_x, up_y, up_z = np.float32(up[0]), np.float32(up[1]), np.float32(up[2])
        shift_x = shift_y = shift_z = total_weight = zero
        for i in range(normals.shape[1]):
            cos = normals[0, i] * up_x + normals[1, i] * up_y + normals[2, i] * up_z
            level_weight = LEVEL_WEIGHT * max(one - (one - cos * cos) * falloff, zero)
            upright_weight = max(one - cos * cos * falloff, zero)
            attraction = (level_weight - upright_weight) * cos
            # Along the part of the normal that is perpendicular to up.
            shift_x += attraction * (normals[0, i] - cos * up_x)
            shift_y += attraction * (normals[1, i] - cos * up_y)
            shift_z += attraction * (normals[2, i] - cos * up_z)
            total_weight += level_weight + upright_weight
        support = float(total_weight)
        gain = STEP_GAIN / (support + 1e-6)
        x, y, z = up_x + gain * shift_x, up_y + gain * shift_y, up_z + gain * shift_z
        length = math.sqrt(x * x + y * y + z * z)
        up[0], up[1], up[2] = x / length, y / length, z / length
    return support


def _find_floor(
    points: Float32Array, normals: Float32Array, up: Float32Array, rough_height: float | None
) -> BoolArray | None:
    """Which points are on the floor, or None if no level plane can be the floor."""
    drops = -(points @ up)  # How far each point is below the camera.
    is_level = (normals @ up > MIN_LEVEL_COSINE) & (drops > MIN_CAMERA_HEIGHT)
    if rough_height is not None:
        is_level &= np.abs(drops - rough_height) < ROUGH_HEIGHT_ERROR
    if is_level.sum() < MIN_LEVEL_SAMPLES:
        return None
    min_support = max(MIN_FLOOR_SHARE * len(points), MIN_FLOOR_SAMPLES)
    tolerances = FLOOR_TOLERANCE + FLOOR_TOLERANCE_PER_METER * points[:, 2]

    if rough_height is not None:
        # A wide plane right at that height is the floor, even if steps lead down from it.
        at_that_height = is_level & (np.abs(drops - rough_height) < EXACT_HEIGHT_ERROR)
        nearest_level = points[is_level, 2].argmin()
        if at_that_height.mean() > WIDE_FLOOR_SHARE and at_that_height[is_level][nearest_level]:
            return is_level & (np.abs(drops - np.median(drops[at_that_height])) < tolerances)

    # A glossy floor mirrors the ceiling, so a plane that deep is the last choice.
    is_plausible = is_level & (drops < HIGHEST_CAMERA)
    height = _lowest_peak(drops[is_plausible], min_support) or _lowest_peak(
        drops[is_level], min_support
    )
    if height is None:
        return None
    on_floor = is_level & (np.abs(drops - height) < tolerances)
    is_below = drops > height + BELOW_MARGIN + tolerances
    limit = MAX_SHARE_BELOW if rough_height is None else MAX_SHARE_BELOW_WITH_ROUGH_HEIGHT
    if is_below.mean() > limit:
        is_below[is_below] = ~_is_amid(points[is_below], points[on_floor])
    return on_floor if is_below.mean() <= limit else None


def _is_amid(points: Float32Array, floor: Float32Array) -> BoolArray:
    """Which points lie within the floor's outline in the image, as its reflections do."""
    if len(floor) < 3:
        return np.zeros(len(points), np.bool_)
    corners = cv2.convexHull(floor[:, :2] / floor[:, 2:])[:, 0]
    sides = np.roll(corners, -1, axis=0) - corners
    outwards = sides[:, ::-1] * (1, -1) / (np.linalg.norm(sides, axis=1, keepdims=True) + 1e-9)
    beyond_sides = (points[:, :2] / points[:, 2:]) @ outwards.T - (corners * outwards).sum(axis=1)
    return np.asarray(beyond_sides.max(axis=1) < OUTLINE_MARGIN)


def _lowest_peak(drops: Float32Array, min_support: float) -> float | None:
    """How far below the camera the lowest plane with that many points is, if there is one."""
    histogram = np.bincount((drops / BIN).astype(int), minlength=1)
    support = np.convolve(histogram, [0.5, 1, 0.5])[1:-1]
    supported_bins = np.flatnonzero(support >= min_support)
    if not supported_bins.size:
        return None
    window_start = max(supported_bins[-1] - round(PEAK_WINDOW / BIN), 0)
    peak = window_start + support[window_start:].argmax()
    return (peak + 0.5) * BIN


def _fit_floor(points: Float32Array, up: Float32Array) -> Ground:
    """Tilt `up` to fit the floor's points, as far as their extent warrants."""
    offsets = points - points.mean(axis=0, dtype=np.float64)
    level_scatter = np.eye(3) - np.outer(up, up)
    scatter = offsets.T @ offsets + UP_PRIOR * level_scatter
    _, eigenvectors = np.linalg.eigh(scatter)
    normal = eigenvectors[:, 0]
    normal *= np.sign(normal @ up)
    height = abs(float(np.median(points @ normal)))
    return Ground(normal, min(height, MAX_DEPTH), source="floor")
