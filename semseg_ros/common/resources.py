"""Where the files that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def models_folder() -> Path:
    """The shipped models, with their recipes in `recipes/`."""
    return _shipped("models")


def config_folder() -> Path:
    """The node's parameters, camera presets and profiles."""
    return _shipped("config")


def _shipped(name: str) -> Path:
    # setup.py copies these folders into the package. A clone, which is also what editable and
    # symlink installs run, has them beside it.
    installed = _PACKAGE / "shipped" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name
