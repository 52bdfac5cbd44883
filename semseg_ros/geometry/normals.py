"""Surface normals from the gradient of inverse depth, which is constant over a plane.

The loops walk along shifted views and choose between values already read, so that they vectorise.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.jit import kernel


def gradient_along(
    inverse_depth: Float32Array, along: UInt8Array, step: int, across: UInt8Array, side_step: int
) -> Float32Array:
    """The change of inverse depth per cell along one axis of the flattened grid.

    `along[i]` says whether cell i is linked to cell i + step, and `across[i]` to i + side_step.
    The differences only follow links, so they never span a depth edge.
    """
    differences = np.zeros_like(inverse_depth)
    np.subtract(inverse_depth[step:], inverse_depth[:-step], out=differences[:-step])
    lengths = along.astype(np.float32)
    rise, run = (
        _pool_sideways(_central_sums(of_links, along, step), across, side_step)
        for of_links in (differences * lengths, lengths)
    )
    return np.divide(rise, np.maximum(run, 1))


@kernel
def _central_sums(of_links: Float32Array, linked: UInt8Array, step: int) -> Float32Array:
    """For each cell, the sum over up to two links each way plus the sum over up to one."""
    sums = np.zeros(of_links.size, np.float32)
    far_behind, near_behind = of_links, of_links[step:]
    near_ahead, far_ahead = of_links[2 * step :], of_links[3 * step :]
    linked_behind, linked_ahead, target = linked[step:], linked[2 * step :], sums[2 * step :]
    zero, two = np.float32(0), np.float32(2)
    for i in range(far_ahead.size - step):
        behind = two * near_behind[i] + far_behind[i]
        ahead = two * near_ahead[i] + far_ahead[i]
        target[i] = (behind if linked_behind[i] else zero) + (ahead if linked_ahead[i] else zero)
    return sums


@kernel
def _pool_sideways(values: Float32Array, linked: UInt8Array, step: int) -> Float32Array:
    """Add the value of the cell on either side, or the cell's own where they are not linked."""
    sums = np.zeros(values.size, np.float32)
    middle, following = values[step:], values[2 * step :]
    linked_after, target = linked[step:], sums[step:]
    for i in range(following.size):
        before, here, after = values[i], middle[i], following[i]
        target[i] = (before if linked[i] else here) + here + (after if linked_after[i] else here)
    return sums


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
