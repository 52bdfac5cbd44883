"""The map's topic and its services."""

from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType  # type: ignore[attr-defined,unused-ignore]
from rclpy.node import Node
from std_srvs.srv import Trigger

from semseg_ros.common.files import user_path
from semseg_ros.errors import SemsegError
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.map_server import MapServer


def serve_map(node: Node, server: MapServer, publisher: Any, settings: StreamSettings) -> None:
    path = user_path(settings.map_file).absolute()

    def publish() -> None:
        if server.changed and publisher.get_subscription_count():
            publisher.publish(server.pack())

    def reset(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        server.reset()
        response.success, response.message = True, "the map is empty"
        return response

    def save(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.message = f"saved {server.save(path)} voxels to {path}"
            response.success = True
        except SemsegError as error:
            response.message = str(error)
        return response

    group = MutuallyExclusiveCallbackGroup()
    # Simulated time stands still when a bag ends, and the map is wanted then too.
    node.create_timer(
        1 / settings.map_rate, publish, group, Clock(clock_type=ClockType.STEADY_TIME)
    )
    node.create_service(Trigger, f"{topics.MAP}/reset", reset, callback_group=group)
    node.create_service(Trigger, f"{topics.MAP}/save", save, callback_group=group)
