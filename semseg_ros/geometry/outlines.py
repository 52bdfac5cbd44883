"""Upright convex outlines of groups of points, and the boxes that fit them.

An outline holds how far a group reaches along each of a fan of K horizontal directions, and then
along z. It is float32 2x(K+1), with the rows FORWARD and BACKWARD for the two senses of each
direction. The outline of two groups together is the maximum of their outlines.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array, Int64Array, Scalar
from semseg_ros.common.jit import inline, kernel

FORWARD, BACKWARD = 0, 1
FAN = 32  # Directions in the outlines of objects.
VERTICAL = FAN  # The column for z in those outlines.
_QUARTER_TURN = FAN // 2
_NO_REACH = -1e9  # m, in the outline of no points.
_TIGHTEST = -1  # In place of a direction: choose the one that fits best.


def fan_of(count: int) -> Float32Array:
    """2xK: the x and y of unit vectors that are spread evenly over half a turn."""
    angles = np.arange(count) * np.pi / count
    return np.array([np.cos(angles), np.sin(angles)], np.float32)


_DIRECTIONS = fan_of(FAN)


class Boxes(NamedTuple):
    """N upright boxes."""

    axes: Float64Array  # Nx3x3, as columns: long, short and up.
    low: Float32Array  # Nx3, along `axes`.
    high: Float32Array
    direction: Int64Array  # N: the long axis, as an index into the fan.

    def centers(self) -> Float64Array:
        """Nx3, in the frame of the points."""
        doubled = self.axes @ (self.low + self.high)[..., None]
        return doubled[..., 0] / 2


def empty_outlines(count: int, fan: Float32Array) -> Float32Array:
    """The outlines of `count` groups that have no points yet."""
    return np.full((count, 2, fan.shape[1] + 1), _NO_REACH, np.float32)


@inline
def add_point(
    outlines: Float32Array, group: Scalar, fan: Float32Array, x: float, y: float, z: float
) -> None:
    """Widen a group's outline to hold a point."""
    for k in range(fan.shape[1]):
        _extend(outlines, group, k, x * fan[0, k] + y * fan[1, k])
    _extend(outlines, group, fan.shape[1], z)


def outlines_of(points: Float32Array, groups: Int32Array, count: int) -> Float32Array:
    """The outline of each group of the Nx3 points. Those of group -1 are left out."""
    outlines = empty_outlines(count, _DIRECTIONS)
    _add_points(points, groups, outlines)
    return outlines


def boxes_of(outlines: Float32Array, direction: Int64Array | None = None) -> Boxes:
    """The tightest boxes, or those along the given directions."""
    count = len(outlines)
    if direction is None:
        direction = np.full(count, _TIGHTEST)
    axes = np.zeros((count, 3, 3))
    low, high = np.empty((2, count, 3), np.float32)
    _fit_boxes(outlines, axes, low, high, direction)
    return Boxes(axes=axes, low=low, high=high, direction=direction)


@inline
def _extend(outlines: Float32Array, group: Scalar, k: int, along: float) -> None:
    forward, backward = outlines[group, FORWARD, k], outlines[group, BACKWARD, k]
    outlines[group, FORWARD, k] = along if along > forward else forward
    outlines[group, BACKWARD, k] = -along if -along > backward else backward


@kernel(allocates=False)
def _add_points(points: Float32Array, groups: Int32Array, outlines: Float32Array) -> None:
    for i in range(len(points)):
        if groups[i] >= 0:
            add_point(outlines, groups[i], _DIRECTIONS, points[i, 0], points[i, 1], points[i, 2])


@kernel(allocates=False)
def _fit_boxes(
    outlines: Float32Array,
    axes: Float64Array,
    low: Float32Array,
    high: Float32Array,
    direction: Int64Array,
) -> None:
    for i in range(len(outlines)):
        if direction[i] == _TIGHTEST:
            direction[i] = _tightest_direction(outlines[i])
        for axis in range(2):
            # Past the end of the fan, its directions repeat in the backward sense.
            sense, k = divmod(direction[i] + axis * _QUARTER_TURN, FAN)
            high[i, axis] = outlines[i, sense, k]
            low[i, axis] = -outlines[i, 1 - sense, k]
        high[i, 2] = outlines[i, FORWARD, VERTICAL]
        low[i, 2] = -outlines[i, BACKWARD, VERTICAL]
        cos, sin = _DIRECTIONS[0, direction[i]], _DIRECTIONS[1, direction[i]]
        axes[i, 0, 0], axes[i, 0, 1] = cos, -sin
        axes[i, 1, 0], axes[i, 1, 1] = sin, cos
        axes[i, 2, 2] = 1


@inline
def _tightest_direction(outline: Float32Array) -> int:
    """The long axis of the box with the shortest perimeter.

    Area would not do: around two visible faces, a diagonal box has the same area as the true one.
    """
    best, shortest = 0, np.inf
    for k in range(_QUARTER_TURN):
        square = k + _QUARTER_TURN
        along = outline[FORWARD, k] + outline[BACKWARD, k]
        across = outline[FORWARD, square] + outline[BACKWARD, square]
        if along + across < shortest:
            shortest = along + across
            best = square if across > along else k
    return best
