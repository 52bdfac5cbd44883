"""The thinned grid of pixels that objects and the map are made from."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.appearance import Patches
from semseg_ros.frame import MAX_DEPTH, UNLABELLED, Frame, Ground

_SAMPLE_COUNT = 128 * 96  # They are then under 5 cm apart at 5 m.
_MAX_RANGE = 2 * MAX_DEPTH  # m. A farther point of a cloud has a sound z but a wild x or y.
_LEVEL_RATIO = 10  # Squared run over squared rise. A level surface slopes by under 17.5 degrees.


@dataclass(frozen=True, eq=False)
class PixelSamples:
    """Every `stride`-th pixel, in hxw arrays. Those without depth are unlabelled."""

    stride: int
    spacing: float  # m between neighbours, for each metre of depth.
    rotation: Float32Array  # From the optical frame to the ground's axes.
    depth: Float32Array
    points: Float32Array  # hxwx3, from the camera along the ground's axes: x forward, y left, z up.
    level: BoolArray  # Whether the surface is horizontal there.
    labels: UInt8Array
    confidence: Float32Array
    rgb: UInt8Array  # hxwx3
    patches: Int32Array  # Each sample's row of `appearance`.
    appearance: Float32Array  # A sketch of the backbone's features; no columns without one.

    @classmethod
    def of(
        cls,
        frame: Frame,
        ground: Ground,
        labels: UInt8Array,
        confidence: Float32Array,
        patches: Patches | None = None,
    ) -> PixelSamples:
        """Sample a frame, whose `labels` and `confidence` are HxW."""
        stride = max(1, round(math.sqrt(frame.depth.size / _SAMPLE_COUNT)))
        depth = frame.depth[::stride, ::stride].copy()
        labels = labels[::stride, ::stride].copy()
        labels[depth == 0] = UNLABELLED
        rotation = ground.rotation()
        points = frame.points(stride)
        _rotate(points, rotation)
        level = np.zeros(depth.shape, np.bool_)
        _mark_level(points, level)
        return cls(
            stride=stride,
            spacing=stride / math.sqrt(frame.camera.fx * frame.camera.fy),
            rotation=rotation,
            depth=depth,
            points=points,
            level=level,
            labels=labels,
            confidence=confidence[::stride, ::stride].copy(),
            rgb=frame.rgb[::stride, ::stride].copy(),
            patches=patches.nearest(*depth.shape) if patches else np.zeros(depth.shape, np.int32),
            appearance=patches.sketch() if patches else np.zeros((1, 0), np.float32),
        )

    def within(self, max_range: float) -> PixelSamples:
        """With no label on the samples that are farther from the camera, or nowhere at all."""
        squared_ranges = np.einsum("vuk,vuk->vu", self.points, self.points)
        is_near = squared_ranges <= min(max_range, _MAX_RANGE) ** 2
        return replace(self, labels=np.where(is_near, self.labels, np.uint8(UNLABELLED)))


@kernel(allocates=False)
def _rotate(points: Float32Array, rotation: Float32Array) -> None:
    for v in range(points.shape[0]):
        for u in range(points.shape[1]):
            x, y, z = points[v, u, 0], points[v, u, 1], points[v, u, 2]
            for k in range(3):
                points[v, u, k] = rotation[k, 0] * x + rotation[k, 1] * y + rotation[k, 2] * z


@kernel(allocates=False)
def _mark_level(points: Float32Array, level: BoolArray) -> None:
    """Mark the points that are about level with the one above them in the image."""
    for v in range(1, points.shape[0]):
        for u in range(points.shape[1]):
            dx = points[v, u, 0] - points[v - 1, u, 0]
            dy = points[v, u, 1] - points[v - 1, u, 1]
            dz = points[v, u, 2] - points[v - 1, u, 2]
            level[v, u] = _LEVEL_RATIO * dz * dz < dx * dx + dy * dy
