"""Upright convex outlines of groups of points.

An outline is how far a group reaches, both ways, along each of a fan of horizontal directions and
then along z: float32 2x(FAN+1). The outline of two groups is the maximum of theirs.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel

FAN = 32
_ANGLES = np.arange(FAN) * np.pi / FAN
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


class Boxes(NamedTuple):
    """`low` and `high` (Nx3) are along `axes` (Nx3x3, as columns): long, short and up."""

    axes: Array
    low: Array
    high: Array
    direction: Array  # of the long axis, as an index into the fan


def outlines_of(points: Array, groups: Array, count: int) -> Array:
    """The outline of each group. Points are float32 Nx3; those of group -1 are left out."""
    outlines = np.full((count, 2, FAN + 1), -1e9, np.float32)
    _reach(points, groups, _DIRECTIONS, outlines)
    return outlines


def boxes_of(outlines: Array, direction: Array | None = None) -> Boxes:
    """The tightest boxes, or those along the given directions."""
    count = len(outlines)
    direction = np.full(count, -1) if direction is None else direction
    low, high = np.empty((2, count, 3), np.float32)
    boxes = Boxes(np.zeros((count, 3, 3)), low, high, direction)
    _fit_boxes(outlines, *boxes)
    return boxes


@kernel(allocates=False)
def _fit_boxes(outlines: Array, axes: Array, low: Array, high: Array, direction: Array) -> None:
    for i in range(len(outlines)):
        if direction[i] < 0:
            direction[i] = _tightest(outlines[i])
        for axis in range(2):
            # Past the end of the fan come its directions again, the other way round.
            side, k = divmod(direction[i] + axis * FAN // 2, FAN)
            high[i, axis], low[i, axis] = outlines[i, side, k], -outlines[i, 1 - side, k]
        high[i, 2], low[i, 2] = outlines[i, 0, FAN], -outlines[i, 1, FAN]
        cos, sin = _DIRECTIONS[0, direction[i]], _DIRECTIONS[1, direction[i]]
        axes[i, 0, 0], axes[i, 0, 1], axes[i, 1, 0], axes[i, 1, 1] = cos, -sin, sin, cos
        axes[i, 2, 2] = 1


@inline
def _tightest(outline: Array) -> int:
    """By perimeter: around two visible faces, a diagonal box has the same area as the true one."""
    best, least = 0, np.inf
    for k in range(FAN // 2):
        along = outline[0, k] + outline[1, k]
        across = outline[0, k + FAN // 2] + outline[1, k + FAN // 2]
        if along + across < least:
            best, least = k + FAN // 2 * (across > along), along + across
    return best


@kernel(allocates=False)
def _reach(points: Array, groups: Array, directions: Array, outlines: Array) -> None:
    for i in range(len(points)):
        group = groups[i]
        if group < 0:
            continue
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for k in range(FAN):
            _extend(outlines, group, k, x * directions[0, k] + y * directions[1, k])
        _extend(outlines, group, FAN, z)


@inline
def _extend(outlines: Array, group: int, k: int, along: float) -> None:
    ahead, behind = outlines[group, 0, k], outlines[group, 1, k]
    outlines[group, 0, k] = along if along > ahead else ahead
    outlines[group, 1, k] = -along if -along > behind else behind
