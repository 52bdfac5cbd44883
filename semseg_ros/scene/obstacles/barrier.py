"""What is marked while the camera is blind or frozen: a bar across its view."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int64Array
from semseg_ros.frame import Frame, Ground

POINTS = 64
VIEW_SHARE = 0.8  # Rays must be able to clear the bar once the camera works again.
MIN_DEPTH, USUAL_DEPTH = 0.4, 0.6  # m


def barrier(frame: Frame, ground: Ground) -> tuple[Float32Array, Int64Array]:
    """Its points in the optical frame (Nx3), and their indices into the flattened image."""
    height, width = frame.depth.shape
    across = np.linspace(-VIEW_SHARE / 2, VIEW_SHARE / 2, POINTS)
    level = np.zeros(POINTS)
    is_on_its_side = abs(ground.up[0]) > abs(ground.up[1])
    row_shares, column_shares = (across, level) if is_on_its_side else (level, across)
    rows = ((0.5 + row_shares) * height).astype(np.int64)
    columns = ((0.5 + column_shares) * width).astype(np.int64)

    # Under a camera that looks down, it hangs about half way to the floor.
    half_height = ground.height / 2
    half_way = half_height / max(-float(ground.up[2]), 1e-3)
    depth = np.clip(half_way, MIN_DEPTH, max(USUAL_DEPTH, half_height))
    rays = np.column_stack([*frame.camera.rays(rows, columns), np.ones(POINTS)])
    return (depth * rays).astype(np.float32), rows * width + columns
