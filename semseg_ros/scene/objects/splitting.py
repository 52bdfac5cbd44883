"""Splitting groups that hold several objects, such as a row of chairs.

A group is sliced across its long axis. Its skyline is the height of each slice, as a share of
the group's height.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array, Int64Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.geometry.outlines import boxes_of

_SLICES = 16
_MIN_SLICE_WIDTH = 2  # Sample spacings. Finer slices would show dips that are not there.
_MIN_SIZE = 1e-3  # m
_NO_CUT = -1

# For groups that are too long for their class.
_TYPICAL_LENGTH = 0.6  # Of the class's longest length.
_THINNESS_WEIGHT = 0.5  # Against a weight of 1 for the dip.
_MISPLACEMENT_WEIGHT = 2

# For classes of no known length.
_MIN_DIP = 0.55  # Of the group's height.
_MIN_HEIGHT_TO_DIP = 0.08  # m


def split_groups(
    points: Float32Array,
    groups: Int32Array,
    outlines: Float32Array,
    max_lengths: Float64Array,
    spacing: float,
) -> Int64Array:
    """Cut groups in two, in place. Returns the group that each new one came from.

    A group too long for its class is cut where it is lowest and thinnest, near where one such
    object would end. A class of no known length is cut where its skyline dips by over a half.
    """
    count = len(outlines)
    boxes = boxes_of(outlines)
    extents = boxes.high - boxes.low
    relative_lengths = extents[:, 0] / max_lengths

    size = np.maximum(extents, _MIN_SIZE)  # Of the box that is sliced.
    min_slice_width = _MIN_SLICE_WIDTH * spacing * np.linalg.norm(boxes.high, axis=1)
    fits_class = size[:, 0] <= max_lengths
    np.maximum(size[:, 0], _SLICES * min_slice_width, out=size[:, 0], where=fits_class)

    slices = np.empty(len(points), np.int32)
    skylines, slice_sizes = np.zeros((2, count, _SLICES))
    _slice(points, groups, boxes.axes, boxes.low, size, slices, skylines, slice_sizes)
    cuts = np.full(count, _NO_CUT, np.int32)
    _choose_cuts(skylines, slice_sizes, size, relative_lengths, max_lengths, cuts)

    cut_groups = np.flatnonzero(cuts != _NO_CUT)
    for new_group, group in enumerate(cut_groups.tolist(), count):
        groups[(groups == group) & (slices > cuts[group])] = new_group
    return cut_groups


@kernel(allocates=False)
def _slice(
    points: Float32Array,
    groups: Int32Array,
    axes: Float64Array,
    low: Float32Array,
    size: Float32Array,
    slices: Int32Array,
    skylines: Float64Array,
    slice_sizes: Float64Array,
) -> None:
    """Find each point's slice, and the height and number of points of each slice."""
    for i in range(len(points)):
        group = groups[i]
        if group < 0:
            continue
        along = points[i, 0] * axes[group, 0, 0] + points[i, 1] * axes[group, 1, 0]
        share = (along - low[group, 0]) / size[group, 0]
        index = min(max(int(share * _SLICES), 0), _SLICES - 1)
        slices[i] = index
        slice_sizes[group, index] += 1
        height = (points[i, 2] - low[group, 2]) / size[group, 2]
        skylines[group, index] = max(skylines[group, index], height)


@kernel(allocates=False)
def _choose_cuts(
    skylines: Float64Array,
    slice_sizes: Float64Array,
    size: Float32Array,
    relative_lengths: Float64Array,
    max_lengths: Float64Array,
    cuts: Int32Array,
) -> None:
    """Find the last slice that each group keeps."""
    for group in range(len(cuts)):
        if relative_lengths[group] > 1:
            cuts[group] = _cut_by_length(
                skylines[group], slice_sizes[group], relative_lengths[group]
            )
        elif np.isinf(max_lengths[group]) and size[group, 2] > _MIN_HEIGHT_TO_DIP:
            cuts[group] = _cut_at_dip(skylines[group], slice_sizes[group])


@inline
def _cut_by_length(skyline: Float64Array, slice_sizes: Float64Array, relative_length: float) -> int:
    object_count = max(2, np.rint(relative_length / _TYPICAL_LENGTH))
    fullest = _highest(slice_sizes, 0, _SLICES)
    cut, best_score = _NO_CUT, -np.inf
    for index in range(_SLICES):
        thinness = 1 - slice_sizes[index] / fullest
        misplacement = abs((index + 1) / _SLICES * object_count - 1)  # In objects.
        score = _dip(skyline, index) + _THINNESS_WEIGHT * thinness
        score -= _MISPLACEMENT_WEIGHT * misplacement
        if score > best_score:
            cut, best_score = index, score
    return cut


@inline
def _cut_at_dip(skyline: Float64Array, slice_sizes: Float64Array) -> int:
    cut, deepest = _NO_CUT, _MIN_DIP
    for index in range(_SLICES):
        dip = _dip(skyline, index)
        if slice_sizes[index] > 0 and dip > deepest:
            cut, deepest = index, dip
    return cut


@inline
def _dip(skyline: Float64Array, index: int) -> float:
    """How far a slice lies below the lower of the peaks on its two sides."""
    peak_before = _highest(skyline, 0, index + 1)
    peak_after = _highest(skyline, index, _SLICES)
    return min(peak_before, peak_after) - skyline[index]


@kernel(allocates=False)
def _highest(values: Float64Array, start: int, end: int) -> float:
    highest = 0.0
    for i in range(start, end):
        highest = max(highest, values[i])
    return highest
