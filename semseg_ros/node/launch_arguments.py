"""The launch file's arguments: its own, and one for each of the node's parameters.

`ros2 launch` runs in the system's Python, so this needs only the standard library and PyYAML.
"""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from semseg_ros.common.files import user_path
from semseg_ros.common.resources import models_folder
from semseg_ros.errors import FileError
from semseg_ros.streams.config.presets import ForeignParametersError, read_parameters, read_presets

LAUNCH_FILE = "semseg.launch.py"
PREFIX = "semseg_"  # With it, an argument is ours alone, and wins.
GROUP_PREFIX = "class_groups."
OWN_ARGUMENTS = {
    "rgb": "Colour topic; may end in /compressed or /zstd",
    "depth": "Depth topic; may end in /compressed, /compressedDepth or /zstd",
    "camera_info": "Colour's CameraInfo; by default beside the colour topic",
    "depth_camera_info": "Depth's CameraInfo; by default beside the depth topic",
    "points": "An organised, coloured PointCloud2 to use instead of images",
    "namespace": "Namespace of the node and its outputs",
    "params_file": "Parameters that replace those of semseg.yaml and the preset",
    "rviz": "true also starts RViz",
    "use_sim_time": "true follows /clock; always so with a bag",
    "bag": "A ROS 1 or ROS 2 bag to replay into the node",
    "loop": "true replays the bag again and again",
}
_OF_LAUNCH_ITSELF = ("launch-prefix", "launch-prefix-filter")
_BOOLEANS = ("true", "false")


@dataclass
class Arguments:
    """The values that are meant for us, and what to tell the user about the others."""

    values: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@cache
def parameter_descriptions() -> dict[str, str]:
    """Read from the source of StreamSettings, as importing it would need pydantic and numba."""
    spec = find_spec("semseg_ros.streams.config.parameters")
    assert spec is not None
    module = ast.parse(Path(str(spec.origin)).read_text(encoding="utf-8"))
    (settings,) = (node for node in module.body if getattr(node, "name", "") == "StreamSettings")
    return {
        ast.unparse(node.target): ast.literal_eval(keyword.value)
        for node in ast.iter_child_nodes(settings)
        if isinstance(node, ast.AnnAssign) and isinstance(node.value, ast.Call)
        for keyword in node.value.keywords
        if keyword.arg == "description"
    }


def descriptions() -> dict[str, str]:
    return OWN_ARGUMENTS | parameter_descriptions()


def read_arguments(configurations: Mapping[str, object], command: Sequence[str]) -> Arguments:
    """`command` is the command line, which shows whether another launch file includes ours.

    An included file sees its parent's arguments too, and Nav2's and TurtleBot 4's share names.
    """
    texts = {name: text.strip() for name, text in configurations.items() if isinstance(text, str)}
    given = {name: text for name, text in texts.items() if text}
    is_included = not any(word.endswith(LAUNCH_FILE) for word in command)
    arguments = Arguments()
    for name, text in given.items():
        if not _is_known(name) or PREFIX + name in given:
            continue
        if is_included and _is_foreign(name, text):
            arguments.notes.append(
                f"{name}:={text} is taken to be another launch file's; {PREFIX}{name} sets ours"
            )
        else:
            arguments.values[name] = text
    for name, text in given.items():
        plain = name.removeprefix(PREFIX)
        if name != plain and _is_known(plain):
            arguments.values[plain] = text
        elif not (_is_known(name) or name in _OF_LAUNCH_ITSELF or (is_included and name == plain)):
            arguments.warnings.append(f"The argument {name} is not one of this launch's: ignored")
    return arguments


def _is_known(name: str) -> bool:
    return name in descriptions() or name.startswith(GROUP_PREFIX)


def _is_foreign(name: str, text: str) -> bool:
    """Whether a value cannot be meant for us."""
    if name == "params_file":
        try:
            read_parameters(user_path(text))
        except ForeignParametersError:
            return True
        except FileError:
            return False  # Reading it again will say what is wrong.
    if name == "model":
        return not text.endswith(".npz") and not (models_folder() / f"{text.lower()}.npz").exists()
    if name == "camera":
        return text.lower() not in read_presets()
    if name in ("map_file", "load_map"):
        return text.lower().endswith((".yaml", ".yml", ".pgm")) or text.lower() in _BOOLEANS
    return name in ("rgb", "depth", "points", "bag") and text.lower() in _BOOLEANS
