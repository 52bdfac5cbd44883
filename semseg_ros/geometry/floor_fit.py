"""Correcting a ground pose that is roughly known, by the floor in view.

Only a plane that passes close under the robot can be its floor. So a platform, a ramp or the
floor below a step never is, however much of the view it fills.
"""

import math
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Ground
from semseg_ros.geometry.voxel_graph import VoxelGraph

MAX_TILT_ERROR = math.radians(3.75)  # A wheelchair ramp has 4.8 degrees.
MAX_HEIGHT_ERROR = 0.065  # m
SAMPLES = 600
MIN_SAMPLES = 20
MIN_LEVEL_COSINE = 0.8
# The search, before the fit.
TILT_STEPS = 4  # each way, about each axis
BIN = 0.015  # m
HEIGHT_DOUBT = 0.06  # m of error at which a plane's votes count half
TILT_DOUBT = 0.1  # likewise, as a slope
# The fit.
INLIER_BANDS = (0.03, 0.02, 0.015, 0.015)  # m, in each round
BAND_PER_METER = 0.004
RIDGE = np.diag([0.05, 0.05, 0.025])  # Keeps the plane at the prior where the floor says little.


class FloorFit(NamedTuple):
    ground: Ground
    area: float  # m2 of floor that were seen, roughly


def fit_floor(
    voxels: VoxelGraph, prior: Ground, max_tilt_error: float = MAX_TILT_ERROR
) -> FloorFit | None:
    """The floor close to `prior`, or None if too little of it is in view."""
    to_level = prior.rotation()
    level = _level_samples(
        voxels.points, voxels.normals, to_level, np.float32(prior.height), max_tilt_error
    )
    if len(level) < MIN_SAMPLES:
        return None
    samples = level[:: len(level) // SAMPLES + 1].astype(np.float64)
    distances = np.hypot(samples[:, 0], samples[:, 1])
    # The robot stands on the nearest floor, and the depth is best there.
    weights = np.square((distances.min() + 1) / (distances + 1))

    # A plane is its slopes ahead and to the left, and its height under the camera.
    plane = _vote(samples, weights, max_tilt_error)
    design, heights = np.column_stack([samples[:, :2], np.ones(len(samples))]), samples[:, 2]
    for band in INLIER_BANDS:
        inliers = np.abs(design @ plane - heights) < band + BAND_PER_METER * distances
        weighted = design.T * (weights * inliers)
        plane = np.linalg.solve(weighted @ design + RIDGE, weighted @ heights)

    slope_ahead, slope_left, height_error = plane.tolist()
    is_close = (
        math.hypot(slope_ahead, slope_left) <= math.tan(max_tilt_error)
        and abs(height_error) <= MAX_HEIGHT_ERROR
    )
    height = (prior.height - height_error) / math.hypot(slope_ahead, slope_left, 1)
    if np.count_nonzero(inliers) < MIN_SAMPLES or not is_close or not 0 < height < 20:
        return None
    up = np.array([-slope_ahead, -slope_left, 1]) @ to_level
    area = float(np.prod(np.ptp(samples[inliers, :2], axis=0))) / 2
    return FloorFit(Ground(up, height, prior.source), area)


@kernel
def _level_samples(
    points: Float32Array,
    normals: Float32Array,
    to_level: Float32Array,
    camera_height: np.float32,
    max_tilt: float,
) -> Float32Array:
    """Ahead, left and height of every third voxel that is level and close to the prior's plane."""
    samples = np.empty((len(points) // 3 + 1, 3), np.float32)
    up = to_level[2]
    count = 0
    for i in range(0, len(points), 3):
        if normals[i, 0] * up[0] + normals[i, 1] * up[1] + normals[i, 2] * up[2] > MIN_LEVEL_COSINE:
            for axis in range(3):
                row = to_level[axis]
                samples[count, axis] = (
                    row[0] * points[i, 0] + row[1] * points[i, 1] + row[2] * points[i, 2]
                )
            samples[count, 2] += camera_height
            distance = math.hypot(samples[count, 0], samples[count, 1])
            count += abs(samples[count, 2]) < MAX_HEIGHT_ERROR + BIN + max_tilt * distance
    return samples[:count]


@kernel
def _vote(samples: Float64Array, weights: Float64Array, max_tilt: float) -> Float64Array:
    """A Hough transform over planes, which favours those nearest to the prior."""
    half = int(MAX_HEIGHT_ERROR / BIN) + 2
    votes = np.empty(2 * half + 2)
    best_plane, best_score = np.zeros(3), 0.0
    for ahead in range(-TILT_STEPS, TILT_STEPS + 1):
        for left in range(-TILT_STEPS, TILT_STEPS + 1):
            if ahead * ahead + left * left > TILT_STEPS**2:
                continue
            slope_ahead, slope_left = ahead * max_tilt / TILT_STEPS, left * max_tilt / TILT_STEPS
            votes[:] = 0
            for i in range(len(samples)):
                offset = samples[i, 2] - slope_ahead * samples[i, 0] - slope_left * samples[i, 1]
                # The first and the last bin take all that is out of range.
                votes[int(min(max(offset / BIN + half + 1, 0), 2 * half + 1))] += weights[i]
            tilt_doubt = (slope_ahead**2 + slope_left**2) / TILT_DOUBT**2
            for upper in range(2, 2 * half + 1):
                height = (upper - half - 1) * BIN
                doubt = 1 + tilt_doubt + (height / HEIGHT_DOUBT) ** 2
                score = (votes[upper - 1] + votes[upper]) / doubt
                if score > best_score:
                    best_score = score
                    best_plane[0], best_plane[1], best_plane[2] = slope_ahead, slope_left, height
    return best_plane
