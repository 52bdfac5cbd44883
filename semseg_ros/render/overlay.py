"""Labels drawn over the photo."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Frame

_OPACITY = 141  # Of 256.
_MAX_NAME = 40  # Characters.
# The legend, in pixels.
_FONT_SIZE = 14
_ROW_HEIGHT = 22
_SWATCH_SIZE = 15
_LEFT_MARGIN, _TOP_MARGIN = 8, 5
# Marks.
_MARK_SIZE = 7  # Pixels.
_HALF_RED = np.array([127, 0, 0], np.uint8)


def overlay(rgb: UInt8Array, labels: UInt8Array, colors: UInt8Array) -> UInt8Array:
    """HxWx3: the photo tinted with each label's colour, and darkened where unlabelled."""
    tints = np.zeros((256, 3), np.uint8)
    tints[: len(colors)] = colors
    return _tinted(rgb, labels, tints)


@kernel
def _tinted(rgb: UInt8Array, labels: UInt8Array, tints: UInt8Array) -> UInt8Array:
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


def with_marks(frame: Frame, points: Float32Array) -> UInt8Array:
    """The photo, tinted red around where these optical-frame points (Nx3) appear."""
    height, width = frame.depth.shape
    u, v = frame.camera.project(*points.T)
    columns = np.clip(u, 0, width - 1).astype(np.intp)
    rows = np.clip(v, 0, height - 1).astype(np.intp)
    is_marked = np.zeros((height, width), np.uint8)
    is_marked[rows, columns] = 1
    is_marked = cv2.dilate(is_marked, np.ones((_MARK_SIZE, _MARK_SIZE), np.uint8))
    return np.where(is_marked[..., None], frame.rgb // 2 + _HALF_RED, frame.rgb)


def class_shares(labels: UInt8Array, classes: Sequence[str]) -> dict[int, float]:
    """The share of the pixels that each label present has, largest first."""
    counts = np.bincount(labels.ravel(), minlength=256)[: len(classes)]
    order = np.argsort(-counts, kind="stable")
    return {int(label): float(counts[label] / labels.size) for label in order if counts[label]}


def with_legend(
    picture: UInt8Array, labels: UInt8Array, classes: Sequence[str], colors: UInt8Array
) -> UInt8Array:
    """`picture` with a panel on its right that names the classes in `labels`."""
    font = caption_font(_FONT_SIZE)
    names = {label: on_one_line(classes[label]) for label in class_shares(labels, classes)}
    picture_width = picture.shape[1]
    height = max(len(picture), _ROW_HEIGHT)
    rows = height // _ROW_HEIGHT
    columns = math.ceil(len(names) / rows)
    text_width = int(max(map(font.getlength, names.values()), default=0))
    column_width = 2 * _ROW_HEIGHT + text_width

    canvas = Image.new("RGB", (picture_width + columns * column_width, height), "white")
    canvas.paste(Image.fromarray(picture))
    draw = ImageDraw.Draw(canvas)
    for entry, (label, name) in enumerate(names.items()):
        column, row = divmod(entry, rows)
        x = picture_width + column * column_width + _LEFT_MARGIN
        y = row * _ROW_HEIGHT + _TOP_MARGIN
        swatch = (x, y, x + _SWATCH_SIZE, y + _SWATCH_SIZE)
        draw.rectangle(swatch, fill=tuple(colors[label].tolist()))
        draw.text((x + _ROW_HEIGHT, y), name, fill="black", font=font)
    return np.array(canvas)


@cache
def caption_font(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib import font_manager  # Slow to import; its font covers most alphabets.

    return ImageFont.truetype(str(font_manager.findfont("DejaVu Sans")), size)


def on_one_line(name: str) -> str:
    return " ".join(name.split())[:_MAX_NAME]
