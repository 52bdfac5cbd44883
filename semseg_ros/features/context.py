"""Class context: an earlier stage's probabilities for the segments around each segment."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.features.surroundings import COLUMN_RADIUS, MIN_RISE
from semseg_ros.segments.hierarchy import Segments

_RADII = (0.3, 0.8, 1.6)  # m
_ABOVE = len(_RADII)  # The place of "above" among the surroundings; "below" follows it.
SURROUNDINGS = (*(f"within {radius} m" for radius in _RADII), "above", "below", "touching", "frame")


def context_names(levels: int) -> list[str]:
    return ["own", *SURROUNDINGS, *(f"parent {level}" for level in range(1, levels))]


def class_context(features: SegmentFeatures, probabilities: Float32Array) -> Float32Array:
    """From SxC probabilities to Sx(K*C): the root of their mean in each of `context_names`.

    Empty surroundings give zeros.
    """
    segments = features.segments
    sizes = segments.sizes[:, None]
    # Summing these rows gives each class's voxels, and in the last column their total.
    counts = np.hstack([probabilities * sizes, sizes])
    sums = np.concatenate(
        [
            counts[None],
            _spatial_weights(features.centers.T.copy()) @ counts,
            _sum_touching(np.divide(counts, sizes), segments.edges)[None],
            _sum_frame_and_parents(counts, segments.levels, segments.region_count),
        ]
    )
    means = sums[..., :-1] / (sums[..., -1:] + np.float32(1e-3))
    return np.sqrt(means).transpose(1, 0, 2).reshape(segments.count, -1)


def neighbor_vote(segments: Segments, probabilities: Float32Array) -> Float32Array:
    """SxC probabilities, smoothed. Each voxel votes for its segment, and each link across it."""
    votes = probabilities * segments.sizes[:, None] + _sum_touching(probabilities, segments.edges)
    return votes / votes.sum(axis=1, keepdims=True)


@kernel
def _sum_touching(values: Float32Array, edges: Int32Array) -> Float32Array:
    """For each segment, the rows of those that touch it, each as often as they share links."""
    sums = np.zeros_like(values)
    for edge in range(len(edges)):
        a, b, links = edges[edge, 0], edges[edge, 1], edges[edge, 2]
        for k in range(values.shape[1]):
            sums[a, k] += values[b, k] * links
        for k in range(values.shape[1]):
            sums[b, k] += values[a, k] * links
    return sums


@kernel
def _spatial_weights(centers: Float32Array) -> Float32Array:
    """SxS weights for each radius, then for above and for below, from 3xS centres."""
    count = centers.shape[1]
    weights = np.empty((len(_RADII) + 2, count, count), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for s in range(count):
        x, y, z = centers[0, s], centers[1, s], centers[2, s]
        for k, radius in enumerate(_RADII):
            scale = np.float32(1 / radius**2)
            for i in range(count):
                dx, dy, dz = centers[0, i] - x, centers[1, i] - y, centers[2, i] - z
                weights[k, s, i] = max(one - (dx * dx + dy * dy + dz * dz) * scale, zero)
        scale = np.float32(1 / COLUMN_RADIUS**2)
        for k, sign in enumerate((one, -one)):
            for i in range(count):
                dx, dy, dz = centers[0, i] - x, centers[1, i] - y, centers[2, i] - z
                in_column = max(one - (dx * dx + dy * dy) * scale, zero)
                weights[_ABOVE + k, s, i] = in_column if sign * dz > np.float32(MIN_RISE) else zero
    return weights


@kernel
def _sum_frame_and_parents(values: Float32Array, levels: Int32Array, regions: int) -> Float32Array:
    """LxSxK: for each segment, the sum of the rows in the whole frame, then in each parent."""
    count, width = values.shape
    frame = regions  # The whole frame is one more region, and takes the place of level 0.
    totals = np.zeros((regions + 1, width), np.float32)
    sums = np.empty((levels.shape[1], count, width), np.float32)
    for level in range(levels.shape[1]):
        for s in range(count):
            region = levels[s, level] if level else frame
            for k in range(width):
                totals[region, k] += values[s, k]
        for s in range(count):
            region = levels[s, level] if level else frame
            for k in range(width):
                sums[level, s, k] = totals[region, k]
    return sums
