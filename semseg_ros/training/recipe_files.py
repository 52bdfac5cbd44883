"""Recipe files. One may start from another with `extends`."""

from pathlib import Path
from typing import Any

from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.resources import models_folder
from semseg_ros.errors import SettingsError
from semseg_ros.pipelines.recipe import Recipe

MAX_CHAIN = 8


def shipped_recipes() -> list[str]:
    folder = models_folder() / "recipes"
    return sorted(
        path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.yaml")
    )


def read_recipe(name: str | Path) -> Recipe:
    """A shipped recipe by its name, such as `3def` or `thesis/rf`, or a recipe file."""
    return Recipe.parse(_read(str(name), Path(), MAX_CHAIN), name)


def _read(name: str, folder: Path, links_left: int) -> dict[str, Any]:
    path = folder / name
    if name.lower() in shipped_recipes():
        path = models_folder() / "recipes" / f"{name.lower()}.yaml"
    elif not path.is_file():
        known = ", ".join(shipped_recipes())
        raise SettingsError(f"there is no recipe {name!r}: give a YAML file or one of {known}")
    content = _changed({}, parse_yaml(read_text(path), path), 3)
    if "extends" not in content:
        return content
    if not links_left:
        raise SettingsError(f"{path}: `extends` goes in a loop, or over {MAX_CHAIN} deep")
    return _changed(_read(str(content.pop("extends")), path.parent, links_left - 1), content, 3)


def _changed(base: dict[str, Any], changes: dict[str, Any], depth: int) -> dict[str, Any]:
    """`base` with `changes`. Groups of settings merge, down to `depth`; lists are replaced."""
    merged = dict(base)
    for written, value in changes.items():
        name = str(written).strip().lower()
        if depth > 1 and isinstance(value, dict):
            old = merged.get(name)
            value = _changed(old if isinstance(old, dict) else {}, value, depth - 1)
        merged[name] = value
    return merged
