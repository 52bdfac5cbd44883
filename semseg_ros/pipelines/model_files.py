"""Model files: arrays, and one JSON card that carries the format's version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.files import atomic_write, user_path
from semseg_ros.common.resources import models_folder
from semseg_ros.errors import FileError, ModelError
from semseg_ros.io.npz import read_arrays

# Raise this with any change to the arrays or to how a feature is computed, and migrate.
# Format 2 only adds settings and stages, whose defaults are what a file of format 1 means.
FORMAT = 2
MAX_MEGABYTES = 512


def shipped_models() -> list[str]:
    return sorted(path.stem for path in models_folder().glob("*.npz"))


def find_model(name: str | Path) -> Path:
    """The file of a shipped model's name, or the path itself."""
    if str(name).lower() in shipped_models():
        return models_folder() / f"{str(name).lower()}.npz"
    path = user_path(name)
    if not path.is_file():
        raise ModelError(
            f"there is no model {str(name)!r}: give a model file or one of "
            f"{', '.join(shipped_models())}"
        )
    return path


def write_model(path: Path, card: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    text = json.dumps({"format": FORMAT, **card}).encode()
    content: dict[str, Any] = {"card": np.frombuffer(text, np.uint8), **arrays}
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **content)


def read_model(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """The card and the arrays."""
    try:
        arrays = read_arrays(path, "model", MAX_MEGABYTES)
        card = json.loads(arrays.pop("card").tobytes())
        version = card.pop("format")
    except FileError as error:
        raise ModelError(str(error)) from error
    except (KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ModelError(f"{path} is not a model: give a file from `semseg train`") from error
    if version not in range(1, FORMAT + 1):
        raise ModelError(
            f"{path} has model format {version}, but this release reads 1 to {FORMAT}: "
            "upgrade semseg_ros"
        )
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ModelError(f"{path} is damaged: {name} holds NaN or infinity")
    return card, arrays


def with_prefix(name: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Name a stage's arrays for the model file."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def without_prefix(name: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `with_prefix`."""
    prefix = f"{name}."
    return {key[len(prefix) :]: array for key, array in arrays.items() if key.startswith(prefix)}
