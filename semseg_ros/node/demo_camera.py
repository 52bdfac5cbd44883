"""A camera and a listener around the real node, which runs as a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.errors import StreamError
from semseg_ros.frame import MILLIMETERS_PER_METER, Frame
from semseg_ros.io.labelled_points import LABELLED_POINT
from semseg_ros.messages.camera_info import camera_info
from semseg_ros.messages.cdr import SECOND, deserialize, header, serialize, stamp_of
from semseg_ros.messages.images import image
from semseg_ros.node.large_messages import profile_environment
from semseg_ros.node.qos import message_class
from semseg_ros.streams.config import topics

CAMERA_RATE = 30
_PERIOD = SECOND // CAMERA_RATE
_TIMEOUT = 300  # s; the first start compiles kernels
_NETWORK_VARIABLES = (
    *("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY"),
    *("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"),
)
_INPUTS = {topics.RGB_INFO: CameraInfo, topics.RGB: Image, topics.DEPTH: Image}
_OUTPUTS = {
    topics.CLOUD: topics.POINT_CLOUD,
    topics.OBSTACLES: topics.POINT_CLOUD,
    topics.OVERLAY: topics.IMAGE,
}


@dataclass
class Received:
    """What the node published, by frame number."""

    began: float = 0.0
    ended: float = 0.0
    labels: dict[int, UInt8Array] = field(default_factory=dict)
    overlays: dict[int, UInt8Array] = field(default_factory=dict)
    obstacles: dict[int, Float32Array] = field(default_factory=dict)  # Nx3, in the optical frame

    def complete_frames(self) -> list[int]:
        return sorted(self.labels.keys() & self.overlays.keys() & self.obstacles.keys())

    def rate(self) -> float:
        return len(self.labels) / (self.ended - self.began)


def label_over_dds(frames: Sequence[Frame], parameters: dict[str, str | float]) -> Received:
    """Publish `frames` at camera rate. The traffic stays on this computer, away from any robot."""
    for name in _NETWORK_VARIABLES:
        os.environ.pop(name, None)
    os.environ.update(
        profile_environment(),  # Without it, a third of the images are lost.
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        ROS_DOMAIN_ID=str(60 + os.getpid() % 40),
    )
    if os.environ.get("ROS_DISTRO") == "humble":  # Later releases warn of this variable.
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    namespace = f"/semseg_demo_{os.getpid()}"
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with _node_process(namespace, parameters) as process:
            return _Camera(namespace, process).play(frames)
    finally:
        rclpy.shutdown()


@contextmanager
def _node_process(namespace: str, parameters: dict[str, str | float]) -> Iterator[Any]:
    command = [sys.executable, "-m", "semseg_ros.node", "--ros-args"]
    command += ["-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


class _Camera:
    def __init__(self, namespace: str, process: Any) -> None:
        self._process, self._received = process, Received()
        self._origin = 0  # the stamp of frame 0; until it is set, frames only test the connection
        self._answered: set[str] = set()
        node = rclpy.create_node("camera", namespace=namespace)
        self._publishers = [node.create_publisher(kind, name, 5) for name, kind in _INPUTS.items()]
        for topic, kind in _OUTPUTS.items():
            callback = partial(self._on_output, topic)
            node.create_subscription(message_class(kind), topic, callback, 5, raw=True)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def play(self, frames: Sequence[Frame]) -> Received:
        received = self._received
        # Images that overtake their CameraInfo during discovery would make the node complain.
        self._repeat(
            lambda: None, lambda: all(p.get_subscription_count() for p in self._publishers)
        )
        self._repeat(
            lambda: self._send(frames[0], time.time_ns()), lambda: self._answered == set(_OUTPUTS)
        )
        self._origin, received.began = time.time_ns(), time.monotonic()
        for index, frame in enumerate(frames):
            self._send(frame, self._origin + index * _PERIOD)
            self._listen(received.began + (index + 1) / CAMERA_RATE)
        self._repeat(lambda: None, lambda: bool(received.complete_frames()))
        self._listen(time.monotonic() + 1)
        return received

    def _repeat(self, action: Callable[[], None], until: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not until():
            if time.monotonic() > deadline:
                raise StreamError(f"the node was silent for {_TIMEOUT} s: see its log above")
            action()
            self._listen(time.monotonic() + 0.5)

    def _listen(self, until: float) -> None:
        if (code := self._process.poll()) is not None:
            raise StreamError(f"the node stopped with exit code {code}: see its log above")
        while (left := until - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def _send(self, frame: Frame, stamp: int) -> None:
        head, (height, width) = header(stamp, "camera_optical_frame"), frame.depth.shape
        messages = (
            camera_info(head, frame.camera, width, height),
            image(head, frame.rgb, "rgb8"),
            image(head, np.rint(frame.depth * MILLIMETERS_PER_METER).astype(np.uint16), "16UC1"),
        )
        for publisher, message in zip(self._publishers, messages, strict=True):
            publisher.publish(serialize(message))

    def _on_output(self, topic: str, content: bytes) -> None:
        message, received = deserialize(content, _OUTPUTS[topic]), self._received
        self._answered.add(topic)
        if not 0 < self._origin <= stamp_of(message):
            return
        number = (stamp_of(message) - self._origin) // _PERIOD
        if topic == topics.OVERLAY:
            received.overlays[number] = message.data.reshape(message.height, message.width, 3)
            return
        points = np.frombuffer(message.data, LABELLED_POINT)
        if topic == topics.OBSTACLES:
            received.obstacles[number] = np.column_stack([points[axis] for axis in "xyz"])
        else:
            received.labels[number] = points["label"].astype(np.uint8)
            received.ended = time.monotonic()
