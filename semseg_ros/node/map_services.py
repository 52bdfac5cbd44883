"""The map as the node offers it: its services, its search, and the process behind them."""

import sys
import time
from functools import partial

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from semseg_ros.common.array_types import Float64Array
from semseg_ros.errors import SemsegError, StreamError
from semseg_ros.messages.cdr import header, new, serialize
from semseg_ros.messages.geometry_msgs import pose
from semseg_ros.node.map_link import MapLink, Setup
from semseg_ros.node.qos import QUIET_SUBSCRIPTION, installed, publishers, qos
from semseg_ros.segmenter import Segmenter
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import ERROR, Diagnostics
from semseg_ros.streams.map_server import MapUpdate
from semseg_ros.streams.tf_buffer import TransformBuffer

_RESTART_PAUSE = 10.0  # s at least between two starts of the map's process.


class MapServices:
    """The map loads in the background from the start. `offer` waits for that."""

    def __init__(
        self, node: Node, settings: StreamSettings, segmenter: Segmenter, diagnostics: Diagnostics
    ) -> None:
        self._node = node
        self._settings = settings
        self._diagnostics = diagnostics
        kinds = topics.outputs(settings)
        published = installed(node, {topic: kinds[topic] for topic in topics.OF_MAP})
        self._setup = Setup(
            settings=settings,
            classes=segmenter.classes,
            colors=segmenter.colors,
            resume=settings.map_resume,
            node_name=node.get_name(),
            namespace=node.get_namespace(),
            topics={topic: node.resolve_topic_name(topic) for topic in published},
            arguments=sys.argv,
        )
        self._start(self._setup)

    def offer(self, transforms: TransformBuffer) -> None:
        self._link.wait_until_ready()
        node, group = self._node, MutuallyExclusiveCallbackGroup()
        for method in ("reset", "save"):
            callback = partial(self._trigger, method)
            node.create_service(Trigger, f"{topics.MAP}/{method}", callback, callback_group=group)
        # Neither is latched: a planner that starts later must not drive to an old goal.
        kinds = {topics.GOAL: "geometry_msgs/PoseStamped", topics.ANSWER: "std_msgs/String"}
        self._publishers = publishers(node, kinds, depth=10)
        node.create_subscription(
            String,
            topics.FIND,
            partial(self._find, transforms),
            qos(10),
            callback_group=group,
            event_callbacks=QUIET_SUBSCRIPTION,
        )

    def add(self, update: MapUpdate) -> None:
        self._link.add(update)

    def tick(self) -> None:
        """Start the process again if it has died. It goes on from the last save."""
        if not self._link.has_ended:
            return
        text = "the map's process has ended, and starts again from the last save"
        self._diagnostics.problem("map process", text, ERROR)
        if time.monotonic() - self._started > _RESTART_PAUSE:
            self._link.close()
            # The file that it saves to is newer than the one that it began with.
            has_saves = bool(self._settings.map_file)
            settings = self._settings.model_copy(update={"load_map": ""} if has_saves else {})
            self._start(self._setup._replace(settings=settings, resume=True))

    def close(self) -> None:
        self._link.close()

    def _start(self, setup: Setup) -> None:
        self._started = time.monotonic()
        self._link = MapLink(setup, self._diagnostics, self._say)

    def _say(self, text: str) -> None:
        self._node.get_logger().info(text)

    def _trigger(
        self, method: str, _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        try:
            response.message, response.success = self._link.ask(method), True
        except SemsegError as error:
            response.message = str(error)
        return response

    def _find(self, transforms: TransformBuffer, request: String) -> None:
        try:
            goal = self._link.ask("find", request.data, self._robot_position(transforms))
        except SemsegError as error:
            answer = f"no goal: {error}"
            self._node.get_logger().warning(answer)
        else:
            head = header(self._node.get_clock().now().nanoseconds, self._settings.map_frame)
            place = pose(goal.position, goal.quaternion)
            message = new("geometry_msgs/PoseStamped", header=head, pose=place)
            self._publishers[topics.GOAL].publish(serialize(message))
            answer = f"found: {goal}"
            self._say(answer)
        self._publishers[topics.ANSWER].publish(String(data=answer))

    def _robot_position(self, transforms: TransformBuffer) -> Float64Array | None:
        for base in filter(None, (self._settings.base_frame, "base_link")):
            try:
                return transforms.lookup(self._settings.map_frame, base, 0)[:3, 3]
            except StreamError:
                continue
        return None
