"""COCO's JSON: polygons, run-length masks or boxes for many images in one file."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ImageDraw
from pydantic import BaseModel, Field

from semseg_ros.common.array_types import BoolArray, UInt16Array
from semseg_ros.datasets.annotations.common import (
    Annotations,
    Coordinate,
    FrameAnnotations,
    RawIds,
    Shape,
    check_shape,
    frame_name,
    paint,
    read_record,
)
from semseg_ros.errors import FileError

TOOL = "COCO JSON"
PATTERNS = ("annotations.json", "result.json", "*coco*.json", "instances*.json", "annotations/*")

# Compressed run lengths are characters from "0", each with 5 bits of a number.
_BITS, _VALUE, _IS_NEGATIVE, _HAS_MORE = 5, 0x1F, 0x10, 0x20
_MIN_POLYGON_VALUES = 6


class _Image(BaseModel):
    id: int | str
    file_name: str
    height: int
    width: int


class _Category(BaseModel):
    id: int | str
    name: str


class _Runs(BaseModel):
    counts: list[int] | str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    segmentation: list[list[Coordinate]] | _Runs | None = None
    bbox: list[Coordinate] | None = Field(default=None, max_length=4)


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def find(folder: Path) -> Annotations | None:
    """The classes are in the order of `categories`. There may be a file for each split."""
    found = {path for pattern in PATTERNS for path in folder.glob(pattern)}
    paths = sorted(path for path in found if path.suffix == ".json" and path.name[0] != ".")
    if not paths:
        return None
    files = {path: read_record(path, _File, TOOL) for path in paths}
    ids = RawIds(category.name for file in files.values() for category in file.categories)
    frames: dict[str, FrameAnnotations] = {}
    for path, file in files.items():
        raw_ids = {category.id: ids[category.name] for category in file.categories}
        by_image = defaultdict(list)
        for annotation in file.annotations:
            if annotation.category_id not in raw_ids:
                raise FileError(f"{path}: `categories` lacks the id {annotation.category_id!r}")
            by_image[annotation.image_id].append((raw_ids[annotation.category_id], annotation))
        for image in file.images:
            name, drawn = frame_name(image.file_name), by_image.get(image.id)
            if drawn and name in frames:
                raise FileError(f"{frames[name].path} and {path} both label the frame {name!r}")
            if drawn:
                frames[name] = FrameAnnotations(path, partial(_draw, path, image, drawn))
    return Annotations(TOOL, ids.names, frames)


def _draw(
    path: Path, image: _Image, annotations: list[tuple[int, _Annotation]], shape: Shape
) -> UInt16Array:
    """COCO has no order of layers, so smaller things cover larger ones."""
    check_shape(path, (image.height, image.width), shape)
    masks = [(raw_id, _mask(path, annotation, shape)) for raw_id, annotation in annotations]
    raw_ids = np.zeros(shape, np.uint16)
    for raw_id, mask in sorted(masks, key=lambda entry: -np.count_nonzero(entry[1])):
        raw_ids[mask] = raw_id
    return raw_ids


def _mask(path: Path, annotation: _Annotation, shape: Shape) -> BoolArray:
    outline = annotation.segmentation
    if not isinstance(outline, _Runs):
        return paint(shape, partial(_stroke, outline or _box_outline(annotation.bbox or [])))
    runs = _decompress(outline.counts) if isinstance(outline.counts, str) else outline.counts
    if min(runs, default=0) < 0 or sum(runs) != shape[0] * shape[1]:
        raise FileError(f"{path}: a mask of the image {annotation.image_id!r} is not of its size")
    # Runs alternate between outside and inside, down the columns.
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape, order="F")


def _box_outline(box: list[float]) -> list[list[float]]:
    if len(box) < 4:
        return []
    left, top, width, height = box
    right, bottom = left + width, top + height
    return [[left, top, right, top, right, bottom, left, bottom]]


def _stroke(polygons: list[list[float]], pen: ImageDraw.ImageDraw) -> None:
    for values in polygons:
        if len(values) >= _MIN_POLYGON_VALUES:
            pen.polygon(list(zip(values[::2], values[1::2], strict=False)), fill=1)


def _decompress(text: str) -> list[int]:
    """From the fourth on, each number is the difference to the run before last."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - ord("0")
        value |= (code & _VALUE) << shift
        shift += _BITS
        if code & _HAS_MORE:
            continue
        if code & _IS_NEGATIVE:
            value -= 1 << shift
        runs.append(value + runs[-2] if len(runs) > 2 else value)
        value = shift = 0
    return runs
