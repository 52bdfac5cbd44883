"""What the launch file starts for its arguments.

`ros2 launch` runs in the system's Python, so this needs only the standard library and PyYAML.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semseg_ros.common.files import parse_yaml, user_path
from semseg_ros.common.resources import config_folder
from semseg_ros.errors import SettingsError
from semseg_ros.node.launch_arguments import LAUNCH_FILE, OWN_ARGUMENTS, read_arguments
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.presets import read_parameters, read_preset
from semseg_ros.streams.config.topic_options import OPTIONS, flag, split_transport, with_infos


@dataclass(frozen=True)
class Plan:
    """`node` and `rviz` are keyword arguments for launch_ros's Node; `rviz` may be None."""

    node: dict[str, Any]
    rviz: dict[str, Any] | None
    notes: list[str]
    warnings: list[str]


def plan(configurations: Mapping[str, Any], command: Sequence[str] = (LAUNCH_FILE,)) -> Plan:
    arguments = read_arguments(configurations, command)
    values = arguments.values
    bag = values.get("bag")
    pushed = str(configurations.get("ros_namespace") or "").strip("/")
    namespace = values.get("namespace", "")
    if f"/{pushed}".endswith(f"/{namespace.strip('/')}"):
        namespace = ""  # The parent has pushed the namespace that it shares with us.
    parameters = _parameters(values, f"{pushed}/{namespace.strip('/')}")
    clock = {"use_sim_time": bool(bag) or _is_true(values, "use_sim_time", parameters)}
    named = {name: values[option] for name, option in OPTIONS.items() if option in values}

    node: dict[str, Any] = {"package": "semseg_ros", "name": "semseg", "output": "screen"}
    if bag:
        options = [word for name, topic in named.items() for word in (flag(name), topic)]
        options += ["--loop"] if _is_true(values, "loop") else []
        node.update(executable="semseg_replay", arguments=[str(user_path(bag)), *options])
    else:
        remappings, implied = _inputs(named)
        parameters.update(implied)
        node.update(executable="semseg_node", remappings=list(remappings.items()))
    node.update(namespace=namespace, parameters=[parameters | clock])

    rviz = _rviz(parameters, replays=bool(bag)) | {"namespace": namespace, "parameters": [clock]}
    return Plan(
        node=node,
        rviz=rviz if _is_true(values, "rviz") else None,
        notes=arguments.notes,
        warnings=arguments.warnings + _ignored(values),
    )


def _parameters(values: Mapping[str, str], namespace: str) -> dict[str, Any]:
    """The shipped ones, replaced by a file's, replaced by single arguments."""
    parameters = read_parameters(config_folder() / "semseg.yaml")
    if "params_file" in values:
        parameters |= read_parameters(user_path(values["params_file"]), namespace)
    for name, text in values.items():
        if name not in OWN_ARGUMENTS:
            parameters[name] = _value(name, text)
    if parameters.get("camera"):
        read_preset(parameters["camera"])  # A wrong name ends the launch at once.
    # launch_ros cannot pass an empty list.
    return {name: "[]" if value == [] else value for name, value in parameters.items()}


def _value(name: str, text: str) -> Any:
    """The node converts and checks numbers itself, so only lists and quotes are read here."""
    if text.startswith(("[", "{", "'", '"')):
        return parse_yaml(f"value: {text}", Path(f"{name}:={text}"))["value"]
    return text


def _inputs(named: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The remappings for these topics, and the parameters that their names imply."""
    if topics.POINTS in named:
        return {topics.POINTS: named[topics.POINTS]}, {"input": "points"}
    remappings, parameters = with_infos(named), {}
    for image in named.keys() & topics.INFO_OF.keys():
        remappings[image], transport = split_transport(named[image])
        if transport != "raw":
            parameters[topics.TRANSPORT_PARAMETERS[image]] = transport
    if remappings.get(topics.DEPTH_INFO, "") == remappings.get(topics.RGB_INFO):
        del remappings[topics.DEPTH_INFO]
    if named.keys() >= topics.INFO_OF.keys():
        parameters["find_camera"] = "false"
    return remappings, parameters


def _rviz(parameters: Mapping[str, Any], *, replays: bool) -> dict[str, Any]:
    # Every robot has a base_link (REP 105), but many have no base_footprint.
    base_frame = parameters.get("base_frame", "").replace("base_footprint", "base_link")
    fixed_frame = parameters.get("map_frame") or base_frame or "base_link"
    tf_namespace = parameters.get("tf_namespace", "auto")
    if tf_namespace != "auto":
        prefix = f"/{tf_namespace.strip('/')}".rstrip("/") + "/"
    else:  # A replay publishes /tf, and a robot in a namespace has its own.
        prefix = "/" if replays else ""
    return {
        "package": "rviz2",
        "executable": "rviz2",
        "arguments": ["-d", str(config_folder() / "semseg.rviz"), "-f", str(fixed_frame)],
        "remappings": [(name, prefix + name[1:]) for name in (topics.TF, topics.TF_STATIC)],
    }


def _ignored(values: Mapping[str, str]) -> list[str]:
    reasons = {}
    if "bag" not in values and _is_true(values, "loop"):
        reasons["loop"] = "there is no bag"
    if "points" in values:
        unused = (values.keys() & OPTIONS.values()) - {"points"}
        reasons |= dict.fromkeys(sorted(unused), "points is given")
    return [f"The argument {name} is ignored: {reason}" for name, reason in reasons.items()]


def _is_true(
    values: Mapping[str, str], name: str, defaults: Mapping[str, Any] | None = None
) -> bool:
    text = values.get(name, str((defaults or {}).get(name, False)))
    if text.lower() not in ("true", "false", "1", "0"):
        raise SettingsError(f"{name} is {text!r}: give true or false")
    return text.lower() in ("true", "1")
