"""Keeping the node's inputs connected to the camera and to its TF."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from semseg_ros.node.camera_finder import CameraFinder, input_topics, own_tf_topics
from semseg_ros.node.subscriptions import Subscriptions
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import ERROR, Diagnostics
from semseg_ros.streams.inputs import Inputs, MessagePair

START_UP_TIME = 2.0  # s from the first images, in which their CameraInfo and TF may yet connect


class CameraFeed:
    """`adopt(parameters)` is told what a camera that was found needs, and returns the settings."""

    def __init__(
        self,
        node: Node,
        inputs: Inputs,
        diagnostics: Diagnostics,
        *,
        receive: Callable[[str, bytes], None],
        adopt: Callable[[dict[str, Any]], StreamSettings],
    ) -> None:
        settings = inputs.settings
        self.subscriptions = Subscriptions(node, settings, input_topics(node, settings), receive)
        self.reports_silence = True
        self._node, self._inputs, self._diagnostics = node, inputs, diagnostics
        self._adopt = adopt
        self._finder = CameraFinder(node, settings)

    def describe(self) -> str:
        subscriptions = self.subscriptions
        pictures = [subscriptions.names[n] for n in topics.PICTURES if n in subscriptions.kinds]
        others = ", or for a camera on other topics" if self._finder.is_searching else ""
        return " and ".join(pictures) + others

    def tick(self, *, running: bool) -> None:
        """A node that is not running keeps only static TF, which is sent once."""
        if running and self._finder.is_searching:
            self._look_for_camera()
        self._follow_tf()
        self.subscriptions.update(self.subscriptions.kinds if running else [topics.TF_STATIC])
        if not self.reports_silence or self._finder.is_busy:
            return
        silent = self.subscriptions.silent()
        if silent and self._finder.problem:
            self._diagnostics.problem(
                "search", f"No camera is in use: {self._finder.problem}", ERROR
            )
        for name, text in silent.items():
            self._diagnostics.problem(f"{name} silent", text, ERROR)

    def is_starting(self, pair: MessagePair) -> bool:
        """Whether a first pair lacks something that is published, but not connected yet."""
        if not 0 < self.subscriptions.streaming_time() < START_UP_TIME:
            return False
        inputs, published = self._inputs, self.subscriptions.published
        expected = {topics.RGB_INFO, *published} & self.subscriptions.kinds.keys()
        if any(info in expected - inputs.calibrations.keys() for info in topics.INFO_OF.values()):
            return True
        expects_tf = inputs.settings.map_frame or published & {topics.TF, topics.TF_STATIC}
        return bool(expects_tf) and not inputs.has_transforms(pair)

    def _look_for_camera(self) -> None:
        camera = self._finder.look()
        if camera is None:
            return
        settings = self._adopt(camera.parameters)
        self.subscriptions.use_camera(settings, camera.names)
        self._inputs.use_camera(settings, camera.names)
        preset = f", as the preset {settings.camera} has it" if settings.camera else ""
        self._node.get_logger().info(f"Found a camera on {self.describe()}{preset}")

    def _follow_tf(self) -> None:
        names = self.subscriptions.names
        own = own_tf_topics(self._node, self._inputs.settings, names)
        # It never goes back to /tf, which may be another robot's.
        if own and own[topics.TF] != names[topics.TF]:
            names.update(own)
            self._inputs.forget_transforms()
            self._node.get_logger().info(f"Reading TF from {' and '.join(own.values())}")
