"""Subscriptions that follow their publishers' QoS, and say when they are silent."""

import time
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from semseg_ros.common.resources import config_folder
from semseg_ros.messages.cdr import full_name
from semseg_ros.node.qos import QUIET_SUBSCRIPTION, installed, message_class, qos
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings

SILENCE = 3.0  # seconds without a picture before that is reported; discovery can take as long
LOSS_WINDOW, MIN_SHARE = 100, 0.8  # CameraInfo messages, and the images expected with them

_INFOS = tuple(topics.INFO_OF.values())


class _Qos(NamedTuple):
    reliable: bool
    latched: bool = False


def input_topics(node: Node, settings: StreamSettings) -> dict[str, str]:
    """The real topic of each input, after the namespace, remapping and transport."""
    names = (*topics.CAMERA, topics.TF, topics.TF_STATIC)
    return {name: node.resolve_topic_name(name) + topics.suffix(name, settings) for name in names}


class Subscriptions:
    """Calls `receive(input, bytes)`, one message at a time."""

    def __init__(
        self, node: Node, settings: StreamSettings, receive: Callable[[str, bytes], None]
    ) -> None:
        self.kinds = installed(node, topics.inputs(settings))
        self._topics = input_topics(node, settings)
        self._node, self._receive = node, receive
        self._group = MutuallyExclusiveCallbackGroup()
        self._open: dict[tuple[str, _Qos], Any] = {}
        self._heard: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def update(self, names: Collection[str]) -> None:
        """Subscribe to these inputs only, each with the QoS that its publishers now call for."""
        wanted = {
            (name, choice)
            for name in self.kinds
            if name in names
            for choice in self._matching_qos(name)
        }
        for name, choice in wanted - self._open.keys():
            self._heard.setdefault(name, time.monotonic())
            depth = 5 if name in topics.CAMERA else 100
            self._open[name, choice] = self._node.create_subscription(
                message_class(self.kinds[name]),
                # A name that is not resolved yet, as remapping must not be applied twice.
                self._topics[name] if self.kinds[name] == topics.COMPRESSED_IMAGE else name,
                partial(self._on_message, name),
                qos(depth, reliable=choice.reliable, latched=choice.latched),
                callback_group=self._group,
                event_callbacks=QUIET_SUBSCRIPTION,
                raw=True,
            )
        for key in self._open.keys() - wanted:
            self._node.destroy_subscription(self._open.pop(key))
        for name in self._heard.keys() - names:
            del self._heard[name]

    def silent(self) -> dict[str, str]:
        """What to tell the user about each picture input that has gone quiet."""
        now = time.monotonic()
        quiet = [name for name in topics.PICTURES if now - self._heard.get(name, now) > SILENCE]
        if not quiet:
            return {}
        kinds = {full_name(k) for k in (topics.IMAGE, topics.COMPRESSED_IMAGE, topics.POINT_CLOUD)}
        others = sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if kinds & set(types)
            and "semantic_" not in topic
            and self._node.count_publishers(topic)
        )
        listing = f"Image and cloud topics that exist: {', '.join(others[:30]) or 'none'}"
        return {
            n: f"Nothing arrives on {self._topics[n]}: {self._why(n)}. {listing}" for n in quiet
        }

    def _why(self, name: str) -> str:
        offers = self._node.get_publishers_info_by_topic(self._topics[name])
        if not offers:
            return "it has no publisher; start the driver, or correct the name"
        if all(offer.topic_type != full_name(self.kinds[name]) for offer in offers):
            return f"it carries {offers[0].topic_type}; check `input` and the transport parameters"
        return "its publisher sends nothing, or DDS loses messages so large (see fastdds.xml)"

    def _on_message(self, name: str, content: bytes) -> None:
        self._heard[name] = time.monotonic()
        self._counts[name] += 1
        if self._counts[topics.RGB_INFO] == LOSS_WINDOW:
            self._check_losses()
        self._receive(name, content)

    def _check_losses(self) -> None:
        """CameraInfo is small enough to arrive, so it tells how many images were sent."""
        counts, self._counts = self._counts, Counter()
        fewest = min((topics.RGB, topics.DEPTH), key=counts.__getitem__)
        if 0 < counts[fewest] < MIN_SHARE * LOSS_WINDOW:
            self._node.get_logger().warning(
                f"Only {counts[fewest]} images came on {self._topics[fewest]} for {LOSS_WINDOW} "
                "CameraInfo. If DDS is losing them, start the driver with "
                f"FASTRTPS_DEFAULT_PROFILES_FILE={config_folder() / 'fastdds.xml'}",
                throttle_duration_sec=300,
            )

    def _matching_qos(self, name: str) -> list[_Qos]:
        """Reliable loses fewer large messages, but only best effort hears every publisher."""
        if name == topics.TF_STATIC:
            return [_Qos(reliable=True, latched=True)]
        offers = [
            offer.qos_profile
            for offer in self._node.get_publishers_info_by_topic(self._topics[name])
        ]
        if not offers:
            # A CameraInfo may be sent only once, before we have seen how.
            return (
                [_Qos(reliable=True), _Qos(reliable=False)]
                if name in _INFOS
                else [_Qos(reliable=True)]
            )
        reliable = all(offer.reliability != ReliabilityPolicy.BEST_EFFORT for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        return [_Qos(reliable=reliable, latched=reliable and latched and name in _INFOS)]
