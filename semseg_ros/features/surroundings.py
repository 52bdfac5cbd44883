"""The mean features of what lies around, above and below each segment.

A level board is a table if there is only floor under it, and a seat if a backrest rises above it.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.common.jit import kernel

PLACES = 3
AROUND, ABOVE, BELOW = range(PLACES)
RADIUS = 0.8  # Metres, of the ball around a segment.
COLUMN_RADIUS = 0.35  # Metres. What is above or below a segment lies in this upright cylinder.
MIN_RISE = 0.1  # Metres between centres, for one to be above the other.
OWN_WEIGHT = 5  # Voxels. An empty place takes the segment's own features.


def surrounding_features(
    values: Float32Array, centers: Float32Array, sizes: Float32Array
) -> Float32Array:
    """(PLACES S)xF means of the SxF `values`, place by place. `centers` are Sx3, with z up."""
    means = _weighted_means(values, centers.T.copy(), sizes.copy())
    return means.reshape(-1, values.shape[1])


@kernel
def _weighted_means(
    values: Float32Array, centers: Float32Array, sizes: Float32Array
) -> Float32Array:
    """A segment's weight is its size, and falls to 0 at the rim of the ball or the cylinder."""
    count, width = values.shape
    means = np.empty((PLACES, count, width), np.float32)
    weights = np.empty((PLACES, count), np.float32)
    members = np.empty(count + 1, np.uint32)
    mean = np.empty(width, np.float32)
    zero, one, min_rise = np.float32(0), np.float32(1), np.float32(MIN_RISE)
    for s in range(count):
        x, y, z = centers[0, s], centers[1, s], centers[2, s]
        for i in range(count):
            dx, dy, dz = centers[0, i] - x, centers[1, i] - y, centers[2, i] - z
            across = dx * dx + dy * dy
            in_ball = max(one - (across + dz * dz) * np.float32(1 / RADIUS**2), zero)
            in_column = max(one - across * np.float32(1 / COLUMN_RADIUS**2), zero)
            weights[AROUND, i] = sizes[i] * in_ball
            weights[ABOVE, i] = sizes[i] * in_column if dz > min_rise else zero
            weights[BELOW, i] = sizes[i] * in_column if dz < -min_rise else zero
        weights[ABOVE, s] = weights[BELOW, s] = OWN_WEIGHT

        for place in range(PLACES):
            found, total = 0, zero
            for i in range(count):
                members[found] = i
                found += weights[place, i] > 0  # Otherwise the next one overwrites it.
                total += weights[place, i]
            for k in range(width):
                mean[k] = 0
            for member in members[:found]:
                share = weights[place, member] / total
                for k in range(width):
                    mean[k] += share * values[member, k]
            for k in range(width):
                means[place, s, k] = mean[k]
    return means
