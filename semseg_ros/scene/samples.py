"""The thinned grid of pixels that objects and the map are made from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from semseg_ros.frame import UNLABELLED
from semseg_ros.kernels import Array

if TYPE_CHECKING:
    from semseg_ros.scene.segmentation import Segmentation

_COUNT = 128 * 96  # under 5 cm apart at 5 m


@dataclass(frozen=True, eq=False)
class Samples:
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
    def of(cls, result: Segmentation) -> Samples:
        frame = result.frame
        stride = max(1, round(math.sqrt(frame.depth.size / _COUNT)))
        depth = frame.depth[::stride, ::stride].copy()
        optical, rotation = frame.points(stride), result.ground.rotation()
        points = (optical.reshape(-1, 3) @ rotation.T.copy()).reshape(optical.shape)
        step = np.square(points[1:] - points[:-1])
        level = np.zeros(depth.shape, np.bool_)
        level[1:] = 10 * step[..., 2] < step[..., 0] + step[..., 1]
        labels = result.labels[::stride, ::stride].copy()
        labels[depth == 0] = UNLABELLED
        confidence = result.confidence[::stride, ::stride].copy()
        spacing = stride / math.sqrt(frame.camera.fx * frame.camera.fy)
        return cls(stride, spacing, rotation, depth, points, level, labels, confidence)
