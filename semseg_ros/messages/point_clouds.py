"""Labelled points, as arrays and as PointCloud2."""

import cv2
import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.errors import StreamError
from semseg_ros.frame import UNLABELLED, check_image_size
from semseg_ros.messages.cdr import Message, new
from semseg_ros.messages.images import check_length
from semseg_ros.scene.segmentation import Segmentation

# As PCL's PointXYZRGBL reads it. `rgb` is declared a float, but its bits are 0x00RRGGBB.
POINT = np.dtype(
    [(name, "<u4" if name == "label" else "<f4") for name in "x y z rgb label confidence".split()]  # noqa: SIM905
)
# Stock Fast DDS loses larger messages on their way to a best-effort subscriber.
MAX_CLOUD_BYTES = 480_000

_FIELDS = [
    new(
        "sensor_msgs/PointField",
        name=name,
        offset=offset,
        datatype=6 if kind == "<u4" else 7,
        count=1,
    )
    for name, (kind, offset, *_) in (POINT.fields or {}).items()
]


def fitting_stride(shape: tuple[int, ...], max_points: int) -> int:
    """The smallest step between pixels that leaves at most `max_points` of an image."""
    stride = 1
    while -(-shape[0] // stride) * -(-shape[1] // stride) > max_points:
        stride += 1
    return stride


def sample(result: Segmentation, stride: int, max_range: float) -> tuple[Array, Array]:
    """Positions (hxwx3) and labels of every n-th pixel: NaN and 255 in holes and out of range."""
    points, labels = result.frame.points(stride), result.labels[::stride, ::stride].copy()
    _blank_beyond(max_range, points.reshape(-1, 3), labels.reshape(-1))
    return points, labels


@kernel(allocates=False)
def _blank_beyond(reach: float, points: Array, labels: Array) -> None:
    for i in range(len(points)):
        if not points[i, 0] ** 2 + points[i, 1] ** 2 + points[i, 2] ** 2 <= reach**2:
            points[i, 0] = points[i, 1] = points[i, 2] = np.nan
            labels[i] = UNLABELLED


def records(points: Array, rgb: Array, labels: Array, confidence: Array) -> Array:
    """An array of POINT in the shape of `labels`. `points` and `rgb` have one more axis of 3."""
    cloud = np.empty(labels.shape, POINT)
    for axis, name in enumerate("xyz"):
        cloud[name] = points[..., axis]
    red, green, blue = (rgb[..., channel].astype("<u4") for channel in range(3))
    cloud["rgb"] = (red << 16 | green << 8 | blue).view("<f4")
    cloud["label"], cloud["confidence"] = labels, confidence
    return cloud


def point_cloud(header: Message, cloud: Array) -> Message:
    """An organised cloud for an HxW array of POINT, and a dense one for a flat array."""
    height, width = cloud.shape if cloud.ndim == 2 else (1, len(cloud))
    return new(
        "sensor_msgs/PointCloud2",
        header=header,
        height=height,
        width=width,
        fields=_FIELDS,
        point_step=POINT.itemsize,
        row_step=POINT.itemsize * width,
        data=cloud.reshape(-1).view(np.uint8),
        is_dense=cloud.ndim == 1,
    )


def select(cloud: Array, mask: Array) -> Array:
    """The flat array of the points under a mask. Indexing with the mask is many times slower."""
    words = cloud.reshape(-1, 1).view(np.uint32)
    return words.take(np.flatnonzero(mask), axis=0).view(POINT).reshape(-1)


_FIELD_TYPES = {6: "u4", 7: "f4", 8: "f8"}  # PointField's UINT32, FLOAT32 and FLOAT64


def decode_points(message: Message) -> tuple[Array, Array]:
    """The float32 positions and the uint8 RGB of an organised cloud, both HxWx3."""
    if message.height < 2:
        raise StreamError(
            f"the cloud is {message.width}x{message.height}, so not organised: have the driver "
            "publish an ordered cloud, or use its images"
        )
    check_image_size(message.width, message.height)
    check_length(message, message.row_step, message.width * message.point_step)
    fields = {field.name: field for field in message.fields}
    color = fields.get("rgb") or fields.get("rgba")
    if color is None or not fields.keys() >= {"x", "y", "z"}:
        raise StreamError(f"the cloud's fields are {list(fields)[:12]}: it needs x, y, z and rgb")

    def column(field: Message, sample: str | None) -> Array:
        if sample is None or field.offset + int(sample[1]) > message.point_step:
            raise StreamError(
                f"the cloud's field {field.name} has type {field.datatype} at byte {field.offset} "
                f"of {message.point_step}: it must be a float inside the point"
            )
        dtype = (">" if message.is_bigendian else "<") + sample
        shape, strides = (message.height, message.width), (message.row_step, message.point_step)
        return np.ndarray(shape, dtype, message.data, field.offset, strides)

    points = np.empty((message.height, message.width, 3), np.float32)
    with np.errstate(all="ignore"):
        for axis, name in enumerate("xyz"):
            points[..., axis] = column(fields[name], _FIELD_TYPES.get(fields[name].datatype))
    packed = np.array(column(color, "u4"), "<u4", order="C")
    return points, cv2.cvtColor(packed[..., None].view(np.uint8), cv2.COLOR_BGRA2RGB)
