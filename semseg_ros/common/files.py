"""Reading text and writing files whole."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from semseg_ros.errors import FileError

MAX_TEXT_BYTES = 4_000_000


class _Loader(yaml.SafeLoader):
    """Refuses a name that is given twice, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = Counter(key.value.lower() for key, _ in node.value if isinstance(key.value, str))
        for name, count in names.most_common(1):
            if count > 1:
                raise ValueError(f"{name!r} is given twice; keep one")
        return super().construct_mapping(node, deep)


def user_path(text: str | Path) -> Path:
    """A path as a user typed it, with `~` for home."""
    # pathlib's own raises on `~typo/file`, which is only a file that is not there.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The content of a UTF-8 text file."""
    try:
        if path.stat().st_size > max_bytes:
            raise FileError(f"{path} is over {max_bytes // 10**6} MB: is it the right file?")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """The mapping in a YAML text that came from `path`."""
    try:
        content = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise FileError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise FileError(f"{path} must hold `name: value` lines")
    return content


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` only if the block finishes."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".semseg-") as folder:
            scratch = Path(folder) / path.name
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from error


def check_new_folder(folder: Path) -> None:
    """Refuse a folder to write into, unless it is missing or empty."""
    if folder.is_file() or any(folder.glob("*")):
        raise FileError(f"{folder} exists already: name a new folder")


def check_writable(path: Path) -> None:
    """Fail now, not after long work, if `atomic_write` could not write `path`."""
    try:
        if path.is_dir():
            raise FileError(f"{path} is a folder: give a file name")
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=path.parent).cleanup()
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error
