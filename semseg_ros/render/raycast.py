"""Casting camera rays at textured blocks."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from semseg_ros.frame import Camera
from semseg_ros.kernels import Array, kernel
from semseg_ros.render.furniture import Block

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_TEXELS_PER_METRE = 128
_TILE = 256


def cast(
    blocks: Sequence[Block], views: Array, lamp: Array, camera: Camera, size: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """Colour, depth and the index of the block seen (-1 for none) in a width x height image.

    `views` (Nx4x4) go from the optical frame to each block's; `lamp` is in the optical frame.
    """
    spans = np.array([block[:3] for block in blocks], np.float64)
    looks = np.array([(*block.color, block.grain, block.glows) for block in blocks], np.float64)
    x, y = camera.rays(np.arange(size[1]), np.arange(size[0]))
    rgb = np.zeros((y.size, x.size, 3), np.uint8)
    depth = np.full((y.size, x.size), np.inf, np.float32)
    seen = np.full((y.size, x.size), -1, np.int32)
    faces = np.zeros((y.size, x.size), np.uint8)
    _hit(spans, views, _windows(spans, views, x, y), x, y, depth, seen, faces)
    _shade(looks, views, views @ np.append(lamp, 1), _texture(), x, y, depth, seen, faces, rgb)
    return cv2.GaussianBlur(rgb, (3, 3), 0.6), depth, seen


def _windows(spans: Array, views: Array, x: Array, y: Array) -> Array:
    """The first and past-the-last column and row that each block can cover."""
    corners = (spans[:, np.arange(3), _CORNERS] - views[:, None, :3, 3]) @ views[:, :3, :3]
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


@kernel
def _hit(
    spans: Array,
    views: Array,
    windows: Array,
    x: Array,
    y: Array,
    depth: Array,
    seen: Array,
    faces: Array,
) -> None:
    for block in range(len(spans)):
        view = views[block]
        for v in range(windows[block, 2], windows[block, 3]):
            for u in range(windows[block, 0], windows[block, 1]):
                enter, leave, face = 0.0, 1e9, 0
                for axis in range(3):
                    step = view[axis, 0] * x[u] + view[axis, 1] * y[v] + view[axis, 2] + 1e-12
                    one = (spans[block, axis, 0] - view[axis, 3]) / step
                    other = (spans[block, axis, 1] - view[axis, 3]) / step
                    if min(one, other) > enter:
                        enter, face = min(one, other), axis
                    leave = min(leave, max(one, other))
                if 0 < enter <= leave and enter < depth[v, u]:
                    depth[v, u], seen[v, u], faces[v, u] = enter, block, face


@kernel
def _shade(
    looks: Array,
    views: Array,
    lamps: Array,
    texture: Array,
    x: Array,
    y: Array,
    depth: Array,
    seen: Array,
    faces: Array,
    rgb: Array,
) -> None:
    point = np.empty(3)
    for v in range(y.size):
        for u in range(x.size):
            block, face = seen[v, u], faces[v, u]
            if block < 0:
                continue
            view, squared = views[block], 0.0
            for axis in range(3):
                step = view[axis, 0] * x[u] + view[axis, 1] * y[v] + view[axis, 2]
                point[axis] = view[axis, 3] + step * depth[v, u]
                squared += (lamps[block, axis] - point[axis]) ** 2
            outward = 1.0 if view[face, 3] > point[face] else -1.0
            facing = max(0.0, outward * (lamps[block, face] - point[face]) / np.sqrt(squared))
            light = 1.0 if looks[block, 4] else 0.58 + 0.62 * facing / (1 + 0.05 * squared)
            row = int(point[(face + 1) % 3] * _TEXELS_PER_METRE + 4096) % _TILE
            column = int(point[(face + 2) % 3] * _TEXELS_PER_METRE + 4096) % _TILE
            light *= 1 + looks[block, 3] * texture[row, column]
            for channel in range(3):
                rgb[v, u, channel] = min(255.0, max(0.0, looks[block, channel] * light))
