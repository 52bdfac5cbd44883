"""Recipe files. One may start from another with `extends`."""

from pathlib import Path
from typing import Any

from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.resources import models_folder
from semseg_ros.errors import SettingsError
from semseg_ros.pipelines.recipe import Recipe

MAX_CHAIN = 8  # recipes that extend one another
_MERGE_DEPTH = 3  # levels of nested settings, as in segments.supervoxels.seed_size


def shipped_recipes() -> list[str]:
    folder = models_folder() / "recipes"
    return sorted(
        path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.yaml")
    )


def read_recipe(name: str | Path) -> Recipe:
    """A shipped recipe by its name, such as `3def` or `thesis/rf`, or a recipe file."""
    return Recipe.parse(_read(str(name), Path(), MAX_CHAIN), name)


def _read(name: str, folder: Path, extends_left: int) -> dict[str, Any]:
    path = folder / name
    if name.lower() in shipped_recipes():
        path = models_folder() / "recipes" / f"{name.lower()}.yaml"
    elif not path.is_file():
        known = ", ".join(shipped_recipes())
        raise SettingsError(f"there is no recipe {name!r}: give a YAML file or one of {known}")
    content = _merged({}, parse_yaml(read_text(path), path), _MERGE_DEPTH)
    if "extends" not in content:
        return content
    if not extends_left:
        raise SettingsError(f"{path}: `extends` goes in a loop, or over {MAX_CHAIN} deep")
    base = _read(str(content.pop("extends")), path.parent, extends_left - 1)
    return _merged(base, content, _MERGE_DEPTH)


def _merged(base: dict[str, Any], changes: dict[str, Any], depth: int) -> dict[str, Any]:
    """`base` with `changes`. Groups of settings merge, down to `depth`; lists are replaced."""
    merged = dict(base)
    for written, value in changes.items():
        name = str(written).strip().lower()
        if depth > 1 and isinstance(value, dict):
            old = merged.get(name)
            value = _merged(old if isinstance(old, dict) else {}, value, depth - 1)
        merged[name] = value
    return merged
