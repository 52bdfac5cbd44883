import sys

import numpy as np
import pytest
from support.install import REPOSITORY

from semseg_ros.messages.cdr import header, new
from semseg_ros.messages.detections import detections
from semseg_ros.messages.geometry_msgs import vector
from semseg_ros.render import furniture
from semseg_ros.render.room import Room

pytest.importorskip("vision_msgs")
from support.rig import ros_rig


def test_it_answers_with_the_table_nearest_to_the_robot(tmp_path):
    view = Room(
        [furniture.table(0.8, 0.9), furniture.table(2.2, -1), furniture.chair(0.6, -1)]
    ).render()
    objects = [found.transformed(view.pose) for found in view.truth().objects()]
    place = new(
        "geometry_msgs/Transform",
        translation=vector("Vector3", (1, -1, 0)),
        rotation=vector("Quaternion", (0, 0, 0, 1)),
    )
    robot = new(
        "geometry_msgs/TransformStamped",
        header=header(1, "map"),
        child_frame_id="base_link",
        transform=place,
    )
    messages = {
        "/tf": new("tf2_msgs/TFMessage", transforms=[robot]),
        "semantic_objects": detections(header(1, "map"), objects, np.eye(3)),
    }
    with ros_rig(tmp_path) as rig:
        rig.run([sys.executable, REPOSITORY / "examples/nearest_table.py"])
        answers = rig.listen("nearest_table", "geometry_msgs/PointStamped")
        rig.until(lambda: answers, lambda: rig.send(messages))
        assert rig.interrupt() == 0
    assert answers[0].header.frame_id == "base_link"
    assert (answers[0].point.x, answers[0].point.y) == pytest.approx((1.2, 0), abs=0.15)
