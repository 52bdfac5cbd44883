"""Where is the nearest table? Logs the answer and publishes it on `nearest_table`.

python examples/nearest_table.py --ros-args -p robot_frame:=base_link
"""

import contextlib
import math

import rclpy
from geometry_msgs.msg import Point, PointStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from semseg_ros import SemsegError
from semseg_ros.streams.tf_buffer import TransformBuffer


class NearestTable(Node):
    def __init__(self):
        super().__init__("nearest_table")
        self.robot_frame = self.declare_parameter("robot_frame", "base_link").value
        self.poses = TransformBuffer()
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(TFMessage, "/tf", self.on_tf, 100)
        self.create_subscription(TFMessage, "/tf_static", lambda m: self.on_tf(m, True), latched)
        self.create_subscription(Detection3DArray, "semantic_objects", self.on_objects, 1)
        self.answers = self.create_publisher(PointStamped, "nearest_table", 1)

    def on_tf(self, message, static=False):
        try:
            self.poses.add(message, static=static)
        except SemsegError as error:
            self.say(str(error))

    def on_objects(self, message):
        tables = [d for d in message.detections if d.results[0].hypothesis.class_id == "table"]
        if not tables:
            self.say("I know of no table.")
            return
        try:
            to_robot = self.poses.lookup(self.robot_frame, message.header.frame_id, 0)
        except SemsegError as error:
            self.say(f"{error}: set robot_frame")
            return
        centers = [table.bbox.center.position for table in tables]
        places = [to_robot[:3] @ (center.x, center.y, center.z, 1) for center in centers]
        x, y, z = min(places, key=lambda place: math.hypot(*place)).tolist()
        answer = PointStamped(point=Point(x=x, y=y, z=z))
        answer.header.stamp, answer.header.frame_id = message.header.stamp, self.robot_frame
        self.answers.publish(answer)
        self.say(f"The nearest table is at x {x:.1f} m, y {y:.1f} m in {self.robot_frame}.")

    def say(self, text):
        self.get_logger().info(text, throttle_duration_sec=2)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(NearestTable())
