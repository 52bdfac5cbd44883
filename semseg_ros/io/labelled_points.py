"""The layout of a labelled point, in PointCloud2 messages and in PCD files."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, FloatArray, RecordArray, UInt8Array

# As PCL's PointXYZRGBL reads it.
LABELLED_POINT = np.dtype(
    [
        ("x", "<f4"),
        ("y", "<f4"),
        ("z", "<f4"),
        ("rgb", "<f4"),  # Declared a float, but its bits are 0x00RRGGBB.
        ("label", "<u4"),
        ("confidence", "<f4"),
    ]
)


def labelled_points(
    points: FloatArray, rgb: UInt8Array, labels: UInt8Array, confidence: FloatArray
) -> RecordArray:
    """LABELLED_POINT records in the shape of `labels`. `points` and `rgb` have one more axis."""
    cloud = np.empty(labels.shape, LABELLED_POINT)
    for axis, name in enumerate("xyz"):
        cloud[name] = points[..., axis]
    red, green, blue = (rgb[..., channel].astype("<u4") for channel in range(3))
    cloud["rgb"] = (red << 16 | green << 8 | blue).view("<f4")
    cloud["label"] = labels
    cloud["confidence"] = confidence
    return cloud


def select_points(cloud: RecordArray, mask: BoolArray) -> RecordArray:
    """The flat array of the points under a mask. Indexing with the mask is many times slower."""
    words = cloud.reshape(-1, 1).view(np.uint32)
    return words.take(np.flatnonzero(mask), axis=0).view(LABELLED_POINT).reshape(-1)
