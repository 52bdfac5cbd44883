"""How noisy this frame's floor is, measured on the floor itself.

Cameras differ tenfold, and a glossy floor gets worse with range faster than any sensor's model
says. Second differences of height are 0 on every plane, so ramps and a wrong tilt do not count.
"""

import math

import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.scene.obstacles.blocks import Blocks

LAG = 6  # blocks; wider than the waves in a stereo camera's depth
BAND = 0.4  # m of distance that share one estimate
BANDS = 16
MIN_SAMPLES = 40  # in a band; with fewer, it keeps the estimate of the band before
# The floor is looked for within this height of the plane, plus as much for each metre of distance.
NEAR_PLANE = np.float32(0.05)
MIN_DISPARITY_NOISE = 0.0008  # 1/m: a Kinect's rounding, which leaves rows of floor quite even

# Differences, divided by depth, go into a histogram whose bins grow with the square.
_BINS = 64
_BINS_PER_ROOT = np.float32(180)
_MEDIAN_OF_UNIT_NOISE = 0.6745 * math.sqrt(6)  # of |a - 2 b + c|, for Gaussian a, b and c


def floor_noise(blocks: Blocks, camera_height: float) -> Float32Array:
    """For each block, the standard deviation of the floor's measured height there, in metres."""
    histograms = _count_differences(blocks.heights, blocks.distances, blocks.points)
    cumulative = histograms.cumsum(axis=1)
    totals = cumulative[:, -1:]
    median_bins = (cumulative < totals / 2).sum(axis=1)
    medians = np.square((median_bins + 0.5) / _BINS_PER_ROOT) * (totals[:, 0] >= MIN_SAMPLES)
    per_depth = np.maximum(medians / _MEDIAN_OF_UNIT_NOISE, MIN_DISPARITY_NOISE * camera_height)
    never_falling = np.maximum.accumulate(per_depth).astype(np.float32)
    return _at_blocks(never_falling, blocks.distances, blocks.points)


@inline
def _band_of(distance: float) -> int:
    return min(int(distance * np.float32(1 / BAND)), BANDS - 1)


@kernel
def _count_differences(
    heights: Float32Array, distances: Float32Array, points: Float32Array
) -> Float32Array:
    histograms = np.zeros((BANDS, _BINS), np.float32)
    for row in range(heights.shape[0]):
        for column in range(LAG, heights.shape[1] - LAG, 2):
            here, distance = heights[row, column], distances[row, column]
            limit = NEAR_PLANE * (np.float32(1) + distance)
            left, right = heights[row, column - LAG], heights[row, column + LAG]
            if abs(here) < limit and abs(left) < limit and abs(right) < limit:
                difference = abs(left - here - here + right) / points[row, column, 2]
                bin_index = min(int(np.sqrt(difference) * _BINS_PER_ROOT), _BINS - 1)
                histograms[_band_of(distance), bin_index] += 1
    return histograms


@kernel
def _at_blocks(
    per_depth: Float32Array, distances: Float32Array, points: Float32Array
) -> Float32Array:
    noise = np.zeros(distances.shape, np.float32)
    for row in range(distances.shape[0]):
        for column in range(distances.shape[1]):
            depth = points[row, column, 2]
            if depth > 0:
                noise[row, column] = per_depth[_band_of(distances[row, column])] * depth
    return noise
