"""Keeping a command from writing over what it reads, or over its own results."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from semseg_ros.errors import FileError


def check_no_overwrite(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """`outputs` are keyed by the option that names each. An input may be a whole folder."""
    given = {option: path for option, path in outputs.items() if path}
    sources = [source for source in inputs if source and source.exists()]
    earlier: dict[Path, str] = {}
    for option, path in given.items():
        target = path.resolve()
        for source in sources:
            if target.is_relative_to(source.resolve()) or (path.exists() and path.samefile(source)):
                raise FileError(
                    f"{option} would write {path}, which is, or is inside, the input {source}: "
                    "write somewhere else"
                )
        if target in earlier:
            raise FileError(
                f"{earlier[target]} and {option} are both {path}: give each its own name"
            )
        earlier[target] = option
