"""Finding the camera and its TF in the ROS graph."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from semseg_ros.errors import SemsegError
from semseg_ros.messages.cdr import Message, deserialize, full_name
from semseg_ros.node.qos import QUIET_SUBSCRIPTION, is_reliable, message_class, qos
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.config.presets import matching_preset, read_preset, read_presets
from semseg_ros.streams.config.topic_options import split_transport, with_infos
from semseg_ros.streams.topic_discovery import find_topics, is_inside, tf_namespace

SETTLING_TIME = 1.0  # s with no new topic, so that a driver has made all of its own
SAMPLING_TIME = 3.0  # s that a topic has to send its first message
DEFAULT_CAMERA = "xtion"  # It is used even if there are others.

_TF = (topics.TF, topics.TF_STATIC)
_KINDS = {
    full_name(kind): kind
    for kind in (topics.IMAGE, topics.COMPRESSED_IMAGE, topics.POINT_CLOUD, topics.INFO)
}


class FoundCamera(NamedTuple):
    names: dict[str, str]  # the topic of each input
    parameters: dict[str, Any]  # what those topics call for


def input_topics(node: Node, settings: StreamSettings) -> dict[str, str]:
    """The topic of each input until a camera is found: as remapped, or the preset's, or its own."""
    preset = with_infos(read_preset(settings.camera).topics) if settings.camera else {}
    if settings.tf_namespace != "auto":
        namespace = f"/{settings.tf_namespace.strip('/')}".rstrip("/")
        preset |= {name: namespace + name for name in _TF}
    own = {name: node.resolve_topic_name(name) for name in (*topics.CAMERA, *_TF)}
    names = _without_shared_info(own | preset | _remapped(node), own)
    return {name: topic + topics.suffix(name, settings) for name, topic in names.items()}


def own_tf_topics(node: Node, settings: StreamSettings, names: Mapping[str, str]) -> dict[str, str]:
    """The TF topics of a robot that keeps them in its namespace, once they have a publisher."""
    if settings.tf_namespace != "auto" or _remapped(node).keys() & _TF:
        return {}
    camera = names[topics.POINTS if settings.input == "points" else topics.RGB]
    for inside in (camera, node.get_fully_qualified_name()):
        parts = inside.split("/")
        around = ["/".join(parts[:end]) + name for end in range(2, len(parts)) for name in _TF]
        if namespace := tf_namespace(list(filter(node.count_publishers, around)), inside):
            return {name: namespace + name for name in _TF}
    return {}


class CameraFinder:
    """Call `look` now and then while `is_searching`. `problem` says why it has found nothing."""

    def __init__(self, node: Node, settings: StreamSettings) -> None:
        self._node, self._settings = node, settings
        self._names = input_topics(node, settings)
        self._pictures = [name for name in topics.PICTURES if name in topics.inputs(settings)]
        self._chosen = {n: self._names[n] for n in topics.CAMERA if n in _remapped(node)}
        self.is_searching = settings.find_camera and not self._chosen.keys() >= {*self._pictures}
        self.is_busy = False  # It is waiting for topics that it has only just seen.
        self.problem = ""
        self._kinds: dict[str, str] = {}
        self._last_change = 0.0
        self._samples: dict[str, Message] = {}
        self._samplers: dict[str, tuple[Any, float]] = {}  # each subscription, and since when

    def look(self) -> FoundCamera | None:
        """The camera, if it has just been found on other topics than those in use."""
        kinds, now = self._published(), time.monotonic()
        if kinds != self._kinds:
            self._kinds, self._last_change = kinds, now
        self.is_busy, self.problem = False, ""
        found = self._expected() or self._search()
        for topic in list(self._samplers):
            if found or topic in self._samples:
                self._node.destroy_subscription(self._samplers.pop(topic)[0])
        if not found:
            return None
        self.is_searching, self._samples = False, {}
        is_in_use = all(self._names[name] == topic for name, topic in found.items())
        return None if is_in_use else self._camera(found)

    def _published(self) -> dict[str, str]:
        """The type of each camera topic that may be this robot's."""
        node, settings = self._node, self._settings
        graph = dict(node.get_topic_names_and_types())
        kinds = {
            topic: types[0]
            for topic, types in graph.items()
            if types[0] in _KINDS and "semantic_" not in topic and node.count_publishers(topic)
        }
        namespace = node.get_namespace().rstrip("/")
        usable = [topic for topic in kinds if is_inside(topic, namespace)]
        if not usable:  # A namespace with a TF of its own is another robot.
            usable = [topic for topic in kinds if not tf_namespace(graph, topic)]
        if settings.camera:
            driver = "/" + read_preset(settings.camera).topics[topics.RGB].split("/")[1]
            own = [t for t in usable if is_inside(t, driver) or is_inside(t, namespace + driver)]
            usable = [*own, *self._names.values()]
        if settings.input == "points":
            usable = [t for t in usable if kinds.get(t) == full_name(topics.POINT_CLOUD)]
        return {
            topic: kinds[topic] for topic in (*usable, *self._chosen.values()) if topic in kinds
        }

    def _expected(self) -> dict[str, str] | None:
        """Topics that need no search: the node's own, or the preset's."""
        in_use = {name: self._names[name] for name in self._pictures}
        namespace = self._node.get_namespace().rstrip("/")
        options = [in_use]
        if topics.RGB in in_use:
            preset = read_preset(self._settings.camera or DEFAULT_CAMERA).topics
            # An Azure Kinect has the node's own topics, but better depth on another.
            lookalikes = [
                other.topics
                for other in read_presets().values()
                if namespace + other.topics[topics.RGB] == in_use[topics.RGB]
            ]
            options = [self._placed(each, namespace) for each in lookalikes] + options
            options.insert(
                0 if self._settings.camera else len(options), self._placed(preset, namespace)
            )
            options.append(self._placed(preset, ""))
        return next((each for each in options if self._kinds.keys() >= {*each.values()}), None)

    def _placed(self, images: Mapping[str, str], namespace: str) -> dict[str, str]:
        return {
            name: self._chosen.get(name) or namespace + topic + topics.suffix(name, self._settings)
            for name, topic in images.items()
        }

    def _search(self) -> dict[str, str] | None:
        found, problem = None, ""
        chosen = {name: topic for name, topic in self._chosen.items() if name in self._pictures}
        try:
            found = find_topics(self._kinds, self._sample, chosen, "the ROS graph")
        except SemsegError as error:
            problem = str(error)
        self.is_busy |= bool(self._kinds) and time.monotonic() - self._last_change < SETTLING_TIME
        if self.is_busy:
            return None
        self.problem = problem
        return found

    def _sample(self, topic: str) -> Message | None:
        """A message of the topic, if one has come since this was first asked."""
        if topic in self._samples:
            return self._samples[topic]
        kind = _KINDS[self._kinds[topic]]
        if kind == topics.POINT_CLOUD and self.is_busy:
            return None  # A driver computes clouds on demand, and its images may yet do.
        if topic not in self._samplers:
            subscription = self._node.create_subscription(
                message_class(kind),
                topic,
                partial(self._keep, topic, kind),
                qos(1, reliable=is_reliable(self._node.get_publishers_info_by_topic(topic))),
                event_callbacks=QUIET_SUBSCRIPTION,
                raw=True,
            )
            self._samplers[topic] = subscription, time.monotonic()
        self.is_busy |= time.monotonic() - self._samplers[topic][1] < SAMPLING_TIME
        return None

    def _keep(self, topic: str, kind: str, content: bytes) -> None:
        with suppress(SemsegError):  # The next message may be sound.
            self._samples[topic] = deserialize(content, kind)

    def _camera(self, found: dict[str, str]) -> FoundCamera:
        if topics.POINTS in found:
            return FoundCamera(self._names | found, {"input": "points"})
        own = {name: self._node.resolve_topic_name(name) for name in topics.CAMERA}
        names = _without_shared_info(self._names | with_infos(found) | self._chosen, own)
        camera = self._settings.camera or matching_preset(found)
        preset = read_preset(camera).parameters if camera else {}
        given = self._settings.model_fields_set
        parameters = {name: value for name, value in preset.items() if name not in given}
        for name, parameter in topics.TRANSPORT_PARAMETERS.items():
            transport = split_transport(names[name])[1]
            if self._kinds[names[name]] == full_name(topics.IMAGE):
                names[name] += topics.suffix(name, self._settings)
            else:
                parameters[parameter] = "compressed" if transport == "raw" else transport
        return FoundCamera(names, parameters | {"camera": camera})


def _remapped(node: Node) -> dict[str, str]:
    return {
        name: topic
        for name in (*topics.CAMERA, *_TF)
        if (topic := node.resolve_topic_name(name))
        != node.resolve_topic_name(name, only_expand=True)
    }


def _without_shared_info(names: dict[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """A CameraInfo that serves both images is colour's, and depth has none of its own."""
    is_shared = names[topics.DEPTH_INFO] == names[topics.RGB_INFO]
    return names | {topics.DEPTH_INFO: own[topics.DEPTH_INFO]} if is_shared else names
