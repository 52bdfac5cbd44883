"""The node: wiring between ROS and a Labeller."""

import time
import traceback
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node

from semseg_ros.errors import SemsegError
from semseg_ros.node.map_services import serve_map
from semseg_ros.node.qos import publishers
from semseg_ros.node.ros_parameters import declare_settings
from semseg_ros.node.subscriptions import Subscriptions, input_topics
from semseg_ros.node.worker import Worker
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import CHANGEABLE, MAX_AT_ONCE, StreamSettings
from semseg_ros.streams.diagnostics import ERROR, Diagnostics
from semseg_ros.streams.inputs import MessagePair
from semseg_ros.streams.outputs import Outputs
from semseg_ros.streams.processor import StreamProcessor, frames_at_once, load_segmenter
from semseg_ros.streams.turns import Turn

MAX_WAIT = 0.02  # seconds that a frame waits for its TF or CameraInfo
IDLE_AFTER = 5.0  # seconds without a listener before the node lets go of the camera
DIAGNOSTICS = "/diagnostics"


class SemsegNode(Node):  # type: ignore[misc,unused-ignore]
    """Call `start`, then `tick` a few times a second while spinning, and `stop` at the end.

    Parameters replace `defaults`, and `fixed` replaces parameters.
    """

    def __init__(
        self, defaults: Mapping[str, Any] | None = None, fixed: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__("semseg", automatically_declare_parameters_from_overrides=True)
        self.settings = settings = declare_settings(self, defaults or {}, fixed or {})
        self._diagnostics = Diagnostics(self._log_problem)
        names = input_topics(self, settings)
        self._processor = StreamProcessor(
            settings, load_segmenter(settings), self._diagnostics, names
        )
        self._processor.warm_up(self._log_compiling)

        self._outputs = publishers(self, topics.outputs(settings))
        self._status_publishers = publishers(self, {DIAGNOSTICS: "diagnostic_msgs/DiagnosticArray"})
        self._inputs = Subscriptions(self, settings, self._receive)
        self._worker = Worker(
            self._work,
            lambda: self.settings.max_rate,
            lambda: frames_at_once(settings, self._processor.segmenter.model, live=True),
            min(settings.threads, MAX_AT_ONCE),
        )
        self._last_needed = self._last_report = time.monotonic()
        if self._processor.map is not None:
            serve_map(self, self._processor.map, self._outputs[topics.MAP], settings)
        self.add_on_set_parameters_callback(self._change)
        self._announce_model()
        pictures = [names[name] for name in topics.PICTURES if name in self._inputs.kinds]
        self.get_logger().info(f"Ready for {' and '.join(pictures)}")

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        self._worker.stop()

    def tick(self) -> None:
        """Follow the ROS graph and report. It runs on the wall clock, between spins."""
        now = time.monotonic()
        if self._is_needed():
            self._last_needed = now
        state = "running" if now - self._last_needed < IDLE_AFTER else "idle: nobody listens"
        state = state if self.settings.enabled else "disabled"
        if state != self._diagnostics.facts.get("state", "running"):
            self.get_logger().info(f"Now {state}")
        self._diagnostics.facts["state"] = state
        self._inputs.update(self._inputs.kinds if state == "running" else [topics.TF_STATIC])
        for name, text in self._inputs.silent().items():
            self._diagnostics.problem(f"{name} silent", text, ERROR)
        if now - self._last_report >= 0.9:
            self._last_report = now
            self._report(state)

    def _listened(self) -> list[str]:
        return [
            topic
            for topic, publisher in self._outputs.items()
            if topic not in topics.LATCHED and publisher.get_subscription_count()
        ]

    def _is_needed(self) -> bool:
        # The first frame is labelled for nobody, so that a wrong set-up shows at once.
        untried = not self._diagnostics.counts["frames labelled"]
        return untried or self._processor.map is not None or bool(self._listened())

    def _receive(self, name: str, content: bytes) -> None:
        for capture in self._processor.inputs.add(name, content):
            if self._worker.offer(capture):
                self._diagnostics.count("frames dropped")

    def _work(self, capture: MessagePair, decoding: Turn, publishing: Turn) -> None:
        try:
            if self.settings.enabled and self._is_needed():
                self._label(capture, decoding, publishing)
        except Exception:  # The robot needs the next frame, whatever was wrong with this one.
            self._diagnostics.count("frames refused")
            self._diagnostics.problem("bug", f"A frame failed: {traceback.format_exc()}", ERROR)

    def _label(self, capture: MessagePair, decoding: Turn, publishing: Turn) -> None:
        deadline = capture.arrival + MAX_WAIT
        while self._processor.inputs.lags(capture) and time.monotonic() < deadline:
            time.sleep(0.002)
        with decoding:
            shot = self._processor.decode(capture)
        if shot and (outputs := self._processor.segment(shot)):
            with publishing:
                self._processor.record(shot, outputs)
                self._publish(capture, outputs)

    def _publish(self, capture: MessagePair, outputs: Outputs) -> None:
        start = time.monotonic()
        for topic in self._listened():
            self._outputs[topic].publish(outputs.pack(topic))
        end = time.monotonic()
        self._diagnostics.time({"publish": end - start, "latency": end - capture.arrival})
        if self._diagnostics.counts["frames labelled"] == 1:
            height, width = outputs.result.labels.shape
            self.get_logger().info(
                f"Labelling {width}x{height} frames in {outputs.frame_id}; "
                f"the ground is {self._diagnostics.facts['ground']}"
            )

    def _change(self, parameters: list[Any]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in CHANGEABLE}
        try:
            settings = StreamSettings.parse({**self.settings.model_dump(), **changes}, "parameters")
            if "model" in changes:
                segmenter = load_segmenter(settings)
                segmenter.warm_up(self._log_compiling)
                self._processor.segmenter = segmenter
                self._announce_model()
        except (SemsegError, OSError) as error:
            self.get_logger().warning(f"Nothing was changed: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)

    def _announce_model(self) -> None:
        self._diagnostics.facts["model"] = self._processor.segmenter.name
        if topics.LABEL_INFO in self._outputs:
            self._outputs[topics.LABEL_INFO].publish(self._processor.label_info())

    def _report(self, state: str) -> None:
        level, problems, values = self._diagnostics.report()
        if not self._status_publishers[DIAGNOSTICS].get_subscription_count():
            return
        status = DiagnosticStatus(
            level=bytes([level]),
            name=self.get_fully_qualified_name().lstrip("/").replace("/", ": "),
            message=" | ".join(problems) or state,
            hardware_id="semseg",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._status_publishers[DIAGNOSTICS].publish(report)

    def _log_compiling(self) -> None:
        self.get_logger().info("Compiling kernels. This takes up to a minute, and only once")

    def _log_problem(self, level: int, text: str) -> None:
        # rclpy ties a severity to each line that logs.
        if level == ERROR:
            self.get_logger().error(text)
        else:
            self.get_logger().warning(text)
