"""What the launch file starts for its arguments.

`ros2 launch` runs in the system's Python, so this needs only the standard library and PyYAML.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from semseg_ros.common.files import user_path
from semseg_ros.common.resources import config_folder
from semseg_ros.errors import SettingsError
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.presets import read_parameters, read_preset, user_parameters
from semseg_ros.streams.config.topic_options import OPTIONS, flag

# Name: default, description
ARGUMENTS = {
    "camera": ("", "A preset from cameras.yaml; xtion unless a bag is given"),
    "rgb": ("", "Colour topic; may end in /compressed"),
    "depth": ("", "Depth topic; may end in /compressed or /compressedDepth"),
    "camera_info": ("", "Colour's CameraInfo; by default beside the colour topic"),
    "depth_camera_info": ("", "Depth's CameraInfo; by default beside the depth topic"),
    "points": ("", "An organised, coloured PointCloud2 to use instead of images"),
    "model": ("", "A shipped model's name, or a model file"),
    "namespace": ("", "Namespace of the node and its outputs"),
    "params_file": ("", "Parameters that replace those of semseg.yaml and the preset"),
    "rviz": ("false", "Also start RViz"),
    "use_sim_time": ("false", "Follow /clock; always so with a bag"),
    "bag": ("", "A ROS 1 or ROS 2 bag to replay into the node"),
    "loop": ("false", "Replay the bag again and again"),
}
_TRANSPORTS = ("compressed", "compressedDepth")


@dataclass(frozen=True)
class Plan:
    """`node` and `rviz` are keyword arguments for launch_ros's Node; `rviz` may be None."""

    node: dict[str, Any]
    rviz: dict[str, Any] | None


def plan(given: Mapping[str, str]) -> Plan:
    values = {name: given.get(name, default).strip() for name, (default, _) in ARGUMENTS.items()}
    bag = values["bag"]
    camera = values["camera"] or ("" if bag else "xtion")
    named = {name: values[option] for name, option in OPTIONS.items() if values[option]}
    clock = {"use_sim_time": bool(bag) or _is_true(values, "use_sim_time")}
    parameters = read_parameters(config_folder() / "semseg.yaml") | user_parameters(
        camera=camera,
        params_file=user_path(values["params_file"]) if values["params_file"] else None,
        overrides={"model": values["model"]} if values["model"] else {},
    )

    node: dict[str, Any] = {"package": "semseg_ros", "name": "semseg", "output": "screen"}
    if bag:
        options = [word for name, topic in named.items() for word in (flag(name), topic)]
        options += ["--loop"] if _is_true(values, "loop") else []
        node.update(executable="semseg_replay", arguments=[str(user_path(bag)), *options])
    else:
        remappings, implied = _inputs(read_preset(camera).topics | named)
        parameters.update(implied)
        node.update(executable="semseg_node", remappings=list(remappings.items()))
    node.update(namespace=values["namespace"], parameters=[parameters | clock])

    fixed_frame = parameters.get("map_frame") or parameters.get("base_frame") or "base_footprint"
    rviz = {
        "package": "rviz2",
        "executable": "rviz2",
        "namespace": values["namespace"],
        "arguments": ["-d", str(config_folder() / "semseg.rviz"), "-f", str(fixed_frame)],
        "parameters": [clock],
    }
    return Plan(node, rviz if _is_true(values, "rviz") else None)


def _inputs(named: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The remappings for these topics, and the parameters that their names imply."""
    if topics.POINTS in named:
        return {topics.POINTS: named[topics.POINTS]}, {"input": "points"}
    remappings, parameters = dict(named), {}
    for image, info in topics.INFO_OF.items():
        base, _, last_word = named[image].rpartition("/")
        if last_word in _TRANSPORTS:
            remappings[image] = base
            parameters[topics.TRANSPORT_PARAMETERS[image]] = last_word
        folder, slash, _ = remappings[image].rpartition("/")
        remappings.setdefault(info, f"{folder}{slash}camera_info")
    if remappings[topics.DEPTH_INFO] == remappings[topics.RGB_INFO]:
        del remappings[topics.DEPTH_INFO]
    return remappings, parameters


def _is_true(values: Mapping[str, str], name: str) -> bool:
    if values[name].lower() not in ("true", "false", "1", "0"):
        raise SettingsError(f"{name} is {values[name]!r}: give true or false")
    return values[name].lower() in ("true", "1")
