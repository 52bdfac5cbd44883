"""A frame's scene, seen from another height.

Its surfaces are stretched without tears. What they hid is guessed to be the background above it,
down to the floor, since a real camera sees something there.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array, UInt8Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Frame, Ground
from semseg_ros.geometry.depth_filter import tolerance
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.hole_filling import nearest_colors
from semseg_ros.geometry.transforms import up_from_pitch
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.geometry.z_buffer import BOTTOM, LEFT, RIGHT, TOP, splat

SAMPLE_STRIDE = 97  # The aim and the floor's colour come from every so many points.
MIN_REPROJECTED_DEPTH = 0.3  # Metres.
OVERLAP = 0.2  # Pixels by which a footprint grows on each side, so that no cracks open.
MAX_FLOOR_HEIGHT = 0.06  # Metres. Lower points give the floor's colour.
FLOOR_GRAY = 110  # For a frame that shows no floor.
MAX_CRACK = 3  # Rows. A shorter gap is part of the surface above it.
BACKDROP_STRIDE = 4  # Pixels. Guessed colours are blurred over a few times this.
FARTHER = 0.97  # A surface is the new background from this share of the old one's depth.


class Reprojection(NamedTuple):
    frame: Frame
    sources: Int32Array  # HxW: the flat index of the old pixel that each one shows, or -1.

    @classmethod
    def identity(cls, frame: Frame) -> Reprojection:
        return cls(frame, np.arange(frame.depth.size, dtype=np.int32).reshape(frame.depth.shape))


def reproject(frame: Frame, height: float, aim: float = 1) -> Reprojection:
    """The view from `height`: level at an `aim` of 0, and towards the scene's middle at 1."""
    shape = frame.depth.shape
    points = frame.points().reshape(-1, 3)
    if np.isnan(points[::SAMPLE_STRIDE]).all():
        return Reprojection.identity(frame)

    # Go to level axes, move up or down, and pitch.
    ground = estimate_ground(build_voxel_graph(frame), frame.camera_height, height)
    level_from_old = ground.rotation()
    shift = np.array([0, 0, ground.height - height], np.float32)
    sample = points[::SAMPLE_STRIDE] @ level_from_old.T + shift
    forward, _, rise = np.nanmedian(sample, axis=0)
    up = up_from_pitch(aim * math.atan2(-rise, forward))
    new_from_level = Ground(up, height).rotation().T
    points = points @ (new_from_level @ level_from_old).T + new_from_level @ shift

    depth = np.zeros(shape, np.float32)
    sources = np.full(shape, -1, np.int32)
    footprints = _footprints(points, frame.depth, frame.camera.matrix())
    splat(footprints, points[:, 2].copy(), depth, sources)
    if not depth.any():
        return Reprojection.identity(frame)

    colors = frame.rgb.reshape(-1, 3)
    floor_colors = colors[::SAMPLE_STRIDE][sample[:, 2] + height < MAX_FLOOR_HEIGHT]
    floor_color = np.median(floor_colors, axis=0) if len(floor_colors) else [FLOOR_GRAY] * 3
    _, y = frame.camera.rays(np.arange(shape[0]), np.arange(shape[1]))
    floor_depth = height / np.maximum(-(up[1] * y + up[2]), 1e-6)  # Of each row.
    rgb = colors.take(sources, axis=0)
    _fill_gaps(depth, rgb, floor_depth.astype(np.float32), np.array(floor_color, np.uint8))
    cv2.copyTo(_backdrop(rgb, depth), (sources < 0).view(np.uint8), rgb)
    return Reprojection(Frame(rgb, depth, frame.camera, camera_height=height), sources)


@inline
def _are_joined(depth: float, other: float) -> bool:
    return other > 0 and abs(1 / depth - 1 / other) < tolerance(1 / depth)


@kernel
def _footprints(points: Float32Array, depth: Float32Array, intrinsics: Float64Array) -> Int32Array:
    """The new pixels that each old one covers, as `splat` takes them. `points` are in new axes.

    A footprint reaches to the next pixel on the same surface, to the right and below.
    """
    fx, fy, cx, cy = intrinsics[0, 0], intrinsics[1, 1], intrinsics[0, 2], intrinsics[1, 2]
    height, width = depth.shape
    footprints = np.zeros((4, len(points)), np.int32)
    for row in range(height - 1):
        for column in range(width - 1):
            i = row * width + column
            if not points[i, 2] > MIN_REPROJECTED_DEPTH:
                continue
            u = points[i, 0] / points[i, 2] * fx + cx
            v = points[i, 1] / points[i, 2] * fy + cy
            next_u, next_v = u + 1, v + 1
            if _are_joined(depth[row, column], depth[row, column + 1]):
                next_u = points[i + 1, 0] / points[i + 1, 2] * fx + cx
            if _are_joined(depth[row, column], depth[row + 1, column]):
                next_v = points[i + width, 1] / points[i + width, 2] * fy + cy
            elif row and not _are_joined(depth[row, column], depth[row - 1, column]):
                continue  # A flying pixel, which would leave a streak.
            footprints[LEFT, i] = _first_pixel(min(u, next_u) - OVERLAP, width)
            footprints[RIGHT, i] = _first_pixel(max(u + 1, next_u) + OVERLAP, width)
            footprints[TOP, i] = _first_pixel(min(v, next_v) - OVERLAP, height)
            footprints[BOTTOM, i] = _first_pixel(max(v + 1, next_v) + OVERLAP, height)
    return footprints


@inline
def _first_pixel(coordinate: float, pixels: int) -> int:
    return int(min(max(coordinate + 0.5, 0.0), float(pixels)))


@kernel
def _fill_gaps(
    depth: Float32Array, rgb: UInt8Array, floor_depth: Float32Array, floor_color: UInt8Array
) -> None:
    """Continue each column downwards through its gaps, in place.

    Above the scene, and below it until the floor, nothing is known, and holes remain.
    """
    height, width = depth.shape
    next_seen = np.full((height + 1, width), height, np.int32)  # The row, from each pixel down.
    for v in range(height - 1, -1, -1):
        for u in range(width):
            next_seen[v, u] = v if depth[v, u] > 0 else next_seen[v + 1, u]

    last_seen = np.full(width, -1, np.int32)
    background = next_seen[0].copy()  # The row of the farthest surface so far.
    for v in range(height):
        for u in range(width):
            if depth[v, u] > 0:
                last_seen[u] = v
                if depth[v, u] > FARTHER * depth[background[u], u]:
                    background[u] = v
            elif last_seen[u] >= 0:
                is_crack = next_seen[v, u] - last_seen[u] <= MAX_CRACK
                is_below_scene = next_seen[v, u] == height
                origin = last_seen[u] if is_crack or is_below_scene else background[u]
                is_floor = floor_depth[v] < depth[origin, u] and not is_crack
                if is_floor or not is_below_scene:
                    depth[v, u] = floor_depth[v] if is_floor else depth[origin, u]
                    for channel in range(3):
                        behind = rgb[origin, u, channel]
                        rgb[v, u, channel] = floor_color[channel] if is_floor else behind


def _backdrop(rgb: UInt8Array, depth: Float32Array) -> UInt8Array:
    """A blurred photo in which holes have the nearest colour, as black would pass for texture."""
    sample = np.s_[::BACKDROP_STRIDE, ::BACKDROP_STRIDE]
    known = depth[sample] > 0
    if not known.any():
        return rgb
    coarse = cv2.blur(nearest_colors(rgb[sample], known, cv2.DIST_L1), (3, 3))
    return cv2.resize(coarse, depth.shape[::-1])
