"""The options that name a camera's topics, in `semseg bag`, a replay and a launch."""

import argparse

from semseg_ros.streams.config import topics

OPTIONS = {
    topics.RGB: "rgb",
    topics.DEPTH: "depth",
    topics.RGB_INFO: "camera_info",
    topics.DEPTH_INFO: "depth_camera_info",
    topics.POINTS: "points",
}


def flag(name: str) -> str:
    """The command-line option for an input."""
    return "--" + OPTIONS[name].replace("_", "-")


def add_topic_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input topics, needed only where the bag has several")
    for name in OPTIONS:
        group.add_argument(flag(name), metavar="TOPIC")


def chosen_topics(arguments: argparse.Namespace) -> dict[str, str]:
    return {name: topic for name, key in OPTIONS.items() if (topic := getattr(arguments, key))}
