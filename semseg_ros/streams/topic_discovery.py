"""Finding a camera's topics, and its TF, among those of a bag or of a running robot."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile

from semseg_ros.errors import StreamError
from semseg_ros.messages.cdr import Message, full_name
from semseg_ros.messages.images import encoding_of, is_depth
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.presets import read_presets
from semseg_ros.streams.config.topic_options import OPTIONS, flag, split_transport

_RAW, _COMPRESSED = _IMAGES = (full_name(topics.IMAGE), full_name(topics.COMPRESSED_IMAGE))
_KINDS = {
    topics.RGB: _IMAGES,
    topics.DEPTH: _IMAGES,
    topics.RGB_INFO: (full_name(topics.INFO),),
    topics.DEPTH_INFO: (full_name(topics.INFO),),
    topics.POINTS: (full_name(topics.POINT_CLOUD),),
}
_ALIGNED_WORDS = ("aligned", "registered", "depth_to_rgb")
_INFRARED_WORDS = {"ir", "infra1", "infra2", "infrared"}
_NOT_DEPTH_WORDS = {"confidence", "disparity"}  # They have depth's encodings.
_RESOLUTIONS = ("sd", "qhd", "hd")  # kinect2_bridge has a namespace for each.

FirstMessage = Callable[[str], Message | None]


def find_topics(
    kinds: Mapping[str, str],
    first: FirstMessage,
    chosen: Mapping[str, str],
    source: str = "the bag",
) -> dict[str, str]:
    """The topic for each input of the one camera that `source` has.

    `kinds` holds each topic's type, `first` gives a topic's first message, or None if it is
    silent, and `chosen` holds the topics that the user named.
    """
    search = _Search(kinds, first, source)
    found = {name: search.checked(name, topic) for name, topic in chosen.items()}
    if topics.POINTS in found:
        return {topics.POINTS: found[topics.POINTS]}
    colors, depths = search.images(found)
    if not found and not (colors and depths) and (clouds := search.clouds()):
        return {topics.POINTS: search.only(topics.POINTS, clouds)}
    found[topics.RGB], found[topics.DEPTH] = search.pair(colors, depths)
    for name in topics.INFO_OF.values():
        if name not in found and (infos := search.infos(name, found)):
            found[name] = search.only(name, infos)
    return found


def tf_namespace(tf_topics: Collection[str], inside: str) -> str:
    """The innermost namespace around the topic `inside` that has a `tf` or a `tf_static`."""
    namespaces = [
        namespace
        for namespace, _, name in (f"/{topic.lstrip('/')}".rpartition("/") for topic in tf_topics)
        if f"/{name}" in (topics.TF, topics.TF_STATIC) and is_inside(inside, namespace)
    ]
    return max(namespaces, key=len, default="")


def is_inside(topic: str, namespace: str) -> bool:
    return f"/{topic.lstrip('/')}".startswith(f"{namespace.rstrip('/')}/")


class _Search:
    def __init__(self, kinds: Mapping[str, str], first: FirstMessage, source: str) -> None:
        self._kinds, self._first, self._source = kinds, first, source

    def checked(self, name: str, topic: str) -> str:
        for spelling in (topic, f"/{topic}", topic.lstrip("/")):
            if self._kinds.get(spelling) in _KINDS[name]:
                return spelling
        raise StreamError(
            f"{self._source} has no {OPTIONS[name]} topic {topic}: "
            f"choose from {self._candidates(name)}"
        )

    def images(self, chosen: Mapping[str, str]) -> tuple[list[str], list[str]]:
        """The topics that could be colour, and those that could be depth."""
        if topics.RGB in chosen and topics.DEPTH in chosen:
            return [chosen[topics.RGB]], [chosen[topics.DEPTH]]
        images = [t for t in self._candidates(topics.RGB) if not _NOT_DEPTH_WORDS & _words(t)]
        # The same pictures raw and compressed are one choice.
        images = [t for t in images if self._kinds[t] == _RAW or _parent(t) not in images]
        images = _preferred(images, lambda t: not _INFRARED_WORDS & _words(t))
        messages = {t: message for t in images if (message := self._first(t)) is not None}
        depths = [t for t, m in messages.items() if is_depth(m) or ("depth" in t and _is_bare(m))]
        colors = [t for t in messages if t not in depths]
        return (
            [chosen[topics.RGB]] if topics.RGB in chosen else colors,
            [chosen[topics.DEPTH]] if topics.DEPTH in chosen else depths,
        )

    def clouds(self) -> list[str]:
        """Those that are a camera's: organised and coloured."""
        return [
            topic
            for topic in self._candidates(topics.POINTS)
            if (cloud := self._first(topic)) is not None
            and cloud.height > 1
            and any(field.name in ("rgb", "rgba") for field in cloud.fields)
        ]

    def pair(self, colors: list[str], depths: list[str]) -> tuple[str, str]:
        """The colour and the depth topic of the only camera that has both."""
        for name, options in ((topics.RGB, colors), (topics.DEPTH, depths)):
            if not options:
                self.only(name, options)
        cameras = [self._best_images(*camera) for camera in _cameras(colors, depths)]
        if len(cameras) > 1:
            listing = "; ".join(f"{rgb[0]} with {depth[0]}" for rgb, depth in cameras)
            raise StreamError(
                f"{self._source} has several cameras ({listing}): {_how_to_name(topics.RGB)}"
            )
        colors, depths = cameras[0]
        return self.only(topics.RGB, colors), self.only(topics.DEPTH, depths)

    def infos(self, name: str, found: Mapping[str, str]) -> list[str]:
        """The CameraInfo topics that are nearest to the image of the input `name`."""
        rgb, depth = found[topics.RGB], found[topics.DEPTH]
        image = rgb if name == topics.RGB_INFO else depth
        nearest = _nearest(split_transport(image)[0], self._candidates(name))
        if name == topics.DEPTH_INFO:
            # Only a CameraInfo that is nearer to depth than to colour is depth's own.
            nearest = [t for t in nearest if _shared(t, depth) > _shared(t, rgb)]
        least_nested = min((t.count("/") for t in nearest), default=0)
        return [t for t in nearest if t.count("/") == least_nested]

    def only(self, name: str, options: Sequence[str]) -> str:
        if len(options) == 1:
            return options[0]
        option = OPTIONS[name]
        if not options:
            raise StreamError(
                f"{self._source} has no {option} topic among {sorted(self._kinds)[:40]}, and no "
                "organised, coloured cloud"
            )
        raise StreamError(
            f"{self._source} has several {option} topics, {', '.join(options)}: "
            f"{_how_to_name(name)}"
        )

    def _candidates(self, name: str) -> list[str]:
        fitting = (topic for topic, kind in self._kinds.items() if kind in _KINDS[name])
        return sorted(topic for topic in fitting if "semantic_" not in topic)

    def _best_images(self, colors: list[str], depths: list[str]) -> tuple[list[str], list[str]]:
        """Of one camera's many topics, those that suit labelling best."""
        if len(colors) > 1:
            colors = _preferred(colors, lambda t: not _is_grey(self._first(t)))
        colors = _preferred(colors, lambda t: "preview" not in _words(t))
        colors = _preferred(colors, lambda t: _is_in_a_preset(topics.RGB, t))
        colors = _preferred(colors, lambda t: "rgb" in t.split("/"))
        colors = _preferred(colors, lambda t: "rect" in _words(t))
        depths = _nearest(colors[0], depths)
        depths = _preferred(depths, lambda t: any(word in t for word in _ALIGNED_WORDS))
        depths = _preferred(depths, lambda t: _is_in_a_preset(topics.DEPTH, t))
        return _one_transport(colors), _one_transport(depths)


def _cameras(colors: list[str], depths: list[str]) -> list[tuple[list[str], list[str]]]:
    """Each depth topic belongs with the colour topics nearest to it, if it is nearest to them."""
    members: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for depth in depths:
        for color in _nearest(_camera_part(depth), colors, _camera_part):
            if depth in _nearest(_camera_part(color), depths, _camera_part):
                namespaces = _shared(_camera_part(color), _camera_part(depth))
                members[tuple(depth.split("/")[:namespaces])] |= {color, depth}
    # A preview with a depth of its own is still part of the camera around it.
    for inner in [key for key in members if "preview" in key]:
        members[inner[: inner.index("preview") - 1]] |= members.pop(inner)
    return [
        ([t for t in colors if t in camera], [t for t in depths if t in camera])
        for _, camera in sorted(members.items())
    ]


def _camera_part(topic: str) -> str:
    """The name without what only tells one stream of a camera from another."""
    words = split_transport(topic)[0].split("/")
    return "/".join(word for word in words if word not in _RESOLUTIONS)


def _one_transport(options: list[str]) -> list[str]:
    """One image in several transports is one choice, and the lossless ones sort last."""
    by_image = {split_transport(topic)[0]: topic for topic in sorted(options)}
    return list(by_image.values())


def _is_in_a_preset(name: str, topic: str) -> bool:
    image = f"/{split_transport(topic)[0].lstrip('/')}"
    return any(image.endswith(preset.topics[name]) for preset in read_presets().values())


def _is_grey(message: Message | None) -> bool:
    return message is not None and encoding_of(message) in ("mono8", "8uc1")


def _is_bare(message: Message) -> bool:
    """Whether it is compressed and names only its codec, as some drivers' images do."""
    return hasattr(message, "format") and ";" not in message.format and "jp" not in message.format


def _how_to_name(name: str) -> str:
    return f"name one with {flag(name)} (or {OPTIONS[name]}:= in a launch)"


def _words(topic: str) -> set[str]:
    return set(re.split("[/_]", topic.lower()))


def _parent(topic: str) -> str:
    return topic.rpartition("/")[0]


def _preferred(options: list[str], test: Callable[[str], bool]) -> list[str]:
    return [option for option in options if test(option)] or options


def _shared(one: str, other: str) -> int:
    """How many namespaces two topics have in common."""
    pairs = zip(one.split("/")[:-1], other.split("/")[:-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _nearest(topic: str, options: Sequence[str], key: Callable[[str], str] = str) -> list[str]:
    """The options whose `key` shares most namespaces with `topic`."""
    ranks = {option: _shared(key(option), topic) for option in options}
    return [option for option in options if ranks[option] == max(ranks.values())]
