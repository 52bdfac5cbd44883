"""The level surface of an object on which things can be put."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Float64Array, Int32Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.geometry.outlines import Boxes, boxes_of, outlines_of
from semseg_ros.scene.objects.point_groups import GroupedPoints, sums_and_sizes
from semseg_ros.scene.objects.supports import RESTING_GAP

# A top is the peak in a histogram of the heights of an object's level points.
_BIN_HEIGHT = 0.03  # m
_BINS = 64  # Up to 1.9 m.
_LOWEST_BIN = int(RESTING_GAP / _BIN_HEIGHT)  # Level points below it may be the floor.
_NO_PEAK = -_BINS  # Far from every bin.
_MIN_AREA = 0.06  # m2


def find_tops(
    grouped: GroupedPoints, boxes: Boxes, floors: Float64Array, may_have_top: BoolArray
) -> tuple[Boxes, BoolArray]:
    """Each object's largest level surface as a flat box, and whether one was seen.

    Where none was seen, as from below a table, the top is that of the object's box.
    `floors` is the z of the floor below each object.
    """
    count = len(floors)
    z = np.ascontiguousarray(grouped.points[:, 2])
    on_top = _points_on_top(z, grouped, floors, may_have_top)
    tops = boxes_of(outlines_of(grouped.points, on_top, count), boxes.direction)
    z_sums, sizes = sums_and_sizes(z, on_top, count)
    mean_z = z_sums / np.maximum(sizes, 1)
    extents = tops.high - tops.low
    is_seen = (sizes > 0) & (extents[:, 0] * extents[:, 1] >= _MIN_AREA)

    tops.low[~is_seen] = boxes.low[~is_seen]
    tops.high[~is_seen] = boxes.high[~is_seen]
    tops.low[:, 2] = tops.high[:, 2] = np.where(is_seen, mean_z, boxes.high[:, 2])
    return tops, is_seen


def _points_on_top(
    z: Float32Array, grouped: GroupedPoints, floors: Float64Array, may_have_top: BoolArray
) -> Int32Array:
    """The groups, with -1 for all but the level points in each one's three fullest bins."""
    groups = grouped.groups
    bins = np.full_like(groups, -1)
    histograms = np.zeros((len(floors), _BINS), np.int32)
    _bin_level_points(z, groups, grouped.level, may_have_top, floors.copy(), bins, histograms)
    peaks = np.empty(len(floors), np.int32)
    on_top = np.full_like(groups, -1)
    _select_peaks(groups, bins, histograms, peaks, on_top)
    return on_top


@kernel(allocates=False)
def _bin_level_points(
    z: Float32Array,
    groups: Int32Array,
    level: BoolArray,
    may_have_top: BoolArray,
    floors: Float64Array,
    bins: Int32Array,
    histograms: Int32Array,
) -> None:
    for i in range(len(groups)):
        group = groups[i]
        if level[i] and group >= 0 and may_have_top[group]:
            height = z[i] - floors[group]
            bins[i] = min(max(int(height / _BIN_HEIGHT), 0), _BINS - 1)
            if bins[i] >= _LOWEST_BIN:
                histograms[group, bins[i]] += 1


@kernel(allocates=False)
def _select_peaks(
    groups: Int32Array,
    bins: Int32Array,
    histograms: Int32Array,
    peaks: Int32Array,
    on_top: Int32Array,
) -> None:
    for group in range(len(histograms)):
        peaks[group] = _peak(histograms[group])
    for i in range(len(groups)):
        if bins[i] >= 0 and abs(bins[i] - peaks[groups[i]]) <= 1:
            on_top[i] = groups[i]


@inline
def _peak(histogram: Int32Array) -> int:
    """The middle of the three adjacent bins that hold the most."""
    peak, most = _NO_PEAK, 0
    for middle in range(1, _BINS - 1):
        total = histogram[middle - 1] + histogram[middle] + histogram[middle + 1]
        if total > most:
            peak, most = middle, total
    return peak
