"""Subscriptions that follow their publishers' QoS, and say when they are silent."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from semseg_ros.messages.cdr import full_name
from semseg_ros.node.large_messages import remedy
from semseg_ros.node.qos import QUIET_SUBSCRIPTION, installed, is_reliable, message_class, qos
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings

SILENCE = 3.0  # seconds without a picture before that is reported; discovery can take as long
LOSS_WINDOW, MIN_SHARE = 100, 0.8  # CameraInfo messages, and the images expected with them

_INFOS = tuple(topics.INFO_OF.values())
_IMAGE_OF = {info: image for image, info in topics.INFO_OF.items()}


class _Key(NamedTuple):
    name: str
    topic: str
    reliable: bool
    latched: bool = False


class Subscriptions:
    """Calls `receive(input, bytes)`, one message at a time. `names` holds each input's topic."""

    def __init__(
        self,
        node: Node,
        settings: StreamSettings,
        names: Mapping[str, str],
        receive: Callable[[str, bytes], None],
    ) -> None:
        self.names = dict(names)
        self.kinds = installed(node, topics.inputs(settings))
        self.published: set[str] = set()  # the inputs that had a publisher at the last update
        self.reports_losses = True
        self._node, self._receive = node, receive
        self._group = MutuallyExclusiveCallbackGroup()
        self._open: dict[_Key, Any] = {}
        self._since: dict[str, float] = {}  # when each input was subscribed to
        self._first_heard: dict[str, float] = {}
        self._last_heard: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def use_camera(self, settings: StreamSettings, names: Mapping[str, str]) -> None:
        """From the next `update` on."""
        transforms = {n: kind for n, kind in self.kinds.items() if n not in topics.CAMERA}
        camera = {n: kind for n, kind in topics.inputs(settings).items() if n in topics.CAMERA}
        self.update(transforms)
        self.kinds = camera | transforms
        self.names |= {name: names[name] for name in topics.CAMERA}

    def update(self, names: Collection[str]) -> None:
        """Subscribe to these inputs only, each with the QoS that its publishers now call for."""
        offers = {
            name: self._node.get_publishers_info_by_topic(self.names[name])
            for name in self.kinds
            if name in names
        }
        self.published = {name for name in offers if offers[name]}
        wanted = {key for name in offers for key in self._keys(name, offers[name])}
        if wanted != self._open.keys():
            self._counts = Counter()
        for key in wanted - self._open.keys():
            self._since.setdefault(key.name, time.monotonic())
            self._open[key] = self._subscribe(key)
        for key in self._open.keys() - wanted:
            self._node.destroy_subscription(self._open.pop(key))
        for times in (self._since, self._first_heard, self._last_heard):
            for name in times.keys() - names:
                del times[name]

    def streaming_time(self) -> float:
        """The seconds since every picture input was first heard; 0 until then."""
        pictures = [name for name in topics.PICTURES if name in self.kinds]
        start = max(self._first_heard.get(name, math.inf) for name in pictures)
        return max(time.monotonic() - start, 0)

    def silent(self) -> dict[str, str]:
        """What to tell the user about each picture input that has gone quiet."""
        now = time.monotonic()
        last = self._since | self._last_heard
        quiet = [name for name in topics.PICTURES if now - last.get(name, now) > SILENCE]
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
        return {n: f"Nothing arrives on {self.names[n]}: {self._why(n)}. {listing}" for n in quiet}

    def _subscribe(self, key: _Key) -> Any:
        is_own_name = key.topic == self._node.resolve_topic_name(key.name)
        return self._node.create_subscription(
            message_class(self.kinds[key.name]),
            key.name if is_own_name else key.topic,  # Remapping must not be applied twice.
            partial(self._on_message, key),
            qos(
                5 if key.name in topics.CAMERA else 100, reliable=key.reliable, latched=key.latched
            ),
            callback_group=self._group,
            event_callbacks=QUIET_SUBSCRIPTION,
            raw=True,
        )

    def _why(self, name: str) -> str:
        offers = self._node.get_publishers_info_by_topic(self.names[name])
        if not offers:
            return "it has no publisher; start the driver, or correct the name"
        if all(offer.topic_type != full_name(self.kinds[name]) for offer in offers):
            return f"it carries {offers[0].topic_type}; check `input` and the transport parameters"
        # CameraInfo is small enough to arrive, so it shows whether the camera is running.
        info_age = time.monotonic() - self._last_heard.get(topics.RGB_INFO, -math.inf)
        if info_age < SILENCE or (name == topics.POINTS and name not in self._last_heard):
            return f"its publisher sends nothing, or messages so large are lost; if so, {_remedy()}"
        return "its publisher has stopped" if name in self._last_heard else "its publisher is idle"

    def _on_message(self, key: _Key, content: bytes) -> None:
        name, now = key.name, time.monotonic()
        if key.topic != self.names[name]:
            return  # It was taken just before another topic was chosen.
        self._first_heard.setdefault(name, now)
        self._last_heard[name] = now
        if self.streaming_time():  # Discovery connects the topics one by one.
            self._counts[name] += 1
        if name in _INFOS and self._counts[name] == LOSS_WINDOW:
            self._check_losses(name, _IMAGE_OF[name])
        self._receive(name, content)

    def _check_losses(self, info: str, image: str) -> None:
        """Each image's own CameraInfo tells how many were sent, as the two rates may differ."""
        arrived = self._counts[image]
        self._counts[info] = self._counts[image] = 0
        if self.reports_losses and 0 < arrived < MIN_SHARE * LOSS_WINDOW:
            self._node.get_logger().warning(
                f"Only {arrived} images came on {self.names[image]} for {LOSS_WINDOW} "
                f"CameraInfo. If they are lost on the way, {_remedy()}",
                throttle_duration_sec=300,
            )

    def _keys(self, name: str, offers: list[Any]) -> list[_Key]:
        key = partial(_Key, name, self.names[name])
        if name == topics.TF_STATIC:
            return [key(reliable=True, latched=True)]
        if not offers:
            # A CameraInfo may be sent only once, before we have seen how.
            return [key(reliable=True), *([key(reliable=False)] if name in _INFOS else [])]
        reliable = is_reliable(offers)
        latched = all(o.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
        return [key(reliable=reliable, latched=reliable and latched and name in _INFOS)]


def _remedy() -> str:
    return remedy(get_rmw_implementation_identifier())
