"""LabelMe's JSON: one file of shapes for each image."""

import base64
import binascii
import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageDraw
from pydantic import BaseModel, Field

from semseg_ros.common.array_types import BoolArray, UInt8Array, UInt16Array
from semseg_ros.datasets.annotations.common import (
    Annotations,
    Coordinate,
    FrameAnnotations,
    RawIds,
    Shape,
    check_shape,
    paint,
    read_lines,
    read_record,
)
from semseg_ros.errors import FileError
from semseg_ros.io.image_files import decode_image

TOOL = "LabelMe JSON"
FOLDERS = ("rgb", "label", "labelme")  # By default, LabelMe saves beside the image.
LINE_WIDTH, POINT_RADIUS = 10, 5  # Pixels, as in LabelMe's own exporters.
MIN_OUTLINE_SHARE = 0.0005  # Of the image. Smaller regions are not written.
OUTLINE_TOLERANCE = 1.5  # Pixels.

_VERSION = "5.0.0"  # Of the layout that is written.
_MIN_POINTS = {
    "polygon": 3,
    "oriented_rectangle": 4,
    "rectangle": 2,
    "circle": 2,
    "line": 2,
    "linestrip": 2,
    "point": 1,
    "points": 1,
    "mask": 2,
}


class _Drawing(BaseModel):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    mask: str | None = None  # A PNG in base64, whose corner is the first point.


class _File(BaseModel):
    shapes: list[_Drawing]
    height: int | None = Field(default=None, alias="imageHeight")
    width: int | None = Field(default=None, alias="imageWidth")


def find(folder: Path) -> Annotations | None:
    """The classes are in the order of `labels.txt`, and then in that of their first use."""
    files: dict[str, tuple[Path, _File]] = {}
    for path in sorted(path for name in FOLDERS for path in (folder / name).glob("*")):
        if path.suffix.lower() != ".json" or path.name.startswith("."):
            continue
        if path.stem in files:
            raise FileError(f"{files[path.stem][0]} and {path} label one frame: keep one")
        files[path.stem] = path, read_record(path, _File, TOOL)
    if not files:
        return None
    listed = read_lines(folder / "labels.txt") if (folder / "labels.txt").exists() else []
    ids = RawIds(listed + [drawing.label for _, file in files.values() for drawing in file.shapes])
    frames = {
        name: FrameAnnotations(path, partial(_draw, path, file, ids))
        for name, (path, file) in files.items()
        if file.shapes
    }
    return Annotations(TOOL, ids.names, frames)


def write(image: Path, labels: UInt8Array, classes: Sequence[str]) -> None:
    """Outline each region of `labels`, in a file beside its image."""
    outlines = []
    for label in np.unique(labels[labels < len(classes)]):
        region = (labels == label).astype(np.uint8)
        contours, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for contour in contours:
            area = cv2.contourArea(contour)
            points = cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, closed=True)[:, 0].tolist()
            if area >= MIN_OUTLINE_SHARE * labels.size and len(points) >= _MIN_POINTS["polygon"]:
                outlines.append((area, classes[label], points))
    # A polygon has no holes, so what it surrounds must be drawn after it.
    shapes = [
        {"label": name, "points": points, "group_id": None, "shape_type": "polygon", "flags": {}}
        for _, name, points in sorted(outlines, reverse=True)
    ]
    content = {
        "version": _VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image.name,
        "imageData": None,
        "imageHeight": labels.shape[0],
        "imageWidth": labels.shape[1],
    }
    image.with_suffix(".json").write_text(json.dumps(content), encoding="utf-8")


def _draw(path: Path, file: _File, ids: RawIds, shape: Shape) -> UInt16Array:
    """Later shapes cover earlier ones."""
    check_shape(path, (file.height or shape[0], file.width or shape[1]), shape)
    raw_ids = np.zeros(shape, np.uint16)
    for drawing in file.shapes:
        kind = drawing.shape_type or "polygon"
        if len(drawing.points) < _MIN_POINTS.get(kind, math.inf):
            raise FileError(
                f"{path}: cannot fill the {kind} of {len(drawing.points)} points that is labelled "
                f"{drawing.label!r}; draw it again as a polygon"
            )
        if kind == "mask":
            covered = _placed_mask(path, drawing, shape)
        else:
            covered = paint(shape, partial(_stroke, kind, drawing.points))
        raw_ids[covered] = ids[drawing.label]
    return raw_ids


def _stroke(kind: str, points: list[tuple[float, float]], pen: ImageDraw.ImageDraw) -> None:
    if kind == "rectangle":
        xs, ys = zip(*points, strict=True)
        pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=1, outline=1)
    elif kind in ("circle", "point", "points"):
        radius = math.dist(*points[:2]) if kind == "circle" else POINT_RADIUS
        for x, y in points[:1] if kind == "circle" else points:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=1, outline=1)
    elif kind in ("line", "linestrip"):
        pen.line(points, fill=1, width=LINE_WIDTH, joint="curve")
    else:
        pen.polygon(points, fill=1, outline=1)


def _placed_mask(path: Path, drawing: _Drawing, shape: Shape) -> BoolArray:
    name = f"the mask of {drawing.label!r} in {path}"
    try:
        pixels = decode_image(base64.b64decode(drawing.mask or ""), name)
    except binascii.Error as error:
        raise FileError(f"{name} is damaged: {error}") from error
    rows, columns = np.nonzero(np.atleast_3d(pixels).any(axis=2))
    left, top = map(int, drawing.points[0])
    points = list(zip((columns + left).tolist(), (rows + top).tolist(), strict=True))
    return paint(shape, lambda pen: pen.point(points, fill=1))
