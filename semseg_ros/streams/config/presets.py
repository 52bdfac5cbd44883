"""Camera presets and parameter files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.resources import config_folder
from semseg_ros.errors import FileError, SettingsError
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.topic_options import split_transport


class ForeignParametersError(FileError):
    """A parameter file that is only for other nodes."""


@dataclass(frozen=True)
class Preset:
    """A driver's topic for each input, and the parameters that it needs."""

    topics: dict[str, str]
    parameters: dict[str, Any]


@cache
def read_presets() -> dict[str, Preset]:
    path = config_folder() / "cameras.yaml"
    return {
        name: Preset(preset["topics"], preset.get("parameters", {}))
        for name, preset in parse_yaml(read_text(path), path).items()
    }


def read_preset(camera: str) -> Preset:
    presets = read_presets()
    preset = presets.get(camera.strip().lower())
    if preset is None:
        raise SettingsError(f"there is no camera {camera!r}: choose from {', '.join(presets)}")
    return preset


def matching_preset(names: Mapping[str, str]) -> str:
    """The preset that has these image topics, in any namespace; empty if there is none."""
    if topics.POINTS in names:
        return ""
    images = {name: "/" + split_transport(names[name])[0].lstrip("/") for name in topics.INFO_OF}
    for camera, preset in read_presets().items():
        namespace = images[topics.RGB].removesuffix(preset.topics[topics.RGB])
        # /camera/camera is a RealSense's own name, and not another camera in the namespace /camera.
        if preset.topics[topics.RGB].startswith(f"/{_leaf(namespace)}/"):
            continue
        if all(images[name] == namespace + preset.topics[name] for name in images):
            return camera
    return ""


def user_parameters(
    *, camera: str | None, params_file: Path | None, overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """A file's parameters, replaced by single ones."""
    from_file = read_parameters(params_file) if params_file else {}
    return {**from_file, **({"camera": camera} if camera else {}), **overrides}


def read_parameters(path: Path, namespace: str | None = None) -> dict[str, Any]:
    """The node's parameters in a ROS parameter file, or in a plain mapping.

    They may be in any namespace. If the file has several, `namespace` says which is the node's.
    """
    content = parse_yaml(read_text(path), path)
    sections = _sections(content, "", depth=8) or [("/semseg", content)]
    ours = [(node, values) for node, values in sections if _leaf(node) in ("*", "**", "semseg")]
    if not ours:
        raise ForeignParametersError(
            f"{path} has parameters for {[node for node, _ in sections]} only: "
            "put the node's under `/**` or `semseg`"
        )
    robots = sorted({_namespace(node) for node, _ in ours} - {""})
    if len(robots) > 1:
        own = (namespace or "").strip("/")
        if own not in robots:
            raise FileError(f"{path} has parameters for each of {robots}: keep only one robot's")
        ours = [(node, values) for node, values in ours if _namespace(node) in ("", own)]
    parameters = {name: value for _, values in ours for name, value in values.items()}
    if blank := [name for name, value in parameters.items() if value is None]:
        raise FileError(f'{blank[0]} has no value in {path}: give one, such as "", or remove it')
    return parameters


def _leaf(node: str) -> str:
    return node.rpartition("/")[2]


def _namespace(node: str) -> str:
    """Empty for the root, and for a wildcard."""
    return node.rpartition("/")[0].strip("/*")


def _sections(content: dict[str, Any], node: str, depth: int) -> list[tuple[str, dict[str, Any]]]:
    """Each node's name and parameters, down to `depth` namespaces."""
    if "ros__parameters" in content:
        values = content["ros__parameters"]
        return [(node, values if isinstance(values, dict) else {})]
    sections = []
    for name, child in content.items():
        if depth and isinstance(child, dict):
            sections += _sections(child, f"{node}/{str(name).strip('/')}", depth - 1)
    return sections
