"""Message classes, QoS and publishers."""

from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from semseg_ros.streams.config import topics

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import (  # type: ignore[no-redef,unused-ignore]
        PublisherEventCallbacks,
        SubscriptionEventCallbacks,
    )

# The default callbacks only warn of QoS that does not match, and each slows every spin.
QUIET_SUBSCRIPTION = SubscriptionEventCallbacks(use_default_callbacks=False)
_QUIET_PUBLISHER = PublisherEventCallbacks(use_default_callbacks=False)


def message_class(kind: str) -> Any:
    """rclpy's class for a name such as `sensor_msgs/Image`."""
    package, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def installed(node: Node, kinds: Mapping[str, str]) -> dict[str, str]:
    """The topics whose message packages can be imported. The others are logged."""
    missing: dict[str, list[str]] = {}
    for topic, kind in kinds.items():
        try:
            message_class(kind)
        except ImportError:
            missing.setdefault(kind.split("/")[0], []).append(topic)
    for package, names in missing.items():
        node.get_logger().info(f"{package} is not installed, which turns off {', '.join(names)}")
    return {topic: kind for topic, kind in kinds.items() if kind.split("/")[0] not in missing}


def qos(depth: int, *, reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def is_reliable(offers: Iterable[Any]) -> bool:
    """Reliable loses fewer large messages, but only best effort hears every publisher."""
    return all(offer.qos_profile.reliability != ReliabilityPolicy.BEST_EFFORT for offer in offers)


def publishers(
    node: Node, kinds: Mapping[str, str], depth: int = 1, latched: Collection[str] = topics.LATCHED
) -> dict[str, Any]:
    """A reliable publisher for each topic whose messages are installed."""
    return {
        topic: node.create_publisher(
            message_class(kind),
            topic,
            qos(depth, latched=topic in latched),
            event_callbacks=_QUIET_PUBLISHER,
        )
        for topic, kind in installed(node, kinds).items()
    }
