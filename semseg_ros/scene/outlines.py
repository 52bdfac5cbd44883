"""Upright convex outlines of groups of points.

An outline is how far a group reaches, both ways, along each of a fan of horizontal directions and
then along z: float32 2x(FAN+1). The outline of two groups is the maximum of theirs.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.kernels import Array, inline, kernel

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
    each = np.arange(len(outlines))
    if direction is None:
        # By perimeter: around two visible faces, a diagonal box has the same area as the true one.
        widths = outlines[:, 0, :FAN] + outlines[:, 1, :FAN]
        best = (widths[:, : FAN // 2] + widths[:, FAN // 2 :]).argmin(axis=1)
        direction = best + FAN // 2 * (widths[each, best + FAN // 2] > widths[each, best])
    turned = direction >= FAN // 2
    columns = np.column_stack([direction, (direction + FAN // 2) % FAN, np.full_like(each, FAN)])
    sides = np.column_stack([0 * each, turned, 0 * each])
    high = outlines[each[:, None], sides, columns]
    low = -outlines[each[:, None], 1 - sides, columns]
    axes = np.zeros((len(outlines), 3, 3))
    cos, sin = _DIRECTIONS[:, direction]
    axes[:, 0, 0], axes[:, 0, 1], axes[:, 1, 0], axes[:, 1, 1] = cos, -sin, sin, cos
    axes[:, 2, 2] = 1
    return Boxes(axes, low, high, direction)


@kernel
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
