"""PointCloud2 messages: labelled ones out, and organised, coloured ones in."""

from functools import cache

import cv2
import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, RecordArray, UInt8Array
from semseg_ros.errors import StreamError
from semseg_ros.frame import check_image_size
from semseg_ros.messages.cdr import Message, new
from semseg_ros.messages.images import check_length

# Stock Fast DDS loses larger messages on their way to a best-effort subscriber.
MAX_CLOUD_BYTES = 480_000

_UINT32, _FLOAT32, _FLOAT64 = 6, 7, 8  # PointField's constants
_SAMPLE_TYPES = {_UINT32: "u4", _FLOAT32: "f4", _FLOAT64: "f8"}
_XYZ = np.dtype([(name, "<f4") for name in "xyz"])


def point_cloud(header: Message, cloud: RecordArray) -> Message:
    """An organised cloud for an HxW array of records, and a dense one for a flat array."""
    height, width = cloud.shape if cloud.ndim == 2 else (1, len(cloud))
    return new(
        "sensor_msgs/PointCloud2",
        header=header,
        height=height,
        width=width,
        fields=_fields(cloud.dtype),
        point_step=cloud.itemsize,
        row_step=cloud.itemsize * width,
        data=cloud.reshape(-1).view(np.uint8),
        is_dense=cloud.ndim == 1,
    )


def bare_point_cloud(header: Message, points: Float32Array) -> Message:
    """A dense cloud of Nx3 positions."""
    return point_cloud(header, np.ascontiguousarray(points, "<f4").reshape(-1).view(_XYZ))


@cache
def _fields(record: "np.dtype[np.void]") -> list[Message]:
    return [
        new(
            "sensor_msgs/PointField",
            name=name,
            offset=offset,
            datatype=_UINT32 if dtype.kind == "u" else _FLOAT32,
            count=1,
        )
        for name, (dtype, offset, *_) in (record.fields or {}).items()
    ]


def decode_points(message: Message) -> tuple[Float32Array, UInt8Array]:
    """The positions and the RGB of an organised cloud, both HxWx3."""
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

    points = np.empty((message.height, message.width, 3), np.float32)
    with np.errstate(all="ignore"):
        for axis, name in enumerate("xyz"):
            sample_type = _SAMPLE_TYPES.get(fields[name].datatype)
            points[..., axis] = _read_field(message, fields[name], sample_type)
    packed = np.array(_read_field(message, color, "u4"), "<u4", order="C")
    return points, cv2.cvtColor(packed[..., None].view(np.uint8), cv2.COLOR_BGRA2RGB)


def _read_field(message: Message, field: Message, sample_type: str | None) -> Array:
    """An HxW view of the message's bytes."""
    if sample_type is None or field.offset + np.dtype(sample_type).itemsize > message.point_step:
        raise StreamError(
            f"the cloud's field {field.name} has type {field.datatype} at byte {field.offset} "
            f"of {message.point_step}: it must be a float inside the point"
        )
    dtype = (">" if message.is_bigendian else "<") + sample_type
    shape, strides = (message.height, message.width), (message.row_step, message.point_step)
    return np.ndarray(shape, dtype, message.data, field.offset, strides)
