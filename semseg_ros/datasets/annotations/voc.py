"""Masks as in Pascal VOC, which CVAT calls "Segmentation mask": a colour for each class."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from semseg_ros.common.array_types import UInt8Array, UInt16Array
from semseg_ros.datasets.annotations.common import (
    BACKGROUND,
    Annotations,
    FrameAnnotations,
    RawIds,
    Shape,
    check_shape,
    read_lines,
)
from semseg_ros.datasets.class_table import NO_LABEL
from semseg_ros.errors import FileError
from semseg_ros.io.image_files import read_color

TOOL = "colour masks"
MASKS = "SegmentationClass"
LABEL_MAP = "labelmap.txt"  # Lines of `name:r,g,b::`.
NAME_LIST = "class_names.txt"  # Names alone, which take VOC's colours in order.

Color = tuple[int, ...]

_BORDER_INDEX = 255  # VOC outlines its things in this entry of the palette, which is void.
_PLACE_VALUES = np.array([2**16, 2**8, 1], np.int32)  # They make one number of a colour.
_MAP_LINE = re.compile(r"(.+?):\s*(?:(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3}))?\s*(?::[^:]*){0,2}")


def find(folder: Path) -> Annotations | None:
    """The classes are in the order of the label map."""
    label_map = next((p for p in (folder / LABEL_MAP, folder / NAME_LIST) if p.exists()), None)
    masks = folder / MASKS
    if not masks.is_dir() and label_map and label_map.name == LABEL_MAP:
        masks = folder / "label"
    if not masks.is_dir():
        return None
    if label_map is None:
        raise FileError(f"{masks} needs {LABEL_MAP} or {NAME_LIST} beside it, to name its colours")
    names = _read_names(label_map)
    ids = RawIds(names.values())
    raw_ids = {voc_color(_BORDER_INDEX): NO_LABEL, voc_color(0): 0}
    raw_ids |= {color: ids[name] for color, name in names.items()}
    frames = {}
    for path in sorted(masks.rglob("[!.]*.[pP][nN][gG]")):
        if _read_mask(path, raw_ids).any():
            frames[path.stem] = FrameAnnotations(path, partial(_draw, path, raw_ids))
    return Annotations(TOOL, ids.names, frames)


def write_archive(
    path: Path, label_images: Sequence[Path], classes: Sequence[str], colors: UInt8Array
) -> None:
    """A zip file that CVAT imports as "Segmentation mask 1.1", from images in those colours."""
    lines = ["# label:color_rgb:parts:actions"]
    if BACKGROUND not in classes:
        lines.append(f"{BACKGROUND}:0,0,0::")
    lines += [f"{name}:{r},{g},{b}::" for name, (r, g, b) in zip(classes, colors, strict=True)]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(LABEL_MAP, "\n".join(lines) + "\n")
        listed = "".join(f"{image.stem}\n" for image in label_images)
        archive.writestr("ImageSets/Segmentation/default.txt", listed)
        for image in label_images:
            content = BytesIO()
            Image.fromarray(read_color(image)).save(content, "PNG")
            archive.writestr(f"{MASKS}/{image.name}", content.getvalue())


def voc_color(index: int) -> Color:
    """The index's bits are dealt to red, green and blue in turn, from their highest bit down."""
    return tuple(
        sum((index >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
        for channel in range(3)
    )


def _read_names(path: Path) -> dict[Color, str]:
    lines = read_lines(path)
    if path.name == NAME_LIST:
        return {voc_color(index): name for index, name in enumerate(lines)}
    names: dict[Color, str] = {}
    for index, line in enumerate(lines):
        match = _MAP_LINE.fullmatch(line)
        if not match:
            raise FileError(f"{path}: write the line {line!r:.60} as `name:r,g,b::`")
        name, *channels = match.groups()
        color = tuple(map(int, channels)) if channels[0] else voc_color(index)
        if names.setdefault(color, name) != name:
            raise FileError(f"{path}: {names[color]!r} and {name!r} both have the colour {color}")
    return names


def _draw(path: Path, raw_ids: Mapping[Color, int], shape: Shape) -> UInt16Array:
    mask = _read_mask(path, raw_ids)
    check_shape(path, (mask.shape[0], mask.shape[1]), shape)
    return mask


def _read_mask(path: Path, raw_ids: Mapping[Color, int]) -> UInt16Array:
    pixels = read_color(path)
    mask = np.zeros(pixels.shape[:2], np.uint16)
    is_listed = np.zeros(mask.shape, np.bool_)
    packed = pixels @ _PLACE_VALUES
    for color, raw_id in raw_ids.items():
        has_color = packed == _PLACE_VALUES @ color
        mask[has_color] = raw_id
        is_listed |= has_color
    if not is_listed.all():
        color = tuple(pixels[~is_listed][0].tolist())
        raise FileError(
            f"{path} has the colour {color}, which the label map does not list: export the two "
            "together, with a colour for each class, and do not resize or compress the masks"
        )
    return mask
