"""The node: wiring between ROS and a StreamProcessor."""

import time
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node

from semseg_ros.node.camera_feed import CameraFeed
from semseg_ros.node.camera_finder import input_topics
from semseg_ros.node.map_services import MapServices
from semseg_ros.node.qos import publishers
from semseg_ros.node.ros_parameters import declare_settings, requested_changes, show_settings
from semseg_ros.node.worker import Worker
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.ignored import ignored_parameters
from semseg_ros.streams.config.parameters import MAX_AT_ONCE, StreamSettings
from semseg_ros.streams.diagnostics import ERROR, Diagnostics
from semseg_ros.streams.inputs import MessagePair
from semseg_ros.streams.model_choice import check_class_names, frames_at_once, load_segmenter
from semseg_ros.streams.ordered_pool import Step
from semseg_ros.streams.processor import Labelled, StampedFrame, StreamProcessor

MAX_WAIT = 0.02  # s that a frame waits for its TF or CameraInfo
IDLE_AFTER = 5.0  # s without a listener before the node lets go of the camera
REPORT_PERIOD = 0.9  # s; just under two ticks
DIAGNOSTICS = "/diagnostics"


class SemsegNode(Node):  # type: ignore[misc,unused-ignore]
    """Call `start`, then `tick` a few times a second while spinning, and `stop` at the end.

    A bag that is replayed has parameters that it suggests, and some that it has `fixed`.
    """

    def __init__(
        self, suggested: Mapping[str, Any] | None = None, fixed: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__("semseg", automatically_declare_parameters_from_overrides=True)
        self.settings = settings = declare_settings(self, suggested or {}, fixed or {})
        self._diagnostics = Diagnostics(self._log_problem)
        names = input_topics(self, settings)
        self._processor = StreamProcessor(
            settings, load_segmenter(settings), self._diagnostics, names
        )
        self._report_ignored()
        self._map = None
        if settings.map_frame:
            self._map = MapServices(self, settings, self._processor.segmenter, self._diagnostics)
        try:
            self._processor.warm_up(self._log_info)
            if self._map is not None:
                self._map.offer(self._processor.inputs.transforms)
        except BaseException:
            self._close_map()
            raise

        self._output_publishers = publishers(self, topics.frame_outputs(settings))
        status_kind = {DIAGNOSTICS: "diagnostic_msgs/DiagnosticArray"}
        self._status_publisher = publishers(self, status_kind)[DIAGNOSTICS]
        self.feed = CameraFeed(
            self,
            self._processor.inputs,
            self._diagnostics,
            receive=self._receive,
            adopt=self._adopt,
        )
        self._newest_pair: MessagePair | None = None
        self._worker: Worker[MessagePair] = Worker(
            [
                Step(self._decode, in_order=True),
                *self._processor.steps,
                Step(self._publish, in_order=True),
            ],
            max_rate=lambda: self.settings.max_rate,
            at_once=lambda: frames_at_once(settings, self._processor.segmenter.model, live=True),
            threads=min(settings.threads, MAX_AT_ONCE),
            on_error=self._report_bug,
        )
        self._last_needed = self._last_report = time.monotonic()
        self.add_on_set_parameters_callback(self._change_parameters)
        self._announce_model()
        self._log_info(f"Ready for {self.feed.describe()}")

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        self._worker.stop()
        self._close_map()

    def _close_map(self) -> None:
        if self._map is not None:
            self._map.close()

    def tick(self) -> None:
        """Follow the ROS graph and report. It runs on the wall clock, between spins."""
        now = time.monotonic()
        if self._is_needed():
            self._last_needed = now
        state = self._state(now)
        if state != self._diagnostics.facts.get("state", "running"):
            self._log_info(f"Now {state}")
        self._diagnostics.facts["state"] = state
        self.feed.tick(running=state == "running")
        if self._map is not None:
            self._map.tick()
        if now - self._last_report >= REPORT_PERIOD:
            self._last_report = now
            self._report(state)

    # The path of a frame: `_receive`, the worker, `_decode`, the processor's steps, `_publish`.

    def _receive(self, name: str, content: bytes) -> None:
        for pair in self._processor.inputs.add(name, content):
            self._newest_pair = pair
            replaced_one = self._worker.offer(pair)
            if replaced_one:
                self._diagnostics.count("frames dropped")

    def _decode(self, pair: MessagePair) -> StampedFrame | None:
        if not (self.settings.enabled and self._is_needed()):
            return None
        while self.feed.is_starting(pair):
            if pair is not self._newest_pair:
                return None
            time.sleep(MAX_WAIT)
        deadline = pair.arrival + MAX_WAIT
        while self._processor.inputs.lags(pair) and time.monotonic() < deadline:
            time.sleep(0.002)
        return self._processor.decode(pair)

    def _publish(self, labelled: Labelled) -> None:
        outputs = self._processor.record(labelled)
        start = time.monotonic()
        for topic in self._listened_topics():
            if outputs.has(topic):
                self._output_publishers[topic].publish(outputs.pack(topic))
        end = time.monotonic()
        if self._map is not None and (update := self._processor.map_update(labelled)):
            self._map.add(update)
        self._diagnostics.time({"publish": end - start, "latency": end - labelled.stamped.arrival})
        if self._diagnostics.counts["frames labelled"] == 1:
            height, width = outputs.result.labels.shape
            self._log_info(
                f"Labelling {width}x{height} frames in {outputs.frame_id}; "
                f"the ground is {self._diagnostics.facts['ground']}"
            )

    def _listened_topics(self) -> list[str]:
        return [
            topic
            for topic, publisher in self._output_publishers.items()
            if topic not in topics.LATCHED and publisher.get_subscription_count()
        ]

    def _is_needed(self) -> bool:
        # The first frame is labelled for nobody, so that a wrong set-up shows at once.
        untried = not self._diagnostics.counts["frames labelled"]
        return untried or self._map is not None or bool(self._listened_topics())

    def _state(self, now: float) -> str:
        if not self.settings.enabled:
            return "disabled"
        return "running" if now - self._last_needed < IDLE_AFTER else "idle: nobody listens"

    def _change_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            changes = requested_changes(parameters, self.settings)
            settings = StreamSettings.parse({**self.settings.model_dump(), **changes}, "parameters")
            if "model" not in changes:
                check_class_names(settings, self._processor.segmenter.classes)
            else:
                segmenter = load_segmenter(settings)
                segmenter.warm_up(self._log_info)
                self._processor.segmenter = segmenter
                self._announce_model()
                self._log_info(f"Now labelling with {segmenter.name}")
        except Exception as error:  # No model file, however it is damaged, may end the node.
            self.get_logger().warning(f"Nothing was changed: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = self._processor.settings = settings
        if "model" in changes:
            self._report_ignored()
        return SetParametersResult(successful=True)

    def _adopt(self, parameters: dict[str, Any]) -> StreamSettings:
        """Take on the parameters that a camera which was found needs."""
        self.settings = StreamSettings.parse(self.settings.model_dump() | parameters, "the preset")
        show_settings(self, self.settings, parameters)
        return self.settings

    def _report_ignored(self) -> None:
        for text in ignored_parameters(self.settings, self._processor.segmenter.model, live=True):
            self.get_logger().warning(text)

    def _announce_model(self) -> None:
        self._diagnostics.facts["model"] = self._processor.segmenter.name
        if topics.LABEL_INFO in self._output_publishers:
            self._output_publishers[topics.LABEL_INFO].publish(self._processor.label_info())

    def _report(self, state: str) -> None:
        level, problems, values = self._diagnostics.report()
        if not self._status_publisher.get_subscription_count():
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
        self._status_publisher.publish(report)

    def _report_bug(self, traceback: str) -> None:
        self._diagnostics.count("frames refused")
        self._diagnostics.problem("bug", f"A frame failed: {traceback}", ERROR)

    def _log_info(self, text: str) -> None:
        self.get_logger().info(text)

    def _log_problem(self, level: int, text: str) -> None:
        # rclpy ties a severity to each line that logs.
        if level == ERROR:
            self.get_logger().error(text)
        else:
            self.get_logger().warning(text)
