"""Depth as another camera would have measured it."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, FloatArray, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import MAX_DEPTH, MIN_DEPTH, Camera
from semseg_ros.geometry.z_buffer import BOTTOM, LEFT, RIGHT, TOP, splat

MAX_FOOTPRINT = 16  # Pixels a side that one reading may cover, which bounds the work.
OVERLAP = 0.1  # Pixels. It closes the cracks that slanted surfaces would open between footprints.


def register_depth(
    depth: FloatArray, source: Camera, target: Camera, size: tuple[int, int], pose: FloatArray
) -> Float32Array:
    """Depth for the `target` camera, whose image has this (width, height); 0 in holes.

    `depth` is HxW metres from the `source` camera, and `pose` (4x4) takes its points to the
    target's frame. Each reading fills the pixels that it covers, and the nearest one wins.
    """
    readings = np.require(depth, np.float32, ["C", "W"])
    x, y = source.rays(np.arange(depth.shape[0]), np.arange(depth.shape[1]))
    projection = (target.matrix() @ pose[:3]).astype(np.float32)
    footprint = np.minimum([target.fx / source.fx, target.fy / source.fy], MAX_FOOTPRINT)
    half_width, half_height = (0.5 * footprint + OVERLAP).astype(np.float32)
    registered = np.zeros(size[::-1], np.float32)
    _reproject(readings, x, y, projection, half_width, half_height, registered)
    return registered


@kernel
def _reproject(
    readings: Float32Array,
    x: Float32Array,
    y: Float32Array,
    projection: Float32Array,
    half_width: Scalar,
    half_height: Scalar,
    registered: Float32Array,
) -> None:
    """Splat the readings along the rays (x, y, 1) through the 3x4 `projection`."""
    height, width = np.float32(registered.shape[0]), np.float32(registered.shape[1])
    off_image = -width - half_width
    footprints = np.empty((4, x.size), np.int32)
    depths = np.empty(x.size, np.float32)
    for row in range(y.size):
        # The part of each projected ray that the whole row shares.
        row_u = projection[0, 1] * y[row] + projection[0, 2]
        row_v = projection[1, 1] * y[row] + projection[1, 2]
        row_z = projection[2, 1] * y[row] + projection[2, 2]
        # A whole row is projected before any of it is drawn, so that this loop vectorises.
        for i in range(x.size):
            reading = readings[row, i]
            uz = (projection[0, 0] * x[i] + row_u) * reading + projection[0, 3]
            vz = (projection[1, 0] * x[i] + row_v) * reading + projection[1, 3]
            z = (projection[2, 0] * x[i] + row_z) * reading + projection[2, 3]
            valid = (reading >= MIN_DEPTH) & (reading <= MAX_DEPTH) & (z >= MIN_DEPTH)
            u = uz / z if valid else off_image
            v = vz / z if valid else np.float32(0)
            footprints[LEFT, i] = _next_pixel(u - half_width, width)
            footprints[RIGHT, i] = _next_pixel(u + half_width, width)
            footprints[TOP, i] = _next_pixel(v - half_height, height)
            footprints[BOTTOM, i] = _next_pixel(v + half_height, height)
            depths[i] = z
        splat(footprints, depths, registered, None)


@inline
def _next_pixel(coordinate: Scalar, size: Scalar) -> Scalar:
    """The first pixel past a coordinate, within 0..size."""
    return np.int32(min(max(coordinate + np.float32(1), np.float32(0)), size))
