"""From arrays and objects to the smaller output messages."""

from collections.abc import Iterable, Sequence

import numpy as np

from semseg_ros.frame import Camera
from semseg_ros.kernels import Array
from semseg_ros.scene.objects import SceneObject
from semseg_ros.streams.messages import Message, new
from semseg_ros.streams.poses import quaternion


def image(header: Message, pixels: Array, encoding: str) -> Message:
    data = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    height, width = pixels.shape[:2]
    return new(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        step=len(data) // height,
        data=data,
    )


def camera_info(header: Message, camera: Camera, width: int, height: int) -> Message:
    p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1.0, 0]])
    return new(
        "sensor_msgs/CameraInfo",
        header=header,
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=p[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=p.ravel(),
    )


def label_info(header: Message, classes: Sequence[str]) -> Message:
    class_map = [
        new("vision_msgs/VisionClass", class_id=label, class_name=name)
        for label, name in enumerate(classes)
    ]
    return new("vision_msgs/LabelInfo", header=header, class_map=class_map)


def vector(kind: str, values: Iterable[float]) -> Message:
    """A geometry_msgs Point, Vector3 or Quaternion."""
    return new(f"geometry_msgs/{kind}", **dict(zip("xyzw", map(float, values), strict=False)))


def pose(position: Iterable[float], quaternion: Iterable[float] = (0, 0, 0, 1)) -> Message:
    return new(
        "geometry_msgs/Pose",
        position=vector("Point", position),
        orientation=vector("Quaternion", quaternion),
    )


def detections(header: Message, objects: Sequence[SceneObject], axes: Array) -> Message:
    """`axes` (3x3) turns the frame that the objects are in to the header's."""
    found = []
    for each in objects:
        center = pose(axes @ each.center, quaternion(axes @ each.rotation))
        result = new(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=new("vision_msgs/ObjectHypothesis", class_id=each.name, score=each.score),
            pose=new("geometry_msgs/PoseWithCovariance", pose=center),
        )
        box = new("vision_msgs/BoundingBox3D", center=center, size=vector("Vector3", each.size))
        fields = {"header": header, "results": [result], "bbox": box, "id": str(each.id)}
        found.append(new("vision_msgs/Detection3D", **fields))
    return new("vision_msgs/Detection3DArray", header=header, detections=found)
