"""Surface normals from the gradient of inverse depth, which is constant over a plane."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.jit import kernel


@kernel
def gradient_along(
    inverse_depth: Float32Array, along: UInt8Array, step: int, across: UInt8Array, side_step: int
) -> Float32Array:
    """The change of inverse depth per cell along one axis of the flattened grid.

    `along[i]` says whether cell i is linked to cell i + step, and `across[i]` to i + side_step.
    The differences only follow links, so they never span a depth edge.
    """
    cells = inverse_depth.size
    # Add up two central differences, over up to two links each way and up to one.
    rise = np.zeros(cells, np.float32)
    run = np.zeros(cells, np.float32)
    for i in range(2 * step, cells - 2 * step):
        near_ahead, near_behind = along[i], along[i - step]
        far_ahead = near_ahead * (1 + along[i + step])
        far_behind = near_behind * (1 + along[i - 2 * step])
        rise[i] = inverse_depth[i + far_ahead * step] - inverse_depth[i - far_behind * step]
        rise[i] += inverse_depth[i + near_ahead * step] - inverse_depth[i - near_behind * step]
        run[i] = far_ahead + far_behind + near_ahead + near_behind

    # Pool them with those of the linked cell on either side.
    gradient = np.zeros(cells, np.float32)
    for i in range(side_step, cells - side_step):
        before = i - across[i - side_step] * side_step
        after = i + across[i] * side_step
        total_run = run[before] + run[i] + run[after]
        gradient[i] = (rise[before] + rise[i] + rise[after]) / max(total_run, np.float32(1))
    return gradient


@kernel
def points_and_normals(
    inverse_depth: Float32Array,
    gradient_u: Float32Array,
    gradient_v: Float32Array,
    x: Float32Array,
    y: Float32Array,
) -> tuple[Float32Array, Float32Array]:
    """Positions and unit normals facing the camera, both Gx3 and 0 in holes.

    `x` and `y` are x/z of each grid column and y/z of each grid row.
    """
    points = np.zeros((inverse_depth.size, 3), np.float32)
    normals = np.zeros((inverse_depth.size, 3), np.float32)
    focal_u = np.float32(1) / (x[1] - x[0])
    focal_v = np.float32(1) / (y[1] - y[0])
    for v in range(y.size):
        for u in range(x.size):
            i = v * x.size + u
            if inverse_depth[i] > 0:
                z = np.float32(1) / inverse_depth[i]
                points[i, 0], points[i, 1], points[i, 2] = x[u] * z, y[v] * z, z
                # The plane a x + b y + c z = 1 has the inverse depth a x/z + b y/z + c.
                a = gradient_u[i] * focal_u
                b = gradient_v[i] * focal_v
                c = inverse_depth[i] - a * x[u] - b * y[v]
                scale = np.float32(-1) / np.sqrt(a * a + b * b + c * c)
                normals[i, 0], normals[i, 1], normals[i, 2] = a * scale, b * scale, c * scale
    return points, normals
