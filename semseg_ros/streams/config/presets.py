"""Camera presets and parameter files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.resources import config_folder
from semseg_ros.errors import FileError, SettingsError


@dataclass(frozen=True)
class Preset:
    """A driver's topic for each input, and the parameters that it needs."""

    topics: dict[str, str]
    parameters: dict[str, Any]


def read_preset(camera: str) -> Preset:
    path = config_folder() / "cameras.yaml"
    presets = parse_yaml(read_text(path), path)
    preset = presets.get(camera.strip().lower())
    if preset is None:
        raise SettingsError(f"there is no camera {camera!r}: choose from {', '.join(presets)}")
    return Preset(preset["topics"], preset.get("parameters", {}))


def user_parameters(
    *, camera: str | None, params_file: Path | None, overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """A preset's parameters, replaced by a file's, replaced by single ones."""
    from_preset = read_preset(camera).parameters if camera else {}
    from_file = read_parameters(params_file) if params_file else {}
    return {**from_preset, **from_file, **overrides}


def read_parameters(path: Path) -> dict[str, Any]:
    """The node's parameters in a ROS parameter file, in any namespace, or in a plain mapping."""
    content = parse_yaml(read_text(path), path)
    sections = _sections(content, "", depth=8) or [("semseg", content)]
    ours = [values for node, values in sections if node.split("/")[-1] in ("*", "**", "semseg")]
    if not ours:
        raise FileError(
            f"{path} has parameters for {[node for node, _ in sections]} only: "
            "put the node's under `/**` or `semseg`"
        )
    parameters = {name: value for values in ours for name, value in values.items()}
    if blank := [name for name, value in parameters.items() if value is None]:
        raise FileError(f'{blank[0]} has no value in {path}: give one, such as "", or remove it')
    return parameters


def _sections(content: dict[str, Any], node: str, depth: int) -> list[tuple[str, dict[str, Any]]]:
    """Each node's name and parameters, down to `depth` namespaces."""
    if "ros__parameters" in content:
        values = content["ros__parameters"]
        return [(node, values if isinstance(values, dict) else {})]
    sections = []
    for name, child in content.items():
        if depth and isinstance(child, dict):
            sections += _sections(child, str(name), depth - 1)
    return sections
