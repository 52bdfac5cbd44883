"""ROS messages without ROS: built, read and turned into their wire format by `rosbags`.

The node sends and receives that format (CDR) as bytes, just as a bag stores it. So both run the
same code, and neither pays for rclpy's conversion of each field.
"""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from semseg_ros.common.array_types import FloatArray
from semseg_ros.errors import StreamError

Message = Any
Bytes = bytes | memoryview
SECOND = 10**9  # Stamps are whole nanoseconds.

_VISION_MSGS = {
    "VisionClass": "uint16 class_id\nstring class_name",
    "LabelInfo": "std_msgs/Header header\nVisionClass[] class_map\nfloat32 threshold",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id"
    ),
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}

# Every message that we use has had the same layout since Humble.
TYPES = get_typestore(Stores.ROS2_JAZZY)
for _name, _text in _VISION_MSGS.items():
    TYPES.register(get_types_from_msg(_text, f"vision_msgs/msg/{_name}"))

# Stands for a list of points. No text has its bytes, as they are not UTF-8.
_NOWHERE = [-sys.float_info.max] * 3
SOME_POINTS = [TYPES.types["geometry_msgs/msg/Point"](*_NOWHERE)]


def full_name(kind: str) -> str:
    """`sensor_msgs/msg/Image` for `sensor_msgs/Image`."""
    package, *_, name = kind.split("/")
    return f"{package}/msg/{name}"


def new(kind: str, /, **fields: Any) -> Message:
    """A message whose other fields are zero or empty. Those are shared: never change them."""
    cls, defaults = _blank(kind)
    return cls(**{**defaults, **fields})


def serialize(message: Message) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def serialize_with_points(message: Message, lists: Sequence[FloatArray]) -> bytes:
    """With the next of these Nx3 arrays for each SOME_POINTS; `rosbags` takes points one by one.

    A point is 24 bytes long, so any number of them leaves what follows aligned.
    """
    *heads, tail = serialize(message).split(np.array(_NOWHERE).tobytes())
    parts = []
    for head, points in zip(heads, lists, strict=True):
        # A head ends in the list's length, which is 1, and perhaps in padding.
        before, _, padding = head.rpartition(np.uint32(1).tobytes())
        parts += [before, np.uint32(len(points)).tobytes(), padding, points.astype(float).tobytes()]
    return b"".join([*parts, tail])


def deserialize(content: Bytes, kind: str) -> Message:
    """The message in `content`. Its arrays are read-only views of those bytes."""
    try:
        return TYPES.deserialize_cdr(memoryview(content), full_name(kind))
    except (SerdeError, IndexError) as error:
        raise StreamError(f"a {kind} message is cut short or damaged: {error}") from error


def header(stamp: int, frame_id: str) -> Message:
    time = new("builtin_interfaces/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
    return new("std_msgs/Header", stamp=time, frame_id=frame_id)


def stamp_of(message: Message) -> int:
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def frame_of(message: Message) -> str:
    """The frame id, without the leading slash that ROS 1 allowed."""
    return message.header.frame_id.lstrip("/")


@cache
def _blank(kind: str) -> tuple[type, dict[str, Any]]:
    _, fields = TYPES.fielddefs[full_name(kind)]
    return TYPES.types[full_name(kind)], {name: _zero(*field) for name, field in fields}


def _zero(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return new(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (item_node, item), length = detail
    length = length if node == Nodetype.ARRAY else 0
    if item_node == Nodetype.BASE and item[0] != "string":
        return np.zeros(length, item[0])
    return [_zero(item_node, item)] * length
