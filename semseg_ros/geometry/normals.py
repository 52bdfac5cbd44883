"""Surface normals from the slopes of nearness, which are constant over a plane."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel


@kernel
def slopes(inverse_depth: Array, along: Array, step: int, across: Array, side_step: int) -> Array:
    """The change of nearness per cell along one axis of the flattened grid.

    A fit over two links each way along the axis and one across it, so it never spans a depth edge.
    `along[i]` says whether cell i is linked to cell i + step, and `across[i]` to i + side_step.
    """
    rise, run = np.zeros(inverse_depth.size, np.float32), np.zeros(inverse_depth.size, np.float32)
    for i in range(2 * step, inverse_depth.size - 2 * step):
        ahead = along[i] * (1 + along[i + step])
        behind = along[i - step] * (1 + along[i - 2 * step])
        rise[i] = inverse_depth[i + ahead * step] - inverse_depth[i - behind * step]
        rise[i] += inverse_depth[i + along[i] * step] - inverse_depth[i - along[i - step] * step]
        run[i] = ahead + behind + along[i] + along[i - step]
    slope = np.zeros(inverse_depth.size, np.float32)
    for i in range(side_step, inverse_depth.size - side_step):
        before, after = i - across[i - side_step] * side_step, i + across[i] * side_step
        length = run[before] + run[i] + run[after]
        slope[i] = (rise[before] + rise[i] + rise[after]) / max(length, np.float32(1))
    return slope


@kernel
def points_and_normals(
    inverse_depth: Array, slope_u: Array, slope_v: Array, x: Array, y: Array
) -> tuple[Array, Array]:
    """Positions and unit normals facing the camera, both Gx3 and 0 in holes.

    `x` and `y` are x/z of each grid column and y/z of each grid row.
    """
    points = np.zeros((inverse_depth.size, 3), np.float32)
    normals = np.zeros((inverse_depth.size, 3), np.float32)
    focal_u, focal_v = np.float32(1) / (x[1] - x[0]), np.float32(1) / (y[1] - y[0])
    for v in range(y.size):
        for u in range(x.size):
            i = v * x.size + u
            if inverse_depth[i] > 0:
                z = np.float32(1) / inverse_depth[i]
                points[i, 0], points[i, 1], points[i, 2] = x[u] * z, y[v] * z, z
                # The plane a x + b y + c z = 1 has nearness a x/z + b y/z + c.
                a, b = slope_u[i] * focal_u, slope_v[i] * focal_v
                c = inverse_depth[i] - a * x[u] - b * y[v]
                scale = np.float32(-1) / np.sqrt(a * a + b * b + c * c)
                normals[i, 0], normals[i, 1], normals[i, 2] = a * scale, b * scale, c * scale
    return points, normals
