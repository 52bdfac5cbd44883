"""Where is the nearest table? Logs the answer, and publishes a free place that faces it.

python examples/nearest_table.py --ros-args -p robot_frame:=base_link

The place is a PointStamped on `nearest_table`, and a PoseStamped on `nearest_table/goal`.
"""

import contextlib

import numpy as np
import rclpy
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from semseg_ros import SemsegError
from semseg_ros.geometry.transforms import pose_matrix
from semseg_ros.scene.objects.scene_object import SceneObject
from semseg_ros.scene.search import find_goal
from semseg_ros.streams.tf_buffer import TransformBuffer


class NearestTable(Node):
    def __init__(self):
        super().__init__("nearest_table")
        self.robot_frame = self.declare_parameter("robot_frame", "base_link").value
        self.robot_radius = self.declare_parameter("robot_radius", 0.3).value
        self.poses, self.objects, self.clouds = TransformBuffer(), None, {}
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(TFMessage, "/tf", self.on_tf, 100)
        self.create_subscription(TFMessage, "/tf_static", lambda m: self.on_tf(m, True), latched)
        self.create_subscription(Detection3DArray, "semantic_objects", self.on_objects, 1)
        for topic in ("semantic_map", "semantic_cloud"):
            self.create_subscription(PointCloud2, topic, self.on_cloud, 1)
        self.places = self.create_publisher(PointStamped, "nearest_table", 1)
        self.goals = self.create_publisher(PoseStamped, "nearest_table/goal", 1)
        self.create_timer(1, self.answer)

    def on_tf(self, message, static=False):
        try:
            self.poses.add(message, static=static)
        except SemsegError as error:
            self.say(str(error))

    def on_objects(self, message):
        self.objects = message

    def on_cloud(self, message):
        self.clouds[message.header.frame_id] = message

    def answer(self):
        # The objects share their frame with the map if there is one, and else with the camera.
        cloud = self.objects and self.clouds.get(self.objects.header.frame_id)
        if not cloud:
            self.say("I am waiting for objects and a cloud.")
            return
        try:
            to_robot = self.poses.lookup(self.robot_frame, cloud.header.frame_id, 0)
            objects = [object_of(each).transformed(to_robot) for each in self.objects.detections]
            points = points_of(cloud) @ to_robot[:3, :3].T + to_robot[:3, 3]
            goal = find_goal("table", objects, points, robot_radius=self.robot_radius)
        except SemsegError as error:
            self.say(str(error))
            return
        message = PoseStamped()
        message.header.stamp, message.header.frame_id = self.objects.header.stamp, self.robot_frame
        place, turn = message.pose.position, message.pose.orientation
        place.x, place.y, place.z = goal.position.tolist()
        turn.x, turn.y, turn.z, turn.w = goal.quaternion.tolist()
        self.goals.publish(message)
        self.places.publish(PointStamped(header=message.header, point=place))
        self.say(f"In {self.robot_frame}, {goal}.")

    def say(self, text):
        self.get_logger().info(text, throttle_duration_sec=2)


def points_of(cloud):
    """x, y and z are the first of a point's four-byte fields."""
    return np.frombuffer(cloud.data, "<f4").reshape(-1, cloud.point_step // 4)[:, :3]


def object_of(detection):
    hypothesis, size = detection.results[0].hypothesis, detection.bbox.size
    p, q = detection.bbox.center.position, detection.bbox.center.orientation
    pose = pose_matrix((p.x, p.y, p.z, q.x, q.y, q.z, q.w))
    return SceneObject(
        id=int(detection.id),
        name=hypothesis.class_id,
        label=0,
        score=hypothesis.score,
        center=pose[:3, 3],
        size=np.array([size.x, size.y, size.z]),
        rotation=pose[:3, :3],
        support=None,
        support_id=None,
        top=None,
    )


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(NearestTable())
