"""The options with which the commands that read a bag set the node's parameters."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semseg_ros.cli.options import add_model, tell
from semseg_ros.errors import SettingsError
from semseg_ros.streams.config.topic_options import add_topic_options

if TYPE_CHECKING:
    from semseg_ros.bag.reader import BagReader
    from semseg_ros.streams.config.parameters import StreamSettings


def add_stream_options(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.set_defaults(model=None, threads=None)  # So that a parameter file can set them.
    parser.add_argument("--camera", help="take the parameters of this camera preset")
    parser.add_argument("--params-file", type=Path, help="take the node's parameters from a file")
    parser.add_argument(
        "-p",
        "--param",
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="set one of the node's parameters, such as map_frame:=odom",
    )
    add_topic_options(parser)


def stream_settings(arguments: argparse.Namespace, reader: BagReader) -> StreamSettings:
    from semseg_ros.streams.config.precedence import overruled, resolve_settings

    given, fixed = _parameters(arguments), reader.fixed_parameters()
    for text in overruled(given, fixed):
        tell(f"warning: {text}")
    return resolve_settings(suggested=reader.suggested_parameters(), given=given, fixed=fixed)


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    from semseg_ros.common.files import parse_yaml
    from semseg_ros.streams.config.presets import user_parameters

    overrides = {}
    for text in arguments.param:
        name, equals, value = text.partition("=")
        if not equals:
            raise SettingsError(f"-p {text} gives no value: write NAME:=VALUE")
        overrides.update(parse_yaml(f"{name.rstrip(':')}: {value}", Path(text)))
    for name in ("model", "backbone", "threads"):
        if getattr(arguments, name):
            overrides[name] = str(getattr(arguments, name))
    parameters = user_parameters(
        camera=arguments.camera, params_file=arguments.params_file, overrides=overrides
    )
    parameters.pop("use_sim_time", None)  # It belongs to ROS, and a file for the node may set it.
    return parameters
