"""Labels drawn over the photo."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from semseg_ros.kernels import Array

_OPACITY = 0.55
_ROW = 22  # pixels a legend entry
_MAX_NAME = 40  # characters


def overlay(rgb: Array, labels: Array, colors: Array) -> Array:
    """uint8 HxWx3: the photo tinted with each label's colour, and darkened where unlabelled."""
    table = np.zeros((256, 1, 3), np.uint8)
    table[: len(colors), 0] = colors
    tint = cv2.LUT(cv2.cvtColor(labels, cv2.COLOR_GRAY2RGB), table)
    return cv2.addWeighted(tint, _OPACITY, rgb, 1 - _OPACITY, 0, dst=tint)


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
