"""The options that name a camera's topics, in `semseg bag`, a replay and a launch."""

import argparse
from collections.abc import Mapping

from semseg_ros.streams.config import topics

OPTIONS = {
    topics.RGB: "rgb",
    topics.DEPTH: "depth",
    topics.RGB_INFO: "camera_info",
    topics.DEPTH_INFO: "depth_camera_info",
    topics.POINTS: "points",
}
TRANSPORTS = ("compressed", "compressedDepth", "zstd")


def split_transport(topic: str) -> tuple[str, str]:
    """An image's own topic, and the transport that `topic` carries it in."""
    base, _, last_word = topic.rpartition("/")
    return (base, last_word) if last_word in TRANSPORTS else (topic, "raw")


def info_beside(image: str) -> str:
    """The CameraInfo topic that image_transport pairs with an image's topic."""
    namespace, slash, _ = split_transport(image)[0].rpartition("/")
    return f"{namespace}{slash}camera_info"


def with_infos(named: Mapping[str, str]) -> dict[str, str]:
    """These topics, and the CameraInfo beside each image whose own is not named."""
    beside = {info: info_beside(named[n]) for n, info in topics.INFO_OF.items() if n in named}
    return {**beside, **named}


def flag(name: str) -> str:
    """The command-line option for an input."""
    return "--" + OPTIONS[name].replace("_", "-")


def add_topic_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input topics, needed only where the bag has several")
    for name in OPTIONS:
        group.add_argument(flag(name), metavar="TOPIC")


def chosen_topics(arguments: argparse.Namespace) -> dict[str, str]:
    return {name: topic for name, key in OPTIONS.items() if (topic := getattr(arguments, key))}
