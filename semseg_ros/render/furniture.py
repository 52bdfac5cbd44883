"""Furniture for the synthetic room, built from blocks.

A piece stands at (x, y) and faces along `yaw`. In its own frame x is forward and z is up.
Lengths are in metres.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float64Array

Color = tuple[int, int, int]
Span = tuple[float, float]
_OAK, _WALNUT, _BLACK = (150, 104, 62), (96, 58, 36), (22, 22, 26)


class Block(NamedTuple):
    """A box with rounded edges, which spans these coordinates of its piece's frame."""

    x: Span
    y: Span
    z: Span
    color: Color
    grain: float = 0.12  # The contrast of its texture.
    glows: bool = False
    radius: float = 0.001  # Of its edges.
    lean: float = 0.0  # Radians backwards, about the middle of its bottom.

    def pose(self) -> Float64Array:
        """4x4, from the frame in which it is upright to its piece's."""
        pivot_x, pivot_z = sum(self.x) / 2, self.z[0]
        cos, sin = math.cos(self.lean), math.sin(self.lean)
        shift_x = pivot_x - cos * pivot_x + sin * pivot_z
        shift_z = pivot_z - sin * pivot_x - cos * pivot_z
        return np.array(
            [[cos, 0, -sin, shift_x], [0, 1, 0, 0], [sin, 0, cos, shift_z], [0, 0, 0, 1]]
        )

    def bounds(self) -> Float64Array:
        """2x3, its lowest and highest coordinates in its piece's frame."""
        # The block is a sharp core, grown by its radius in every direction.
        core = np.array([self.x, self.y, self.z]) + np.array([self.radius, -self.radius])
        corners = np.array(list(product(*core, [1]))) @ self.pose()[:3].T
        return np.array([corners.min(axis=0) - self.radius, corners.max(axis=0) + self.radius])


@dataclass(frozen=True, eq=False)
class Piece:
    """One thing of the nyu13 class `name`. `center`, `size` and `yaw` are its true box."""

    name: str
    position: tuple[float, float, float]
    yaw: float
    blocks: tuple[Block, ...]

    @property
    def size(self) -> Float64Array:
        return np.ptp(self._bounds(), axis=0)

    @property
    def center(self) -> Float64Array:
        return self.pose()[:3] @ np.append(self._bounds().mean(axis=0), 1)

    def pose(self) -> Float64Array:
        """4x4, from the piece's frame to the room's."""
        x, y, z = self.position
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])

    def _bounds(self) -> Float64Array:
        bounds = np.concatenate([block.bounds() for block in self.blocks])
        return np.array([bounds.min(axis=0), bounds.max(axis=0)])


def chair(x: float, y: float, yaw: float = 0.0, color: Color = _WALNUT) -> Piece:
    blocks = [
        Block((-0.22, 0.22), (-0.22, 0.22), (0.4, 0.48), color, radius=0.035),
        Block((-0.26, -0.2), (-0.22, 0.22), (0.62, 0.92), color, radius=0.029, lean=0.18),
        *_legs(0.21, 0.21, height=0.42, width=0.04, color=color),
    ]
    for post in ((-0.21, -0.17), (0.17, 0.21)):
        blocks.append(Block((-0.22, -0.18), post, (0.42, 0.68), color, radius=0.015, lean=0.16))
    return Piece("chair", (x, y, 0), yaw, tuple(blocks))


def table(
    x: float, y: float, yaw: float = 0.0, size: tuple[float, float, float] = (0.85, 1.4, 0.75)
) -> Piece:
    half_x, half_y, height = size[0] / 2, size[1] / 2, size[2]
    underside = height - 0.05
    top = Block((-half_x, half_x), (-half_y, half_y), (underside, height), _OAK)
    legs = _legs(half_x - 0.04, half_y - 0.04, height=underside, width=0.06, color=_OAK)
    return Piece("table", (x, y, 0), yaw, (top, *legs))


def sofa(x: float, y: float, yaw: float = 0.0, color: Color = (104, 92, 84)) -> Piece:
    blocks = [
        Block((-0.45, 0.4), (-0.85, 0.85), (0, 0.3), color, radius=0.03),
        Block((-0.45, -0.28), (-0.85, 0.85), (0.2, 0.8), color, radius=0.07),
    ]
    for arm in ((-1, -0.76), (0.76, 1)):
        blocks.append(Block((-0.45, 0.43), arm, (0, 0.64), color, radius=0.11))
    for cushion in ((-0.79, -0.25), (-0.27, 0.27), (0.25, 0.79)):
        blocks.append(Block((-0.25, 0.45), cushion, (0.27, 0.47), color, radius=0.08))
        blocks.append(Block((-0.26, 0), cushion, (0.4, 0.92), color, radius=0.12, lean=0.35))
    return Piece("sofa", (x, y, 0), yaw, tuple(blocks))


def bed(x: float, y: float, yaw: float = 0.0, color: Color = (188, 176, 190)) -> Piece:
    mattress = Block((-0.95, 1), (-0.75, 0.75), (0, 0.58), color, grain=0.3, radius=0.12)
    headboard = Block((-1, -0.95), (-0.75, 0.75), (0, 1.0), _WALNUT)
    return Piece("bed", (x, y, 0), yaw, (mattress, headboard))


def cabinet(x: float, y: float, yaw: float = 0.0, color: Color = (128, 80, 46)) -> Piece:
    blocks = [Block((-0.23, 0.21), (-0.6, 0.6), (0, 0.85), color)]
    for z in (0.06, 0.32, 0.58):
        blocks.append(Block((0.21, 0.225), (-0.57, 0.57), (z, z + 0.23), color, grain=0.2))
        blocks.append(Block((0.225, 0.24), (-0.08, 0.08), (z + 0.11, z + 0.13), _BLACK))
    return Piece("furniture", (x, y, 0), yaw, tuple(blocks))


def bookshelf(x: float, y: float, yaw: float = 0.0) -> Piece:
    rng = np.random.default_rng(0)
    blocks = [
        Block((-0.16, -0.14), (-0.5, 0.5), (0, 1.85), _WALNUT),
        *(Block((-0.16, 0.16), side, (0, 1.85), _WALNUT) for side in ((-0.5, -0.47), (0.47, 0.5))),
        Block((-0.16, 0.16), (-0.5, 0.5), (1.82, 1.85), _WALNUT),
    ]
    for z in np.arange(0.05, 1.6, 0.355).tolist():
        blocks.append(Block((-0.16, 0.16), (-0.47, 0.47), (z - 0.03, z), _WALNUT))
        for left in np.arange(-0.46, 0.4, 0.05).tolist():
            front, height = rng.uniform((0.04, 0.19), (0.14, 0.3))
            brightness = rng.uniform(30, 170)
            red, green, blue = (brightness * rng.uniform(0.6, 1.4, 3)).astype(int)
            blocks.append(
                Block((-0.14, front), (left, left + 0.046), (z, z + height), (red, green, blue))
            )
    return Piece("bookshelf", (x, y, 0), yaw, tuple(blocks))


def tv(x: float, y: float, z: float, yaw: float = 0.0) -> Piece:
    screen = Block((-0.03, 0.03), (-0.48, 0.48), (0.06, 0.62), _BLACK)
    foot = Block((-0.09, 0.09), (-0.15, 0.15), (0, 0.06), _BLACK)
    return Piece("tv", (x, y, z), yaw, (screen, foot))


def box(
    x: float,
    y: float,
    z: float = 0.0,
    yaw: float = 0.0,
    size: tuple[float, float, float] = (0.14, 0.2, 0.22),
    color: Color = (50, 96, 168),
) -> Piece:
    half_x, half_y, height = size[0] / 2, size[1] / 2, size[2]
    block = Block((-half_x, half_x), (-half_y, half_y), (0, height), color, grain=0.7)
    return Piece("object", (x, y, z), yaw, (block,))


def picture(x: float, y: float, yaw: float = 0.0) -> Piece:
    frame = Block((0, 0.025), (-0.4, 0.4), (0, 0.55), _BLACK)
    canvas = Block((0.025, 0.028), (-0.36, 0.36), (0.04, 0.51), (160, 124, 84), grain=1.1)
    return Piece("decoration", (x, y, 1.3), yaw, (frame, canvas))


def window(x: float, y: float, yaw: float = 0.0) -> Piece:
    paint = (205, 203, 196)
    blocks = [Block((0, 0.01), (-0.7, 0.7), (0, 1.2), (236, 243, 255), grain=0.25, glows=True)]
    blocks += [Block((0, 0.05), (at - 0.03, at + 0.03), (0, 1.2), paint) for at in (-0.7, 0, 0.7)]
    blocks += [Block((0, 0.05), (-0.7, 0.7), (at, at + 0.05), paint) for at in (0, 0.6, 1.15)]
    return Piece("window", (x, y, 0.95), yaw, tuple(blocks))


def _legs(half_x: float, half_y: float, height: float, width: float, color: Color) -> list[Block]:
    """Four legs, inside the corners of a rectangle."""
    return [
        Block(x, y, (0, height), color)
        for x in ((-half_x, width - half_x), (half_x - width, half_x))
        for y in ((-half_y, width - half_y), (half_y - width, half_y))
    ]
