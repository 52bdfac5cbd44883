"""The vision_msgs: a model's classes, and objects."""

from collections.abc import Sequence

from semseg_ros.common.array_types import FloatArray
from semseg_ros.geometry.transforms import quaternion
from semseg_ros.messages.cdr import Message, new
from semseg_ros.messages.geometry_msgs import pose, vector
from semseg_ros.scene.objects.scene_object import SceneObject


def label_info(header: Message, classes: Sequence[str]) -> Message:
    class_map = [
        new("vision_msgs/VisionClass", class_id=label, class_name=name)
        for label, name in enumerate(classes)
    ]
    return new("vision_msgs/LabelInfo", header=header, class_map=class_map)


def detections(header: Message, objects: Sequence[SceneObject], axes: FloatArray) -> Message:
    """`axes` (3x3) turns the frame that the objects are in to the header's."""
    packed = []
    for found in objects:
        center = pose(axes @ found.center, quaternion(axes @ found.rotation))
        result = new(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=new("vision_msgs/ObjectHypothesis", class_id=found.name, score=found.score),
            pose=new("geometry_msgs/PoseWithCovariance", pose=center),
        )
        results = [result, _support(found, axes)] if found.support else [result]
        box = new("vision_msgs/BoundingBox3D", center=center, size=vector("Vector3", found.size))
        fields = {"header": header, "results": results, "bbox": box, "id": str(found.id)}
        packed.append(new("vision_msgs/Detection3D", **fields))
    return new("vision_msgs/Detection3DArray", header=header, detections=packed)


def _support(found: SceneObject, axes: FloatArray) -> Message:
    """`on:floor` or `on:CLASS:ID`, posed under the object.

    A Detection3D has no field for this. With a score of 0, it never passes for the object's class.
    """
    name = f"on:{found.support}" + ("" if found.support_id is None else f":{found.support_id}")
    bottom = found.center - found.rotation[:, 2] * found.size[2] / 2
    bottom_pose = pose(axes @ bottom, quaternion(axes @ found.rotation))
    return new(
        "vision_msgs/ObjectHypothesisWithPose",
        hypothesis=new("vision_msgs/ObjectHypothesis", class_id=name, score=0.0),
        pose=new("geometry_msgs/PoseWithCovariance", pose=bottom_pose),
    )
