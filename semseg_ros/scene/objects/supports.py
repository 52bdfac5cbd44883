"""What each object rests on."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int64Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.geometry.outlines import Boxes

NO_SUPPORT = -1
RESTING_GAP = 0.15  # m between an object's lowest visible point and what it stands on.
_MAX_SINKING = RESTING_GAP / 2  # m that it may reach below that surface.
_MIN_RISE = 0.02  # m from the bottom of a support to the bottom of its load.
_MAX_OVERHANG = 0.05  # m that a load's centre may lie outside its support.
_MIN_AREA_RATIO = 1.01  # A support is larger than its load, so no two support each other.


def find_supports(boxes: Boxes, centers: Float64Array, surfaces: Float32Array) -> Int64Array:
    """For each box, the highest larger one that it rests on or in, or NO_SUPPORT.

    `surfaces` is the lowest z at which each box can carry something.
    """
    supports = np.full(len(centers), NO_SUPPORT)
    _find_supports(boxes.axes, boxes.low, boxes.high, centers, surfaces, supports)
    return supports


@kernel(allocates=False)
def _find_supports(
    axes: Float64Array,
    low: Float32Array,
    high: Float32Array,
    centers: Float64Array,
    surfaces: Float32Array,
    supports: Int64Array,
) -> None:
    for load in range(len(low)):
        bottom = low[load, 2]
        min_area = _MIN_AREA_RATIO * _footprint(low, high, load)
        highest = -np.inf
        for other in range(len(low)):
            min_bottom = max(surfaces[other] - _MAX_SINKING, low[other, 2] + _MIN_RISE)
            max_bottom = high[other, 2] + RESTING_GAP
            if not min_bottom < bottom < max_bottom or min_bottom < highest:
                continue
            is_larger = _footprint(low, high, other) > min_area
            if is_larger and _is_over(centers[load], axes[other], low[other], high[other]):
                supports[load] = other
                highest = min_bottom


@inline
def _footprint(low: Float32Array, high: Float32Array, box: int) -> float:
    return (high[box, 0] - low[box, 0]) * (high[box, 1] - low[box, 1])


@inline
def _is_over(
    point: Float64Array, axes: Float64Array, low: Float32Array, high: Float32Array
) -> bool:
    """Whether a point lies within a box's footprint."""
    for axis in range(2):
        along = point[0] * axes[0, axis] + point[1] * axes[1, axis]
        if not low[axis] - _MAX_OVERHANG < along < high[axis] + _MAX_OVERHANG:
            return False
    return True
