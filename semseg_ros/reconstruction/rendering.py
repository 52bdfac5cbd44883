"""What a camera would see of a scan. Near surfels are blended, so that depth comes out smooth."""

import math

import cv2
import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Camera, Frame, Ground
from semseg_ros.geometry.hole_filling import nearest_colors
from semseg_ros.reconstruction.surfels import Surfels

WIDTH, HEIGHT = 640, 480
CAMERA = Camera(fx=525, fy=525, cx=319.5, cy=239.5)  # A Kinect's, as the models know it.
_FOCAL_LENGTH, _CENTER_U, _CENTER_V = CAMERA.fx, CAMERA.cx, CAMERA.cy
_MIN_DEPTH, _MAX_DEPTH = 0.3, 10.0  # m
_MIN_RADIUS, _MAX_RADIUS = 0.9, 20.0  # Pixels.
# Surfels this far behind the nearest one belong to its surface.
_THICKNESS, _THICKNESS_IN_RADII = 0.015, 3.0  # m
_RED, _DEPTH, _WEIGHT = 0, 3, 4  # The channels of a pixel's sums.


def render(surfels: Surfels, pose: Float64Array, floor: float) -> Frame:
    """The view from `pose` (4x4, optical to the surfels' frame, whose z is up)."""
    nearest = np.full((HEIGHT, WIDTH), np.inf, np.float32)
    sums = np.zeros((HEIGHT, WIDTH, _WEIGHT + 1), np.float32)
    _draw(surfels.points, surfels.colors, surfels.radii, _inverse(pose), nearest, sums)
    weights = sums[..., _WEIGHT:]
    means = sums / np.maximum(weights, np.float32(1e-20))
    rgb = _fill_holes((means[..., :_DEPTH] + 0.5).astype(np.uint8), weights[..., 0] == 0)
    ground = Ground(up=pose[2, :3], height=float(np.clip(pose[2, 3] - floor, 0, _MAX_DEPTH)))
    return Frame(rgb, means[..., _DEPTH], CAMERA, ground=ground)


def pixels_of(surfels: Surfels, pose: Float64Array, depth: Float32Array) -> Int32Array:
    """The flat index of the pixel that shows each surfel, or -1."""
    pixels = np.full(len(surfels.points), -1, np.int32)
    _find_pixels(surfels.points, surfels.radii, _inverse(pose), depth, pixels)
    return pixels


def _inverse(pose: Float64Array) -> Float64Array:
    return np.asarray(np.linalg.inv(pose), np.float64)


def _fill_holes(rgb: UInt8Array, is_hole: BoolArray) -> UInt8Array:
    """With the nearest colour. A photo has no black patches, and a backbone would mind them."""
    if is_hole.all() or not is_hole.any():
        return rgb
    filled = cv2.blur(nearest_colors(rgb, ~is_hole, cv2.DIST_L2), (15, 15))
    return np.where(is_hole[..., None], filled, rgb)


@inline
def _project(point: Float32Array, to_camera: Float64Array) -> tuple[float, float, float]:
    x, y, z = to_camera[0, 3], to_camera[1, 3], to_camera[2, 3]
    for axis in range(3):
        x += to_camera[0, axis] * point[axis]
        y += to_camera[1, axis] * point[axis]
        z += to_camera[2, axis] * point[axis]
    return _FOCAL_LENGTH * x / z + _CENTER_U, _FOCAL_LENGTH * y / z + _CENTER_V, z


@inline
def _is_in_view(u: float, v: float, z: float, margin: float) -> bool:
    is_in_image = -margin < u < WIDTH - 1 + margin and -margin < v < HEIGHT - 1 + margin
    return _MIN_DEPTH < z < _MAX_DEPTH and is_in_image


@inline
def _thickness(radius: float, z: float) -> float:
    return _THICKNESS + _THICKNESS_IN_RADII * max(radius, z / _FOCAL_LENGTH)


@kernel(allocates=False)
def _draw(
    points: Float32Array,
    colors: Float32Array,
    radii: Float32Array,
    to_camera: Float64Array,
    nearest: Float32Array,
    sums: Float32Array,
) -> None:
    """The first pass finds each pixel's nearest surface, and the second blends its surfels."""
    for is_blending in (False, True):
        for i in range(len(points)):
            u, v, z = _project(points[i], to_camera)
            if not _is_in_view(u, v, z, _MAX_RADIUS):
                continue
            radius = min(max(_FOCAL_LENGTH * radii[i] / z, _MIN_RADIUS), _MAX_RADIUS)
            front = z - _thickness(radii[i], z)
            left, right = max(math.ceil(u - radius), 0), min(math.floor(u + radius) + 1, WIDTH)
            for row in range(
                max(math.ceil(v - radius), 0), min(math.floor(v + radius) + 1, HEIGHT)
            ):
                for column in range(left, right):
                    closeness = 1 - ((column - u) ** 2 + (row - v) ** 2) / radius**2
                    if closeness <= 0:
                        continue
                    if not is_blending:
                        nearest[row, column] = min(nearest[row, column], z)
                    elif front < nearest[row, column]:
                        weight = closeness**4 + 1e-6
                        for channel in range(3):
                            sums[row, column, _RED + channel] += weight * colors[i, channel]
                        sums[row, column, _DEPTH] += weight * z
                        sums[row, column, _WEIGHT] += weight


@kernel(allocates=False)
def _find_pixels(
    points: Float32Array,
    radii: Float32Array,
    to_camera: Float64Array,
    depth: Float32Array,
    pixels: Int32Array,
) -> None:
    for i in range(len(points)):
        u, v, z = _project(points[i], to_camera)
        if _is_in_view(u, v, z, 0.5):
            row, column = int(v + 0.5), int(u + 0.5)
            if abs(z - depth[row, column]) < _thickness(radii[i], z):
                pixels[i] = row * WIDTH + column
