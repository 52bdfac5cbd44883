"""Casting camera rays at textured blocks."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Camera
from semseg_ros.render.furniture import Block

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_TEXELS_PER_METER = 128
_TILE = 256
_CONTACT = 1e-5  # m


def cast(
    blocks: Sequence[Block], views: Array, lamp: Array, camera: Camera, size: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """Colour, depth and the index of the block seen (-1 for none) in a width x height image.

    `views` (Nx4x4) go from the optical frame to each block's; `lamp` is in the optical frame.
    """
    shapes = np.array([(b.x, b.y, b.z, (b.radius, 0)) for b in blocks], np.float64)
    looks = np.array([(*block.color, block.grain, block.glows) for block in blocks], np.float64)
    x, y = camera.rays(np.arange(size[1]), np.arange(size[0]))
    rgb = np.zeros((y.size, x.size, 3), np.uint8)
    depth = np.full((y.size, x.size), np.inf, np.float32)
    seen = np.full((y.size, x.size), -1, np.int32)
    _hit(shapes, views, _windows(shapes, views, x, y), x, y, depth, seen)
    _shade(shapes, looks, views, views @ np.append(lamp, 1), _texture(), x, y, depth, seen, rgb)
    return cv2.GaussianBlur(rgb, (3, 3), 0.6), depth, seen


def _windows(shapes: Array, views: Array, x: Array, y: Array) -> Array:
    """The first and past-the-last column and row that each block can cover."""
    corners = (shapes[:, np.arange(3), _CORNERS] - views[:, None, :3, 3]) @ views[:, :3, :3]
    ahead = corners[..., 2] > 1e-3
    rays = corners[..., :2] / np.where(ahead, corners[..., 2], 1)[..., None]
    low, high = rays.min(axis=1), rays.max(axis=1)
    low[~ahead.all(axis=1)], high[~ahead.all(axis=1)] = -np.inf, np.inf
    high[~ahead.any(axis=1)] = -np.inf
    columns = np.searchsorted(x, np.column_stack([low[:, 0], high[:, 0]]))
    rows = np.searchsorted(y, np.column_stack([low[:, 1], high[:, 1]]))
    return np.hstack([columns, rows])


def _texture() -> Array:
    """A tile of noise with blotches of several sizes, about -1..1."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(_TILE), np.fft.fftfreq(_TILE)))
    spectrum = np.fft.fft2(np.random.default_rng(0).normal(size=(_TILE, _TILE)))
    tile = np.fft.ifft2(spectrum / (frequency + 0.03) ** 1.5).real
    return tile / (3 * tile.std())


@inline
def _beyond_core(shapes: Array, block: int, axis: int, at: float) -> float:
    """How far a coordinate lies outside the sharp box that the block's radius is wrapped around."""
    radius = shapes[block, 3, 0]
    return at - min(max(at, shapes[block, axis, 0] + radius), shapes[block, axis, 1] - radius)


@inline
def _step(view: Array, axis: int, x: float, y: float) -> float:
    return view[axis, 0] * x + view[axis, 1] * y + view[axis, 2] + 1e-12


@kernel
def _hit(
    shapes: Array, views: Array, windows: Array, x: Array, y: Array, depth: Array, seen: Array
) -> None:
    for block in range(len(shapes)):
        view = views[block]
        for v in range(windows[block, 2], windows[block, 3]):
            for u in range(windows[block, 0], windows[block, 1]):
                enter, leave = 0.0, np.float64(depth[v, u])
                for axis in range(3):
                    step = _step(view, axis, x[u], y[v])
                    one = (shapes[block, axis, 0] - view[axis, 3]) / step
                    other = (shapes[block, axis, 1] - view[axis, 3]) / step
                    enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
                # From the sharp box on to the rounded one, by steps that cannot overshoot it.
                while 0 < enter < leave:
                    squared = 0.0
                    for axis in range(3):
                        at = view[axis, 3] + _step(view, axis, x[u], y[v]) * enter
                        squared += _beyond_core(shapes, block, axis, at) ** 2
                    distance = np.sqrt(squared) - shapes[block, 3, 0]
                    if distance < _CONTACT:
                        depth[v, u], seen[v, u] = enter, block
                        break
                    enter += distance / np.sqrt(1 + x[u] ** 2 + y[v] ** 2)


@kernel
def _shade(
    shapes: Array,
    looks: Array,
    views: Array,
    lamps: Array,
    texture: Array,
    x: Array,
    y: Array,
    depth: Array,
    seen: Array,
    rgb: Array,
) -> None:
    point, normal = np.empty(3), np.empty(3)
    for v in range(y.size):
        for u in range(x.size):
            block = seen[v, u]
            if block < 0:
                continue
            view, squared, facing, face = views[block], 0.0, 0.0, 0
            for axis in range(3):
                point[axis] = view[axis, 3] + _step(view, axis, x[u], y[v]) * depth[v, u]
                normal[axis] = _beyond_core(shapes, block, axis, point[axis]) / shapes[block, 3, 0]
                face = axis if abs(normal[axis]) > abs(normal[face]) else face
                squared += (lamps[block, axis] - point[axis]) ** 2
                facing += (lamps[block, axis] - point[axis]) * normal[axis]
            facing = max(0.0, facing / np.sqrt(squared))
            light = 1.0 if looks[block, 4] else 0.58 + 0.62 * facing / (1 + 0.05 * squared)
            row = int(point[(face + 1) % 3] * _TEXELS_PER_METER + 4096) % _TILE
            column = int(point[(face + 2) % 3] * _TEXELS_PER_METER + 4096) % _TILE
            light *= 1 + looks[block, 3] * texture[row, column]
            for channel in range(3):
                rgb[v, u, channel] = min(255.0, max(0.0, looks[block, channel] * light))
