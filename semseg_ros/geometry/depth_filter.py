"""Edge-preserving depth smoothing.

It works on inverse depth (1 / depth, 0 in holes): there planes are linear, and a structured-light
camera's noise is the same at every range.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Scalar
from semseg_ros.common.jit import inline, kernel

CELL = 4  # Pixels along a voxel's side.
RADIUS = 2  # Of the bilateral window, in cells. Grids have an empty margin this wide.
RELATIVE_TOLERANCE = np.float32(0.03)  # A share of the inverse depth.
SENSOR_NOISE = np.float32(0.005)  # 1/m.


@inline
def tolerance(inverse_depth: Scalar) -> Scalar:
    """The largest change of inverse depth that still counts as one surface."""
    return RELATIVE_TOLERANCE * inverse_depth + SENSOR_NOISE


@kernel
def pool_cells(depth: Float32Array) -> Float32Array:
    """The inverse depth of each CELL x CELL block of `depth`, inside an empty margin.

    A block on a depth edge takes the side that its mean is closer to, not a depth in mid-air.
    """
    rows, columns = depth.shape[0] // CELL, depth.shape[1] // CELL
    inverse_depth = np.zeros((rows + 2 * RADIUS, columns + 2 * RADIUS), np.float32)
    # These hold one row of blocks. Each inner loop runs along it, so that it vectorises.
    pixels = np.empty((CELL * CELL, columns), np.float32)
    total = np.empty(columns, np.float32)
    count = np.empty(columns, np.float32)
    anchor = np.empty(columns, np.float32)
    anchor_gap = np.empty(columns, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for row in range(rows):
        # Invert and sum each block's pixels.
        for u in range(columns):
            total[u], count[u] = 0, 0
        for k in range(CELL * CELL):
            line = depth[row * CELL + k // CELL, k % CELL :]
            for u in range(columns):
                pixels[k, u] = line[u * CELL]
            for u in range(columns):
                z = pixels[k, u]
                pixels[k, u] = one / z if z > 0 else zero
                total[u] += pixels[k, u]
                count[u] += one if z > 0 else zero

        # The anchor is the pixel that is closest to the block's mean.
        for u in range(columns):
            anchor[u], anchor_gap[u] = 0, np.inf
        for k in range(CELL * CELL):
            for u in range(columns):
                gap = abs(pixels[k, u] * count[u] - total[u])
                is_closer = (pixels[k, u] > 0) & (gap < anchor_gap[u])
                anchor[u] = pixels[k, u] if is_closer else anchor[u]
                anchor_gap[u] = gap if is_closer else anchor_gap[u]

        # On a steep plane two rows are equally close, and either would be off centre. So the mean
        # itself is the anchor wherever it lies on that pixel's surface.
        for u in range(columns):
            mean = total[u] / max(count[u], one)
            anchor[u] = mean if abs(anchor[u] - mean) < tolerance(mean) else anchor[u]

        # Average the pixels that lie on the anchor's surface.
        for u in range(columns):
            total[u], count[u] = 0, 0
        for k in range(CELL * CELL):
            for u in range(columns):
                pixel = pixels[k, u]
                on_surface = (pixel > 0) & (abs(pixel - anchor[u]) < tolerance(anchor[u]))
                total[u] += pixel if on_surface else zero
                count[u] += one if on_surface else zero
        for u in range(columns):
            inverse_depth[row + RADIUS, u + RADIUS] = total[u] / max(count[u], one)
    return inverse_depth


@kernel
def bilateral_filter(inverse_depth: Float32Array) -> Float32Array:
    """Average each cell with those around it that are close in the image and in depth."""
    rows, columns = inverse_depth.shape[0] - 2 * RADIUS, inverse_depth.shape[1] - 2 * RADIUS
    smooth = np.zeros(inverse_depth.shape, np.float32)
    total = np.empty(columns, np.float32)
    weights = np.empty(columns, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for row in range(rows):
        center = inverse_depth[row + RADIUS, RADIUS:]
        for u in range(columns):
            total[u], weights[u] = 0, 0
        for dv in range(2 * RADIUS + 1):
            for du in range(2 * RADIUS + 1):
                neighbor = inverse_depth[row + dv, du:]
                spatial_weight = np.float32(1 / (1 + (dv - RADIUS) ** 2 + (du - RADIUS) ** 2))
                for u in range(columns):
                    difference = (neighbor[u] - center[u]) / tolerance(center[u])
                    range_weight = max(one - difference * difference, zero)
                    weight = spatial_weight * range_weight
                    total[u] += weight * neighbor[u]
                    weights[u] += weight
        for u in range(columns):
            smooth[row + RADIUS, u + RADIUS] = total[u] / weights[u] if center[u] > 0 else zero
    return smooth
