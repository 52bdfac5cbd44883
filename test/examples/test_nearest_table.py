import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support.install import REPOSITORY

from semseg_ros.render import furniture
from semseg_ros.render.room import Room
from semseg_ros.streams import packing
from semseg_ros.streams.messages import header, serialize

rclpy = pytest.importorskip("rclpy")
geometry = pytest.importorskip("geometry_msgs.msg")
tf2 = pytest.importorskip("tf2_msgs.msg")
vision = pytest.importorskip("vision_msgs.msg")


@pytest.fixture
def node(monkeypatch):
    """A node beside the running example."""
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(20 + os.getpid() % 20))
    context = rclpy.Context()
    context.init(args=[])
    with subprocess.Popen([sys.executable, REPOSITORY / "examples/nearest_table.py"]) as example:
        try:
            yield rclpy.create_node("robot", context=context)
            example.send_signal(signal.SIGINT)
            assert example.wait(20) == 0
        finally:
            example.kill()
            context.shutdown()


def test_it_answers_with_the_table_nearest_to_the_robot(node):
    pieces = furniture.table(0.8, 0.9), furniture.table(2.2, -1), furniture.chair(0.6, -1)
    view = Room(pieces).render()
    objects = [found.transformed(view.pose) for found in view.truth().objects()]
    detections = serialize(packing.detections(header(1, "map"), objects, np.eye(3)))
    robot = geometry.TransformStamped(child_frame_id="base_link")
    robot.header.frame_id = "map"
    robot.transform.translation.x, robot.transform.translation.y = 1.0, -1.0

    answers = []
    node.create_subscription(geometry.PointStamped, "nearest_table", answers.append, 1)
    tf = node.create_publisher(tf2.TFMessage, "/tf", 1)
    semantic_objects = node.create_publisher(vision.Detection3DArray, "semantic_objects", 1)
    executor = rclpy.executors.SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    deadline = time.monotonic() + 60
    while not answers and time.monotonic() < deadline:
        tf.publish(tf2.TFMessage(transforms=[robot]))
        semantic_objects.publish(detections)
        executor.spin_once(timeout_sec=0.2)
    executor.shutdown()

    assert answers[0].header.frame_id == "base_link"
    assert (answers[0].point.x, answers[0].point.y) == pytest.approx((1.2, 0), abs=0.15)
