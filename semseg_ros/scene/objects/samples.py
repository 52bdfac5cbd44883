"""The thinned grid of pixels that objects and the map are made from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import UNLABELLED

if TYPE_CHECKING:
    from semseg_ros.scene.segmentation import Segmentation

_COUNT = 128 * 96  # under 5 cm apart at 5 m


@dataclass(frozen=True, eq=False)
class PixelSamples:
    """Every `stride`-th pixel, in hxw arrays. Those without depth are unlabelled."""

    stride: int
    spacing: float  # m between neighbours, for each metre of depth
    rotation: Array  # from the optical frame to the ground's axes
    depth: Array
    points: Array  # hxwx3, from the camera along the ground's axes: x forward, y left, z up
    level: Array  # whether the surface is horizontal there
    labels: Array
    confidence: Array

    @classmethod
    def of(cls, result: Segmentation) -> PixelSamples:
        frame = result.frame
        stride = max(1, round(math.sqrt(frame.depth.size / _COUNT)))
        depth = frame.depth[::stride, ::stride].copy()
        labels = result.labels[::stride, ::stride].copy()
        points, rotation = frame.points(stride), result.ground.rotation()
        level = np.zeros(depth.shape, np.bool_)
        _stand_upright(points, rotation, level)
        labels[depth == 0] = UNLABELLED
        confidence = result.confidence[::stride, ::stride].copy()
        spacing = stride / math.sqrt(frame.camera.fx * frame.camera.fy)
        return cls(stride, spacing, rotation, depth, points, level, labels, confidence)


@kernel(allocates=False)
def _stand_upright(points: Array, rotation: Array, level: Array) -> None:
    """Turn the points in place, and mark those that are about level with the one above."""
    for v in range(points.shape[0]):
        for u in range(points.shape[1]):
            x, y, z = points[v, u, 0], points[v, u, 1], points[v, u, 2]
            for k in range(3):
                points[v, u, k] = rotation[k, 0] * x + rotation[k, 1] * y + rotation[k, 2] * z
        for u in range(points.shape[1] if v else 0):
            x = points[v, u, 0] - points[v - 1, u, 0]
            y = points[v, u, 1] - points[v - 1, u, 1]
            z = points[v, u, 2] - points[v - 1, u, 2]
            level[v, u] = 10 * z * z < x * x + y * y
