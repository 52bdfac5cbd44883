"""Cells of the ground around the point below the camera, in rings and sectors.

Like a camera's pixels, they are small nearby and large far away.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array, Scalar
from semseg_ros.common.jit import inline, kernel

SECTORS = 128  # all the way round
RINGS = 112  # out to 12 m; the last one takes all that is farther
_RINGS_PER_ROOT_METER = np.float32(32)  # A ring is 6 cm wide at 1 m, and 12 cm at 4 m.
SECTOR_ANGLE = 2 * np.pi / SECTORS  # rad, on average


@inline
def ring_of(distance: Scalar) -> int:
    return min(int(_RINGS_PER_ROOT_METER * np.sqrt(distance)), RINGS - 1)


@inline
def ring_radius(ring: int) -> float:
    return ((ring + 0.5) / float(_RINGS_PER_ROOT_METER)) ** 2


@inline
def sector_of(x: Scalar, y: Scalar) -> int:
    """Sectors are even along a diamond, not a circle, which spares an arc tangent."""
    sine = y / (abs(x) + abs(y) + np.float32(1e-9))
    quarter_turns = sine + np.float32(1) if x >= 0 else np.float32(3) - sine
    return min(int(quarter_turns * np.float32(SECTORS / 4)), SECTORS - 1)


@kernel
def sectors_of(x: Float32Array, y: Float32Array) -> Int32Array:
    sectors = np.empty(x.size, np.int32)
    for i in range(x.size):
        sectors[i] = sector_of(x[i], y[i])
    return sectors
