"""Telling a thin thing from a false reading: a lone speck, or a pixel that flies at an edge."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int64Array, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Frame, Ground
from semseg_ros.geometry.depth_filter import tolerance
from semseg_ros.scene.obstacles.blocks import Blocks

# A line one pixel thick has 3 pixels for each of a block's side in the 3x3 blocks around it.
MIN_PIXELS_PER_SIDE = 2.5
SOLID_NEIGHBORS = 6  # of 8 blocks. A speck cannot span so many, so their pixels are not counted.
FLYING_GAP = np.float32(0.04)  # of its depth, between a flying pixel and each side of the edge


def is_real(
    frame: Frame, ground: Ground, blocks: Blocks, candidates: BoolArray, min_heights: Float32Array
) -> BoolArray:
    """Which of the candidate blocks have enough pixels of their surface around them.

    A pixel counts if it is at about the block's depth, and above the block's `min_heights`.
    """
    height, width = frame.depth.shape
    x, y = frame.camera.rays(np.arange(height), np.arange(width))
    inverse_depths = np.pad(np.divide(candidates, blocks.depths), 1, constant_values=np.nan)
    real = _is_solid(inverse_depths)
    rises = ground.up[0] * x, ground.up[1] * y + ground.up[2]
    min_rises = min_heights - np.float32(ground.height)
    _count_support(frame.depth, *rises, blocks.pixels, blocks.side, candidates, min_rises, real)
    return real


@kernel
def _is_solid(padded: Float32Array) -> BoolArray:
    """From the candidates' inverse depths, which are 0 or NaN elsewhere, in a margin of 1."""
    rows, columns = padded.shape[0] - 2, padded.shape[1] - 2
    solid = np.empty((rows, columns), np.bool_)
    counts = np.empty(columns, np.int32)
    for row in range(rows):
        center = padded[row + 1, 1:]
        counts[:] = 0
        for offset in range(9):
            other = padded[row + offset // 3, offset % 3 :]
            for u in range(columns):
                counts[u] += np.int32(abs(other[u] - center[u]) < tolerance(center[u]))
        for u in range(columns):
            solid[row, u] = (center[u] > 0) & (counts[u] > SOLID_NEIGHBORS)
    return solid


@kernel(allocates=False)
def _count_support(
    depth: Float32Array,
    column_rises: Float32Array,
    row_rises: Float32Array,
    pixels: Int64Array,
    side: int,
    candidates: BoolArray,
    min_rises: Float32Array,
    real: BoolArray,
) -> None:
    """A pixel rises above the camera by its depth times the sum of its row's and column's rise."""
    height, width = depth.shape
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            if real[row, column] or not candidates[row, column]:
                continue
            own_v, own_u = divmod(np.uint32(pixels[row, column]), np.uint32(width))
            if _is_flying(depth, np.int64(own_v), np.int64(own_u)):
                continue
            inverse_depth = np.float32(1) / depth[own_v, own_u]
            nearest = np.float32(1) / (inverse_depth + tolerance(inverse_depth))
            farthest = np.float32(1) / (inverse_depth - tolerance(inverse_depth))
            left, right = max(column - 1, 0) * side, min((column + 2) * side, width)
            min_rise, count = min_rises[row, column], 0
            for v in range(max(row - 1, 0) * side, min((row + 2) * side, height)):
                for u in range(np.uint32(left), np.uint32(right)):
                    z = depth[np.uint32(v), u]
                    is_raised = z * (column_rises[u] + row_rises[np.uint32(v)]) > min_rise
                    count += (z > nearest) & (z < farthest) & is_raised
                if count >= MIN_PIXELS_PER_SIDE * side:
                    real[row, column] = True
                    break


@inline
def _is_flying(depth: Float32Array, v: Scalar, u: Scalar) -> bool:
    """Whether a pixel lies in mid-air between a much nearer neighbour and a much farther one."""
    height, width = depth.shape
    z = depth[v, u]
    left, right = depth[v, max(u - 1, 0)], depth[v, min(u + 1, width - 1)]
    above, below = depth[max(v - 1, 0), u], depth[min(v + 1, height - 1), u]
    near, far = z - FLYING_GAP * z, z + FLYING_GAP * z
    across = 0 < min(left, right) < near and max(left, right) > far
    along = 0 < min(above, below) < near and max(above, below) > far
    return across or along
