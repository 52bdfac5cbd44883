"""Colours for the pixels of a rendered photo that show nothing."""

import cv2
import numpy as np

from semseg_ros.common.array_types import BoolArray, UInt8Array


def nearest_colors(rgb: UInt8Array, is_known: BoolArray, metric: int) -> UInt8Array:
    """Each pixel's nearest known colour, by one of OpenCV's metrics. One must be known."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~is_known).view(np.uint8), metric, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return rgb[is_known].take(nearest - 1, axis=0)  # OpenCV numbers them from 1, row by row.
