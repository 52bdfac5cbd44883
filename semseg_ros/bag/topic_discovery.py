"""Finding a camera's topics among those of a bag."""

from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile

from semseg_ros.errors import StreamError
from semseg_ros.messages.cdr import Message, full_name
from semseg_ros.messages.images import encoding_of, is_depth
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.topic_options import OPTIONS, flag

_IMAGES = (full_name(topics.IMAGE), full_name(topics.COMPRESSED_IMAGE))
_KINDS = {
    topics.RGB: _IMAGES,
    topics.DEPTH: _IMAGES,
    topics.RGB_INFO: (full_name(topics.INFO),),
    topics.DEPTH_INFO: (full_name(topics.INFO),),
    topics.POINTS: (full_name(topics.POINT_CLOUD),),
}
_ALIGNED_WORDS = ("aligned", "registered", "depth_to_rgb")
_INFRARED_WORDS = {"ir", "infra1", "infra2", "infrared"}


def find_topics(
    kinds: Mapping[str, str], first: Callable[[str], Message], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The bag's topic for each input that it has.

    `kinds` holds each topic's type, `first` reads a topic's first message, and `chosen` holds the
    topics that the user named.
    """
    found = {name: _checked(name, topic, kinds) for name, topic in chosen.items()}

    def candidates(name: str) -> list[str]:
        return sorted(t for t in kinds if kinds[t] in _KINDS[name] and "semantic_" not in t)

    images = candidates(topics.RGB)
    # The same pictures raw and compressed are one choice.
    images = [t for t in images if not (kinds[t] == _IMAGES[1] and t.rpartition("/")[0] in images)]
    images = [
        t for t in images if not _INFRARED_WORDS & set(t.lower().replace("_", "/").split("/"))
    ] or images
    depths = [t for t in images if is_depth(first(t)) or ("depth" in t and _is_bare(first(t)))]
    colors = [t for t in images if t not in depths]
    clouds = candidates(topics.POINTS)
    if topics.POINTS in found or (not found and clouds and not (colors and depths)):
        organized = _preferred(clouds, lambda t: first(t).height > 1)
        return {topics.POINTS: found.get(topics.POINTS) or _only(topics.POINTS, organized, kinds)}

    colors = _preferred(colors, lambda t: encoding_of(first(t)) not in ("mono8", "8uc1"))
    found[topics.RGB] = found.get(topics.RGB) or _only(topics.RGB, colors, kinds)
    depths = _nearest(found[topics.RGB], depths)
    depths = _preferred(depths, lambda t: any(word in t for word in _ALIGNED_WORDS))
    found[topics.DEPTH] = found.get(topics.DEPTH) or _only(topics.DEPTH, depths, kinds)
    infos = candidates(topics.RGB_INFO)
    for image, name in topics.INFO_OF.items():
        nearest = _nearest(found[image], infos)
        if name == topics.DEPTH_INFO:
            # Only a CameraInfo that is nearer to depth than to colour is depth's own.
            nearest = [
                t for t in nearest if _shared(t, found[image]) > _shared(t, found[topics.RGB])
            ]
        least_nested = min((t.count("/") for t in nearest), default=0)
        nearest = [t for t in nearest if t.count("/") == least_nested]
        if nearest and name not in found:
            found[name] = _only(name, nearest, kinds)
    return found


def _is_bare(message: Message) -> bool:
    """Whether it is compressed and names only its codec, as some drivers' images do."""
    return hasattr(message, "format") and ";" not in message.format and "jp" not in message.format


def _checked(name: str, topic: str, kinds: Mapping[str, str]) -> str:
    for spelling in (topic, f"/{topic}", topic.lstrip("/")):
        if kinds.get(spelling) in _KINDS[name]:
            return spelling
    fitting = sorted(t for t in kinds if kinds[t] in _KINDS[name])
    raise StreamError(f"the bag has no {OPTIONS[name]} topic {topic}: choose from {fitting}")


def _preferred(options: list[str], test: Callable[[str], bool]) -> list[str]:
    return [option for option in options if test(option)] or options


def _shared(one: str, other: str) -> int:
    """How many namespaces two topics have in common."""
    pairs = zip(one.split("/")[:-1], other.split("/")[:-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _nearest(topic: str, options: Sequence[str]) -> list[str]:
    """The options that share most namespaces with `topic`."""
    ranks = {option: _shared(option, topic) for option in options}
    return [option for option in options if ranks[option] == max(ranks.values())]


def _only(name: str, options: Sequence[str], kinds: Mapping[str, str]) -> str:
    if len(options) == 1:
        return options[0]
    option = OPTIONS[name]
    if not options:
        raise StreamError(f"the bag has no {option} topic among {sorted(kinds)[:40]}")
    raise StreamError(
        f"the bag has several {option} topics, {', '.join(options)}: name one with "
        f"{flag(name)} (or {option}:= in a launch)"
    )
