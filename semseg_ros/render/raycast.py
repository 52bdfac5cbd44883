"""Casting camera rays at textured blocks."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Camera
from semseg_ros.render.furniture import Block

_LOW, _HIGH = range(2)
_CORNERS = np.array(list(itertools.product((_LOW, _HIGH), repeat=3)))
_NEAR_PLANE = 1e-3  # Metres.
_HIT_DISTANCE = 1e-5  # Metres.

_AMBIENT_LIGHT = 0.58
_LAMP_LIGHT = 0.62
_LAMP_FALLOFF = 0.05  # Per square metre of distance.
_LENS_BLUR = 0.6  # Pixels.

_TEXELS_PER_METER = 128
_TILE = 256  # Texels a side.
_TEXEL_ORIGIN = 16 * _TILE  # Makes texel coordinates positive, so that `int` rounds them down.
_TEXTURE_KNEE = 0.03  # Cycles a texel. The noise's spectrum falls off above this.
_TEXTURE_FALLOFF = 1.5  # As a power of the frequency.


class _Shapes(NamedTuple):
    """N rounded boxes."""

    bounds: Float64Array  # Nx3x2: the lowest and highest x, y and z, in the block's own frame.
    radii: Float64Array  # N, of the edges.
    views: Float64Array  # Nx4x4, from the optical frame to the block's.


class _Materials(NamedTuple):
    colors: Float64Array  # Nx3
    grains: Float64Array  # N
    glows: BoolArray  # N


def cast(
    blocks: Sequence[Block],
    views: Float64Array,
    lamp: Float64Array,
    camera: Camera,
    size: tuple[int, int],
) -> tuple[UInt8Array, Float32Array, Int32Array]:
    """Colour, depth and the index of the block seen (-1 for none) in a width x height image.

    `views` (Nx4x4) go from the optical frame to each block's; `lamp` is in the optical frame.
    """
    shapes = _Shapes(
        bounds=np.array([(block.x, block.y, block.z) for block in blocks], np.float64),
        radii=np.array([block.radius for block in blocks], np.float64),
        views=views,
    )
    materials = _Materials(
        colors=np.array([block.color for block in blocks], np.float64),
        grains=np.array([block.grain for block in blocks], np.float64),
        glows=np.array([block.glows for block in blocks], np.bool_),
    )
    width, height = size
    x, y = camera.rays(np.arange(height), np.arange(width))

    depth = np.full((height, width), np.inf, np.float32)
    seen = np.full((height, width), -1, np.int32)
    columns, rows = _image_bounds(shapes, x, y)
    _intersect(shapes, columns, rows, x, y, depth, seen)

    rgb = np.zeros((height, width, 3), np.uint8)
    lamps = views @ np.append(lamp, 1)  # In each block's frame.
    _shade(shapes, materials, lamps, _noise_tile(), x, y, depth, seen, rgb)
    return cv2.GaussianBlur(rgb, (3, 3), _LENS_BLUR), depth, seen


def _image_bounds(
    shapes: _Shapes, x: Float32Array, y: Float32Array
) -> tuple[Int64Array, Int64Array]:
    """The first and past-the-last column that each block can cover (Nx2), and likewise rows."""
    rotations, translations = shapes.views[:, :3, :3], shapes.views[:, None, :3, 3]
    corners = (shapes.bounds[:, np.arange(3), _CORNERS] - translations) @ rotations
    in_front = corners[..., 2] > _NEAR_PLANE
    rays = corners[..., :2] / np.where(in_front, corners[..., 2], 1)[..., None]
    low, high = rays.min(axis=1), rays.max(axis=1)
    # A block that reaches behind the camera may cover any pixel, and one wholly behind it none.
    reaches_behind = ~in_front.all(axis=1)
    low[reaches_behind] = -np.inf
    high[reaches_behind] = np.inf
    high[~in_front.any(axis=1)] = -np.inf
    columns = np.searchsorted(x, np.column_stack([low[:, 0], high[:, 0]]))
    rows = np.searchsorted(y, np.column_stack([low[:, 1], high[:, 1]]))
    return columns, rows


def _noise_tile() -> Float64Array:
    """A tile of noise with blotches of several sizes, about -1..1."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(_TILE), np.fft.fftfreq(_TILE)))
    spectrum = np.fft.fft2(np.random.default_rng(0).normal(size=(_TILE, _TILE)))
    tile = np.fft.ifft2(spectrum / (frequency + _TEXTURE_KNEE) ** _TEXTURE_FALLOFF).real
    return tile / (3 * tile.std())


@inline
def _outside_core(coordinate: float, low: float, high: float, radius: float) -> float:
    """How far a coordinate lies outside the sharp box that a block's radius is wrapped around."""
    return coordinate - min(max(coordinate, low + radius), high - radius)


@inline
def _ray_direction(view: Float64Array, axis: int, x: float, y: float) -> float:
    """One component of the ray (x, y, 1) in a block's frame. It is never exactly 0."""
    return view[axis, 0] * x + view[axis, 1] * y + view[axis, 2] + 1e-12


@kernel
def _intersect(
    shapes: _Shapes,
    columns: Int64Array,
    rows: Int64Array,
    x: Float32Array,
    y: Float32Array,
    depth: Float32Array,
    seen: Int32Array,
) -> None:
    """Fill in the `depth` and the index of the nearest block along each ray."""
    for block in range(len(shapes.radii)):
        bounds, radius, view = shapes.bounds[block], shapes.radii[block], shapes.views[block]
        for v in range(rows[block, _LOW], rows[block, _HIGH]):
            for u in range(columns[block, _LOW], columns[block, _HIGH]):
                # The slab method gives the depths at which the ray is inside the sharp box.
                enter, leave = 0.0, np.float64(depth[v, u])
                for axis in range(3):
                    direction = _ray_direction(view, axis, x[u], y[v])
                    at_low = (bounds[axis, _LOW] - view[axis, 3]) / direction
                    at_high = (bounds[axis, _HIGH] - view[axis, 3]) / direction
                    enter = max(enter, min(at_low, at_high))
                    leave = min(leave, max(at_low, at_high))
                # Sphere tracing goes on from there to the rounded box.
                while 0 < enter < leave:
                    squared_distance = 0.0
                    for axis in range(3):
                        coordinate = view[axis, 3] + _ray_direction(view, axis, x[u], y[v]) * enter
                        low, high = bounds[axis, _LOW], bounds[axis, _HIGH]
                        squared_distance += _outside_core(coordinate, low, high, radius) ** 2
                    distance = np.sqrt(squared_distance) - radius
                    if distance < _HIT_DISTANCE:
                        depth[v, u] = enter
                        seen[v, u] = block
                        break
                    enter += distance / np.sqrt(1 + x[u] ** 2 + y[v] ** 2)


@kernel
def _shade(
    shapes: _Shapes,
    materials: _Materials,
    lamps: Float64Array,
    noise: Float64Array,
    x: Float32Array,
    y: Float32Array,
    depth: Float32Array,
    seen: Int32Array,
    rgb: UInt8Array,
) -> None:
    """Fill in `rgb` with Lambertian shading and a texture of noise."""
    bounds, radii, views = shapes
    colors, grains, glows = materials
    point, normal = np.empty(3), np.empty(3)
    for v in range(y.size):
        for u in range(x.size):
            block = seen[v, u]
            if block < 0:
                continue
            view, radius = views[block], radii[block]
            squared_lamp_distance = lamp_along_normal = 0.0
            face_axis = 0
            for axis in range(3):
                point[axis] = view[axis, 3] + _ray_direction(view, axis, x[u], y[v]) * depth[v, u]
                low, high = bounds[block, axis, _LOW], bounds[block, axis, _HIGH]
                normal[axis] = _outside_core(point[axis], low, high, radius) / radius
                if abs(normal[axis]) > abs(normal[face_axis]):
                    face_axis = axis
                to_lamp = lamps[block, axis] - point[axis]
                squared_lamp_distance += to_lamp**2
                lamp_along_normal += to_lamp * normal[axis]
            cosine = max(0.0, lamp_along_normal / np.sqrt(squared_lamp_distance))
            diffuse = _LAMP_LIGHT * cosine / (1 + _LAMP_FALLOFF * squared_lamp_distance)
            light = 1.0 if glows[block] else _AMBIENT_LIGHT + diffuse

            row = int(point[(face_axis + 1) % 3] * _TEXELS_PER_METER + _TEXEL_ORIGIN) % _TILE
            column = int(point[(face_axis + 2) % 3] * _TEXELS_PER_METER + _TEXEL_ORIGIN) % _TILE
            light *= 1 + grains[block] * noise[row, column]
            for channel in range(3):
                rgb[v, u, channel] = min(255.0, max(0.0, colors[block, channel] * light))
