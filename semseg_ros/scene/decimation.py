"""Thinning a labelled frame to every n-th pixel, for outputs that must stay small."""

import math
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import UNLABELLED
from semseg_ros.scene.segmentation import Segmentation


class Decimated(NamedTuple):
    points: Float32Array  # hxwx3; NaN in holes and out of range
    labels: UInt8Array  # hxw; UNLABELLED there


def fitting_stride(shape: tuple[int, ...], max_points: int) -> int:
    """The smallest step between pixels that leaves at most `max_points` of an image."""
    stride = 1
    while math.ceil(shape[0] / stride) * math.ceil(shape[1] / stride) > max_points:
        stride += 1
    return stride


def decimate(result: Segmentation, stride: int, max_range: float) -> Decimated:
    points, labels = result.frame.points(stride), result.labels[::stride, ::stride].copy()
    _blank_beyond(max_range, points.reshape(-1, 3), labels.reshape(-1))
    return Decimated(points, labels)


@kernel(allocates=False)
def _blank_beyond(max_range: float, points: Float32Array, labels: UInt8Array) -> None:
    for i in range(len(points)):
        squared_range = points[i, 0] ** 2 + points[i, 1] ** 2 + points[i, 2] ** 2
        if not squared_range <= max_range**2:  # A hole's NaN fails the test too.
            points[i, 0] = points[i, 1] = points[i, 2] = np.nan
            labels[i] = UNLABELLED
