"""Leaving the robot's own body out of a frame."""

import copy
from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Frame


def without_box(frame: Frame, box: Sequence[float], pose: Float64Array) -> Frame:
    """The frame with holes for the points in a box: its least x, y and z, then its largest.

    `pose` (4x4) leads from the optical frame to the box's.
    """
    height, width = frame.depth.shape
    x, y = frame.camera.rays(np.arange(height), np.arange(width))
    low, high = np.array(box, np.float32).reshape(2, 3)
    # Move and scale the box's frame, so that the box reaches from -1 to 1.
    to_unit_box = pose[:3].astype(np.float32)
    to_unit_box[:, 3] -= (low + high) / 2
    to_unit_box /= ((high - low) / 2)[:, None]
    filtered = copy.copy(frame)
    filtered.depth = _blank_unit_box(frame.depth, x, y, to_unit_box)
    return filtered


@kernel
def _blank_unit_box(
    depth: Float32Array, x: Float32Array, y: Float32Array, to_box: Float32Array
) -> Float32Array:
    blanked = np.empty(depth.shape, np.float32)
    reach = np.empty(x.size, np.float32)  # of each pixel in a row, along the axis where it is most
    for v in range(y.size):
        reach[:] = 0
        for axis in range(3):
            per_x, shift = to_box[axis, 0], to_box[axis, 3]
            row_term = to_box[axis, 1] * y[v] + to_box[axis, 2]
            for u in range(x.size):
                reach[u] = max(reach[u], abs((per_x * x[u] + row_term) * depth[v, u] + shift))
        for u in range(x.size):
            blanked[v, u] = depth[v, u] if reach[u] > 1 else np.float32(0)
    return blanked
