"""Rotations and poses, and the axes of optical frames and links (REP 103).

SciPy has these conversions too, but is slow to import and too slow to call for every frame.
"""

import math
from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Float64Array, FloatArray

SAME_AXES = np.eye(3, dtype=np.float32)
# An optical frame has x right, y down and z forward. A link has x forward, y left and z up.
LINK_FROM_OPTICAL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], np.float32)


def up_from_pitch(pitch: float, roll: float = 0.0) -> Float64Array:
    """Up in the optical frame of a camera that looks down by `pitch` and leans right by `roll`."""
    level = math.cos(pitch)
    return np.array([-level * math.sin(roll), -level * math.cos(roll), -math.sin(pitch)])


def pitch_and_roll(up: FloatArray) -> tuple[float, float]:
    """The inverse of `up_from_pitch`."""
    x, y, z = up.tolist()
    return math.atan2(-z, math.hypot(x, y)), math.atan2(-x, -y)


def pose_matrix(pose: Sequence[float]) -> Float64Array:
    """4x4 for x y z qx qy qz qw."""
    length = math.hypot(*pose[3:])
    x, y, z, w = (value / length for value in pose[3:])
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), pose[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), pose[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pose[2]],
            [0, 0, 0, 1],
        ]
    )


def quaternion(rotation: FloatArray) -> list[float]:
    """qx qy qz qw for a 3x3 matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is the quaternion times four times one of its parts. The longest is the most exact.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    length, row = max((math.hypot(*row), row) for row in rows)
    return [value / length for value in row]
