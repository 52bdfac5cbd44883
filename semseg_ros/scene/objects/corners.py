"""Splitting groups that turn a corner, such as an L-shaped counter, whose box would cover an aisle.

A group is sliced along each axis of its box. Seen from above, an arm ends where the slices
suddenly get much narrower and stay so.
"""

import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    Int64Array,
)
from semseg_ros.geometry.outlines import boxes_of, outlines_of

_MAX_CORNERS = 3  # In one group.
_MIN_CLASS_LENGTH = 3.0  # m. Objects of shorter classes, such as beds, are never bent.
_MIN_SIDE = 1.2  # m, of the box around both arms.
_SLICE_WIDTH = 0.1  # m
_MIN_STEP = 0.8  # m by which the slices get narrower.
_ARM_SLICES = 5  # For which they must stay so.
_MIN_SOLID_WIDTH = 0.3  # m. A narrower arm is only a face, which may be that of a solid block.


def split_corners(
    points: Float32Array,
    groups: Int32Array,
    outlines: Float32Array,
    max_lengths: Float64Array,
    viewpoints: FloatArray,
) -> Int64Array:
    """Cut bent groups into straight ones, in place. Returns the group that each new one came from.

    `viewpoints` (Nx3) is where each group was seen from, on the axes of the points.
    """
    count = len(outlines)
    origins = np.arange(count)
    for _ in range(_MAX_CORNERS):
        boxes = boxes_of(outlines)
        is_wide = (boxes.high - boxes.low)[:, 1] >= _MIN_SIDE
        may_bend = is_wide & (max_lengths[origins] > _MIN_CLASS_LENGTH)
        for group in np.flatnonzero(may_bend).tolist():
            members = np.flatnonzero(groups == group)
            axes = boxes.axes[group][:, :2]
            arm = _find_arm(points[members] @ axes, viewpoints[origins[group]] @ axes)
            if arm is not None:
                groups[members[arm]] = len(origins)
                origins = np.append(origins, origins[group])
        if len(origins) == len(outlines):
            break
        outlines = outlines_of(points, groups, len(origins))
    return origins[count:]


def _find_arm(footprint: FloatArray, viewpoint: FloatArray) -> BoolArray | None:
    """Which of the Nx2 points lie beyond the largest step, if there is one."""
    arm, largest_step = None, _MIN_STEP
    for axis in range(2):
        for sense in (1, -1):
            along, across = sense * footprint[:, axis], footprint[:, 1 - axis]
            step, cut = _largest_step(along, across, sense * viewpoint[axis], viewpoint[1 - axis])
            if step > largest_step:
                arm, largest_step = _one_side(along >= cut, across), step
    return arm


def _one_side(beyond: BoolArray, across: FloatArray) -> BoolArray:
    """Both arms of a U lie beyond one cut. They are taken one at a time."""
    positions = np.sort(across[beyond])
    gaps = np.diff(positions, append=positions[-1])
    return beyond & (across <= positions[gaps.argmax()]) if gaps.max() > _MIN_STEP else beyond


def _largest_step(
    along: FloatArray, across: FloatArray, camera_along: float, camera_across: float
) -> tuple[float, float]:
    """The most that the slices narrow beside free space, and where along the axis they do."""
    start = float(along.min())
    slices = ((along - start) / _SLICE_WIDTH).astype(np.intp)
    count = slices.max() + 1
    lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lows, slices, across)
    np.maximum.at(highs, slices, across)
    slice_lows, slice_highs = lows.tolist(), highs.tolist()  # Short lists are quicker than arrays.

    largest_step, best_cut = 0.0, 0.0
    for first in range(1, count - _ARM_SLICES + 1):
        # A face that is a little askew spreads over two slices.
        before, after = slice(max(first - 2, 0), first), slice(first, first + _ARM_SLICES)
        wide_low, wide_high = min(slice_lows[before]), max(slice_highs[before])
        low, high = min(slice_lows[after]), max(slice_highs[after])
        if high < low:  # A gap, with no arm in it.
            continue
        step = (wide_high - wide_low) - (high - low)
        cut = start + first * _SLICE_WIDTH
        # Two faces of a solid block also form an L, but the camera is then outside both.
        notch_is_high = wide_high - high > low - wide_low
        faces_arm = camera_across > high if notch_is_high else camera_across < low
        is_notch = high - low >= _MIN_SOLID_WIDTH or faces_arm or camera_along > cut
        if is_notch and step > largest_step + _SLICE_WIDTH:
            largest_step, best_cut = step, cut
    return largest_step, best_cut
