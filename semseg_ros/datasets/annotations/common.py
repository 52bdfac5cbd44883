"""What the readers of all tools share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field, ValidationError

from semseg_ros.common.array_types import BoolArray, UInt16Array
from semseg_ros.common.files import read_text
from semseg_ros.datasets.class_table import NO_LABEL
from semseg_ros.errors import FileError

BACKGROUND = "background"  # Raw id 0, which is also that of all that is not drawn.
MAX_JSON_MEGABYTES = 200  # LabelMe may store the photo in its file.
MAX_COORDINATE = 100_000  # Pixels.

_BACKGROUND_NAMES = {BACKGROUND, "_background_", "__background__"}
_IGNORED_NAMES = {"__ignore__", "ignored", "void"}

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Shape = tuple[int, int]  # Rows and columns.
Record = TypeVar("Record", bound=BaseModel)


class FrameAnnotations(NamedTuple):
    path: Path
    draw: Callable[[Shape], UInt16Array]  # The raw ids, for a frame of that shape.


@dataclass(frozen=True)
class Annotations:
    tool: str
    names: tuple[str, ...]  # By raw id.
    frames: Mapping[str, FrameAnnotations]  # Only those in which something is drawn.


class RawIds:
    """Numbers class names in the order given. Names that differ in case only are one class."""

    def __init__(self, names: Iterable[str]) -> None:
        spellings = {BACKGROUND: BACKGROUND}
        for name in map(str.strip, names):
            if name and name.casefold() not in _BACKGROUND_NAMES | _IGNORED_NAMES:
                spellings.setdefault(name.casefold(), name)
        self.names = tuple(spellings.values())
        self._ids = {name: raw_id for raw_id, name in enumerate(spellings)}
        self._ids |= dict.fromkeys(_BACKGROUND_NAMES, 0)

    def __getitem__(self, name: str) -> int:
        return self._ids.get(name.strip().casefold(), NO_LABEL)


def read_record(path: Path, kind: type[Record], tool: str) -> Record:
    """A JSON file, checked against `kind`."""
    try:
        return kind.model_validate_json(read_text(path, MAX_JSON_MEGABYTES * 10**6))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the file"
        raise FileError(f"{path} is not {tool}: {place}: {problem['msg']}") from None


def read_lines(path: Path) -> list[str]:
    """The lines of a text file that are neither empty nor comments."""
    lines = map(str.strip, read_text(path).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def frame_name(image_path: str) -> str:
    """Tools that run on Windows write paths with backslashes."""
    return PureWindowsPath(image_path).stem


def check_shape(path: Path, drawn_on: Shape, shape: Shape) -> None:
    if drawn_on != shape:
        raise FileError(
            f"{path} was drawn on an image of {drawn_on[1]}x{drawn_on[0]}, but its frame is "
            f"{shape[1]}x{shape[0]}: label the images at their own size"
        )


def paint(shape: Shape, strokes: Callable[[ImageDraw.ImageDraw], object]) -> BoolArray:
    """The pixels that `strokes` fills with 1."""
    canvas = Image.new("L", shape[::-1])
    strokes(ImageDraw.Draw(canvas))
    return np.array(canvas) > 0
