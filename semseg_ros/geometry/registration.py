"""Depth as another camera would have measured it."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import MAX_DEPTH, MIN_DEPTH, Camera

MAX_FOOTPRINT = 16  # Pixels a side that one reading may cover, which bounds the work.


def register_depth(
    depth: Array, source: Camera, target: Camera, size: tuple[int, int], pose: Array
) -> Array:
    """float32 depth for the `target` camera, whose image has this (width, height); 0 in holes.

    `depth` is HxW metres from the `source` camera, and `pose` (4x4) takes its points to the
    target's frame. Each reading fills the pixels that it covers, and the nearest one wins.
    """
    x, y = source.rays(np.arange(depth.shape[0]), np.arange(depth.shape[1]))
    k = np.array([[target.fx, 0, target.cx], [0, target.fy, target.cy], [0, 0, 1]])
    # A little overlap closes the cracks that slanted surfaces would open.
    reach = 0.5 * np.minimum([target.fx / source.fx, target.fy / source.fy], MAX_FOOTPRINT) + 0.1
    registered = np.zeros(size[::-1], np.float32)
    projection = (k @ pose[:3]).astype(np.float32)
    depth = np.require(depth, np.float32, ["C", "W"])
    _splat(depth, x, y, projection, reach.astype(np.float32), registered)
    return registered


@kernel
def _splat(depth: Array, x: Array, y: Array, m: Array, reach: Array, out: Array) -> None:
    zero, one = np.float32(0), np.float32(1)
    height, width = np.float32(out.shape[0]), np.float32(out.shape[1])
    boxes = np.empty((4, x.size), np.int32)
    depths = np.empty(x.size, np.float32)
    for row in range(y.size):
        u0, v0 = m[0, 1] * y[row] + m[0, 2], m[1, 1] * y[row] + m[1, 2]
        z0 = m[2, 1] * y[row] + m[2, 2]
        # Projecting is kept apart from writing so that it vectorises.
        for i in range(x.size):
            reading = depth[row, i]
            z = (m[2, 0] * x[i] + z0) * reading + m[2, 3]
            valid = (reading >= MIN_DEPTH) & (reading <= MAX_DEPTH) & (z >= MIN_DEPTH)
            u = ((m[0, 0] * x[i] + u0) * reading + m[0, 3]) / z if valid else -width - reach[0]
            v = ((m[1, 0] * x[i] + v0) * reading + m[1, 3]) / z if valid else zero
            boxes[0, i] = np.int32(min(max(u - reach[0] + one, zero), width))
            boxes[1, i] = np.int32(min(max(u + reach[0] + one, zero), width))
            boxes[2, i] = np.int32(min(max(v - reach[1] + one, zero), height))
            boxes[3, i] = np.int32(min(max(v + reach[1] + one, zero), height))
            depths[i] = z
        for i in range(x.size):
            z = depths[i]
            for b in range(np.uint32(boxes[2, i]), np.uint32(boxes[3, i])):
                for a in range(np.uint32(boxes[0, i]), np.uint32(boxes[1, i])):
                    out[b, a] = z if (out[b, a] == 0) | (z < out[b, a]) else out[b, a]
