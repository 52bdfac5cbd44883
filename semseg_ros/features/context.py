"""Class context: what an earlier stage believes about the segments around each one."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.segments.regions import COUNT

SURROUNDINGS = (
    "within 0.3 m",
    "within 0.8 m",
    "within 1.6 m",
    "above",
    "below",
    "touching",
    "frame",
)


def context_names(levels: int) -> list[str]:
    return ["own", *SURROUNDINGS, *(f"parent {level}" for level in range(1, levels))]


def class_context(description: SegmentFeatures, beliefs: Array) -> Array:
    """From float32 SxC probabilities to Sx(K*C): the root of their mean in each of `context_names`.

    Empty surroundings give zeros.
    """
    segments = description.segments
    sizes = segments.means[:, COUNT, None]
    weighted = np.hstack([beliefs * sizes, sizes])
    sums = np.concatenate(
        [
            weighted[None],
            _nearby(description.centers.T.copy()) @ weighted,
            _touching(weighted / sizes, segments.edges)[None],
            _related(weighted, segments.levels, segments.regions),
        ]
    )
    means = np.sqrt(sums[..., :-1] / (sums[..., -1:] + np.float32(1e-3)))
    return means.transpose(1, 0, 2).reshape(len(beliefs), -1)


def smoothed_beliefs(description: SegmentFeatures) -> Array:
    """float32 SxC, after a vote: each voxel backs its segment, and each link the one across it."""
    beliefs, segments = description.beliefs, description.segments
    assert beliefs is not None
    votes = beliefs * segments.means[:, COUNT, None] + _touching(beliefs, segments.edges)
    return votes / votes.sum(axis=1, keepdims=True)


@kernel
def _touching(values: Array, edges: Array) -> Array:
    """Sums of rows over the touching segments, each as often as it has links."""
    sums = np.zeros_like(values)
    for e in range(2 * len(edges)):
        a, b = edges[e // 2, e % 2], edges[e // 2, 1 - e % 2]
        for k in range(values.shape[1]):
            sums[a, k] += values[b, k] * edges[e // 2, 2]
    return sums


@kernel
def _nearby(centers: Array) -> Array:
    """5xSxS weights of the first five SURROUNDINGS, from 3xS centres."""
    count = centers.shape[1]
    weights = np.empty((5, count, count), np.float32)
    zero, one = np.float32(0), np.float32(1)
    for s in range(count):
        x, y, z = centers[0, s], centers[1, s], centers[2, s]
        for k, radius in enumerate((0.3, 0.8, 1.6)):
            scale = np.float32(1 / radius**2)
            for i in range(count):
                dx, dy, dz = centers[0, i] - x, centers[1, i] - y, centers[2, i] - z
                weights[k, s, i] = max(one - (dx * dx + dy * dy + dz * dz) * scale, zero)
        for k, sign in enumerate((one, -one)):
            for i in range(count):
                dx, dy, dz = centers[0, i] - x, centers[1, i] - y, centers[2, i] - z
                column = max(one - (dx * dx + dy * dy) * np.float32(1 / 0.35**2), zero)
                weights[3 + k, s, i] = column if sign * dz > np.float32(0.1) else zero
    return weights


@kernel
def _related(weighted: Array, levels: Array, regions: int) -> Array:
    """Sums of rows over the whole frame and each parent."""
    count, width = weighted.shape
    sums = np.zeros((levels.shape[1], count, width), np.float32)
    totals = np.zeros((regions + 1, width), np.float32)
    for gather in (False, True):
        for level in range(levels.shape[1]):
            for s in range(count):
                region = levels[s, level] if level else regions
                for k in range(width):
                    if gather:
                        sums[level, s, k] = totals[region, k]
                    else:
                        totals[region, k] += weighted[s, k]
    return sums
