"""Input messages as drivers send them, and readers for our outputs."""

from io import BytesIO

import numpy as np
from PIL import Image

from semseg_ros.geometry.transforms import quaternion
from semseg_ros.messages.camera_info import camera_info as pack_camera_info
from semseg_ros.messages.cdr import SECOND, header, new, serialize
from semseg_ros.messages.geometry_msgs import vector
from semseg_ros.messages.images import image as pack_image
from semseg_ros.streams.config import topics

OPTICAL = "camera_optical_frame"
START = 100 * SECOND
PERIOD = SECOND // 30
FIELD_TYPES = {6: "<u4", 7: "<f4"}


def millimeters(depth):
    return np.round(depth * 1000).astype(np.uint16)


def image(pixels, encoding, stamp=START, frame_id=OPTICAL, *, padding=0, big_endian=False):
    message = pack_image(header(stamp, frame_id), pixels, encoding)
    rows = (pixels.byteswap() if big_endian else pixels).reshape(len(pixels), -1)
    rows = np.pad(np.ascontiguousarray(rows).view(np.uint8), ((0, 0), (0, padding)), "wrap")
    message.data, message.step, message.is_bigendian = rows.ravel(), rows.shape[1], int(big_endian)
    return message


def compressed(pixels, description, codec="PNG", prefix=b"", stamp=START):
    content = BytesIO()
    Image.fromarray(pixels).save(content, codec)
    data = np.frombuffer(prefix + content.getvalue(), np.uint8)
    fields = {"header": header(stamp, OPTICAL), "format": description, "data": data}
    return new("sensor_msgs/CompressedImage", **fields)


def camera_info(camera, size, frame_id=OPTICAL, stamp=START, **fields):
    message = pack_camera_info(header(stamp, frame_id), camera, *size)
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def colored_cloud(points, rgb, stamp=START, frame_id=OPTICAL):
    """In PCL's layout: 32 bytes a point, with the colour at byte 16."""
    data = np.zeros((*points.shape[:2], 32), np.uint8)
    data[..., :12] = np.ascontiguousarray(points, "<f4").view(np.uint8)
    data[..., 16:19] = rgb[..., ::-1]
    offsets = {"x": 0, "y": 4, "z": 8, "rgb": 16}
    return new(
        "sensor_msgs/PointCloud2",
        header=header(stamp, frame_id),
        height=points.shape[0],
        width=points.shape[1],
        fields=[
            new("sensor_msgs/PointField", name=name, offset=offset, datatype=7, count=1)
            for name, offset in offsets.items()
        ],
        point_step=32,
        row_step=32 * points.shape[1],
        data=data.ravel(),
    )


def transform(parent, child, pose, stamp=START):
    """A TFMessage for a 4x4 pose of `child` in `parent`."""
    moved = new(
        "geometry_msgs/Transform",
        translation=vector("Vector3", pose[:3, 3]),
        rotation=vector("Quaternion", quaternion(pose[:3, :3])),
    )
    fields = {"header": header(stamp, parent), "child_frame_id": child, "transform": moved}
    return new("tf2_msgs/TFMessage", transforms=[new("geometry_msgs/TransformStamped", **fields)])


def shift(x=0.0, y=0.0, z=0.0):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


def camera_messages(frame, stamp=START, frame_id=OPTICAL):
    """What a registered camera sends for a frame, by input."""
    return {
        topics.RGB_INFO: camera_info(frame.camera, frame.depth.shape[::-1], frame_id, stamp),
        topics.RGB: image(frame.rgb, "rgb8", stamp, frame_id),
        topics.DEPTH: image(millimeters(frame.depth), "16UC1", stamp, frame_id),
    }


def as_bytes(message):
    return message if isinstance(message, bytes) else serialize(message)


def read_cloud(message):
    """The points of a PointCloud2 by its declared fields alone, in its height and width."""
    dtype = {
        "names": [field.name for field in message.fields],
        "formats": [FIELD_TYPES[field.datatype] for field in message.fields],
        "offsets": [field.offset for field in message.fields],
        "itemsize": message.point_step,
    }
    return np.frombuffer(message.data, np.dtype(dtype)).reshape(message.height, message.width)


def positions(cloud):
    return np.stack([cloud[axis] for axis in "xyz"], axis=-1)
