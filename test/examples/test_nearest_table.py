import math
import sys

import numpy as np
import pytest
from support.goals import distance_to
from support.install import REPOSITORY
from support.messages import OPTICAL, shift, transform

from semseg_ros.io.labelled_points import labelled_points
from semseg_ros.messages.cdr import header
from semseg_ros.messages.detections import detections
from semseg_ros.messages.point_clouds import point_cloud
from semseg_ros.render import furniture
from semseg_ros.render.room import Room, camera_pose

pytest.importorskip("vision_msgs")
from support.rig import ros_rig


def test_it_answers_with_a_free_place_that_faces_the_table_nearest_to_the_robot(tmp_path):
    room = Room([furniture.table(1, 1.1), furniture.table(1.4, -1), furniture.chair(0.4, -1.4)])
    view, robot = room.render(camera_pose(pitch=0.35), (160, 120)), np.array([0.5, -2])
    result, head = view.truth(), header(1, OPTICAL)
    cloud = labelled_points(result.points, view.frame.rgb, result.labels, result.confidence)
    messages = {
        "/tf": transform("base_link", OPTICAL, shift(*-robot) @ view.pose),
        "semantic_objects": detections(head, result.objects(), np.eye(3)),
        "semantic_cloud": point_cloud(head, cloud),
    }
    with ros_rig(tmp_path) as rig:
        rig.run([sys.executable, REPOSITORY / "examples/nearest_table.py"])
        places = rig.listen("nearest_table", "geometry_msgs/PointStamped")
        goals = rig.listen("nearest_table/goal", "geometry_msgs/PoseStamped")
        rig.until(lambda: places and goals, lambda: rig.send(messages))
        assert rig.interrupt() == 0
    assert places[0].header.frame_id == goals[0].header.frame_id == "base_link"
    place, turn = np.add(robot, (places[0].point.x, places[0].point.y)), goals[0].pose.orientation
    assert min(distance_to(piece, place) for piece in room.furniture) > 0.3
    assert distance_to(room.furniture[1], place) < 1
    bearing = math.atan2(-1 - place[1], 1.4 - place[0])
    assert math.cos(2 * math.atan2(turn.z, turn.w) - bearing) > 0.95
