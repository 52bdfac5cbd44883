"""What a frame says about points of the map: that they are there, or that the space is empty."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import MIN_DEPTH
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.objects.samples import PixelSamples

OUT_OF_VIEW, HIDDEN, ON_SURFACE, SEEN_THROUGH = range(4)

# A depth camera's error grows with the square of the depth.
_DEPTH_NOISE = 0.03  # m
_DEPTH_NOISE_GROWTH = 0.005  # m for each m2

_OVERHEAD = 1.9  # m above the floor. What is higher hangs over open space.
_OPEN_MARGIN = 0.5  # m. Open space is trusted up to this far from where the readings end.
_MIN_OPEN_DEPTH = 2.0  # m. Where readings end nearer than this, the cause is not the range.


class Sight(NamedTuple):
    """A frame's samples as depth images, hxw."""

    to_camera: Float64Array  # 4x4, from the map's frame.
    intrinsics: Float64Array  # 3x3
    depth: Float32Array
    free_depth: Float32Array  # Up to which each ray is surely empty.

    @classmethod
    def of(cls, frame: MapFrame) -> Sight:
        depth = frame.samples.depth
        filled = np.maximum(depth, _open_space(frame.samples, frame.ground.height))
        # A hole or a nearer reading beside a ray spares a point: it may be a thin leg, or an edge.
        free_depth = np.asarray(cv2.erode(filled, np.ones((3, 3), np.uint8)), np.float32)
        to_camera = np.asarray(np.linalg.inv(frame.pose), np.float64)
        return cls(to_camera, frame.camera.matrix(), depth, free_depth)

    def look_at(self, points: FloatArray) -> tuple[UInt8Array, Int32Array]:
        """What the frame says about each of the Nx3 points, and the flat index of its sample."""
        states, samples = np.empty(len(points), np.uint8), np.empty(len(points), np.int32)
        _look_at(np.ascontiguousarray(points, np.float32), *self, states, samples)
        return states, samples

    def bounds(self, reach: float) -> tuple[Float64Array, Float64Array]:
        """The corners of the box, in the map, around what the camera sees within `reach`."""
        pose = np.linalg.inv(self.to_camera)
        rows, columns = np.indices(self.depth.shape)[:, ::2, ::2].reshape(2, -1)
        rays = np.stack([columns, rows, np.ones_like(rows)], axis=1)
        rays = rays @ (pose[:3, :3] @ np.linalg.inv(self.intrinsics)).T
        depth = np.minimum(np.maximum(self.depth, self.free_depth)[rows, columns], reach)
        offsets = np.ascontiguousarray((rays * depth[:, None]).T)
        low, high = offsets.min(axis=1, initial=0), offsets.max(axis=1, initial=0)
        return pose[:3, 3] + np.maximum(low, -reach), pose[:3, 3] + np.minimum(high, reach)


@inline
def look(
    point: Float32Array,
    to_camera: Float64Array,
    intrinsics: Float64Array,
    depth: Float32Array,
    free_depth: Float32Array,
) -> tuple[int, int]:
    """The state of a point of the map, and the flat index of its sample."""
    x, y, z = to_camera[0, 3], to_camera[1, 3], to_camera[2, 3]
    for axis in range(3):
        x += to_camera[0, axis] * point[axis]
        y += to_camera[1, axis] * point[axis]
        z += to_camera[2, axis] * point[axis]
    u = intrinsics[0, 0] * x / z + intrinsics[0, 2] + 0.5
    v = intrinsics[1, 1] * y / z + intrinsics[1, 2] + 0.5
    state, sample = OUT_OF_VIEW, 0
    if z > MIN_DEPTH and 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
        row, column = int(v), int(u)
        noise = _DEPTH_NOISE + _DEPTH_NOISE_GROWTH * z * z
        state, sample = HIDDEN, row * depth.shape[1] + column
        if free_depth[row, column] > z + noise:
            state = SEEN_THROUGH
        elif abs(depth[row, column] - z) <= noise:
            state = ON_SURFACE
    return state, sample


@kernel(allocates=False)
def _look_at(
    points: Float32Array,
    to_camera: Float64Array,
    intrinsics: Float64Array,
    depth: Float32Array,
    free_depth: Float32Array,
    states: UInt8Array,
    samples: Int32Array,
) -> None:
    for i in range(len(points)):
        states[i], samples[i] = look(points[i], to_camera, intrinsics, depth, free_depth)


def _open_space(samples: PixelSamples, camera_height: float) -> Float32Array:
    """For holes that are only too far to measure, a depth up to which they are empty; else 0.

    A dark or shiny thing makes a hole too, but it stands on something at its own depth, or has
    the room behind it all around. Open space has far readings below it and none above, or only
    the ceiling's.
    """
    # In this view of the images, row 0 is the lowest in the room, however the camera is rolled.
    right, down = samples.rotation[2, :2]
    turns = (0 if down > 0 else 2) if abs(down) >= abs(right) else (3 if right > 0 else 1)
    depth = np.rot90(samples.depth, turns)
    heights = np.rot90(samples.points[..., 2], turns) + camera_height
    is_reading = depth > 0
    if is_reading.all():
        return np.zeros_like(samples.depth)

    count, columns = len(depth), np.arange(depth.shape[1])
    rows = np.arange(count)[:, None]
    below = np.maximum.accumulate(np.where(is_reading, rows, -1))
    above = np.minimum.accumulate(np.where(is_reading, rows, count)[::-1])[::-1]
    has_above, above = above < count, np.minimum(above, count - 1)
    depth_below = np.where(below >= 0, depth[below, columns], 0)
    is_open = ~is_reading & (depth_below >= _MIN_OPEN_DEPTH)
    is_open &= ~has_above | (heights[above, columns] >= _OVERHEAD)
    open_depth = np.where(is_open, depth_below - np.float32(_OPEN_MARGIN), np.float32(0))
    return np.asarray(np.rot90(open_depth, -turns), np.float32)
