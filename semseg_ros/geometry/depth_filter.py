"""Edge-preserving depth smoothing.

It works on nearness (1 / depth, 0 in holes): there planes are linear, and a structured-light
camera's noise is the same at every range.
"""

import numpy as np

from semseg_ros.common.array_types import Array, Scalar
from semseg_ros.common.jit import inline, kernel

CELL = 4  # Pixels along a voxel's side.
RADIUS = 2  # Of the bilateral window, in cells. Grids have an empty margin this wide.


@inline
def tolerance(inverse_depth: Scalar) -> Scalar:
    """The largest change of nearness that still counts as one surface: 3% plus sensor noise."""
    return np.float32(0.03) * inverse_depth + np.float32(0.005)


@kernel
def pool_cells(depth: Array) -> Array:
    """The nearness of each CELL x CELL block of float32 `depth`, inside an empty margin.

    A block on a depth edge takes the side that its mean is closer to, not a depth in mid-air.
    """
    rows, columns = depth.shape[0] // CELL, depth.shape[1] // CELL
    inverse_depth = np.zeros((rows + 2 * RADIUS, columns + 2 * RADIUS), np.float32)
    block = np.empty((CELL * CELL, columns), np.float32)
    total, count = np.empty(columns, np.float32), np.empty(columns, np.float32)
    anchor, nearest = np.empty(columns, np.float32), np.empty(columns, np.float32)
    zero, one = np.float32(0), np.float32(1)
    # Each inner loop runs along a row of blocks, so that it vectorises.
    for row in range(rows):
        for u in range(columns):
            total[u], count[u], anchor[u], nearest[u] = 0, 0, 0, np.inf
        for k in range(CELL * CELL):
            line = depth[row * CELL + k // CELL, k % CELL :]
            for u in range(columns):
                block[k, u] = line[u * CELL]
            for u in range(columns):
                z = block[k, u]
                block[k, u] = one / z if z > 0 else zero
                total[u] += block[k, u]
                count[u] += one if z > 0 else zero
        for k in range(CELL * CELL):
            for u in range(columns):
                gap = abs(block[k, u] * count[u] - total[u])
                closer = (block[k, u] > 0) & (gap < nearest[u])
                anchor[u] = block[k, u] if closer else anchor[u]
                nearest[u] = gap if closer else nearest[u]
        for u in range(columns):
            total[u], count[u] = 0, 0
        for k in range(CELL * CELL):
            for u in range(columns):
                same = (block[k, u] > 0) & (abs(block[k, u] - anchor[u]) < tolerance(anchor[u]))
                total[u] += block[k, u] if same else zero
                count[u] += one if same else zero
        for u in range(columns):
            inverse_depth[row + RADIUS, u + RADIUS] = total[u] / max(count[u], one)
    return inverse_depth


@kernel
def bilateral_filter(inverse_depth: Array) -> Array:
    """Average each cell with those around it that are close in the image and in depth."""
    rows, columns = inverse_depth.shape[0] - 2 * RADIUS, inverse_depth.shape[1] - 2 * RADIUS
    smooth = np.zeros(inverse_depth.shape, np.float32)
    total, weights = np.empty(columns, np.float32), np.empty(columns, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for row in range(rows):
        center = inverse_depth[row + RADIUS, RADIUS:]
        for u in range(columns):
            total[u], weights[u] = 0, 0
        for dv in range(2 * RADIUS + 1):
            for du in range(2 * RADIUS + 1):
                other = inverse_depth[row + dv, du:]
                spatial = np.float32(1 / (1 + (dv - RADIUS) ** 2 + (du - RADIUS) ** 2))
                for u in range(columns):
                    step = (other[u] - center[u]) / tolerance(center[u])
                    weight = spatial * max(one - step * step, zero)
                    total[u] += weight * other[u]
                    weights[u] += weight
        for u in range(columns):
            smooth[row + RADIUS, u + RADIUS] = total[u] / weights[u] if center[u] > 0 else zero
    return smooth
