"""Labels drawn over the photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel

_OPACITY = 141  # of 256
_ROW = 22  # pixels a legend entry
_MAX_NAME = 40  # characters


def overlay(rgb: Array, labels: Array, colors: Array) -> Array:
    """uint8 HxWx3: the photo tinted with each label's colour, and darkened where unlabelled."""
    tints = np.zeros((256, 3), np.uint8)
    tints[: len(colors)] = colors
    return _tinted(rgb, labels, tints)


@kernel
def _tinted(rgb: Array, labels: Array, tints: Array) -> Array:
    picture = np.empty(rgb.shape, np.uint8)
    for v in range(len(rgb)):
        for u in range(rgb.shape[1]):
            for channel in range(3):
                picture[v, u, channel] = tints[labels[v, u], channel]
        # Over a flat row, the blend vectorises.
        tint, photo = picture[v].ravel(), rgb[v].ravel()
        for i in range(tint.size):
            tint[i] = (_OPACITY * tint[i] + (256 - _OPACITY) * photo[i] + 128) >> 8
    return picture


def class_shares(labels: Array, classes: Sequence[str]) -> dict[int, float]:
    """The share of the pixels that each label present has, largest first."""
    counts = np.bincount(labels.ravel(), minlength=256)[: len(classes)]
    order = np.argsort(-counts, kind="stable")
    return {int(label): float(counts[label] / labels.size) for label in order if counts[label]}


def with_legend(picture: Array, labels: Array, classes: Sequence[str], colors: Array) -> Array:
    """`picture` with a panel on its right that names the classes in `labels`."""
    from matplotlib import font_manager  # Slow to import; its font covers most alphabets.

    font = ImageFont.truetype(str(font_manager.findfont("DejaVu Sans")), 14)
    names = {i: " ".join(classes[i].split())[:_MAX_NAME] for i in class_shares(labels, classes)}
    height = max(len(picture), _ROW)
    rows = height // _ROW
    column_width = 2 * _ROW + int(max(map(font.getlength, names.values()), default=0))
    columns = -(-len(names) // rows)
    canvas = Image.new("RGB", (picture.shape[1] + columns * column_width, height), "white")
    canvas.paste(Image.fromarray(picture))
    draw = ImageDraw.Draw(canvas)
    for place, (label, name) in enumerate(names.items()):
        x, y = picture.shape[1] + place // rows * column_width + 8, place % rows * _ROW + 5
        draw.rectangle((x, y, x + 15, y + 15), fill=tuple(colors[label].tolist()))
        draw.text((x + _ROW, y), name, fill="black", font=font)
    return np.array(canvas)
