"""Choosing the frames of a recording that are worth labelling."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.frame import Frame

THUMBNAIL = (16, 12)  # Cells.
# A cell has wholly changed once the logarithm of its brightness or depth has by this much.
BRIGHTNESS_CHANGE, DEPTH_CHANGE = 0.3, 0.2
MIN_DEPTH_SHARE = 0.1  # Of the pixels. A frame with less depth is of no use.

_DARK_LEVEL = 16  # Grey levels, added so that noise in the dark is no change.
_SHARPNESS_SIZE = (320, 240)  # Pixels.


class FrameSketch(NamedTuple):
    cells: Float32Array  # Brightness and depth, in units of a whole change.
    sharpness: float

    @classmethod
    def of(cls, frame: Frame) -> "FrameSketch | None":
        """None for a frame with hardly any depth."""
        measured = _shrunk((frame.depth > 0).astype(np.float32))
        if measured.mean() < MIN_DEPTH_SHARE:
            return None
        gray = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
        gray = cv2.resize(gray, _SHARPNESS_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        brightness = np.log(_shrunk(gray) + _DARK_LEVEL)
        brightness -= brightness.mean()  # A change of exposure is no new view.
        depth = np.log((_shrunk(frame.depth) + 1e-3) / (measured + 1e-3))
        cells = np.concatenate([brightness / BRIGHTNESS_CHANGE, depth / DEPTH_CHANGE], axis=None)
        return cls(
            cells=cells.astype(np.float32), sharpness=float(cv2.Laplacian(gray, cv2.CV_32F).var())
        )


def choose_distinct(sketches: Sequence[FrameSketch], count: int, min_change: float) -> list[int]:
    """The indices of at most `count` frames, in order, by farthest-point sampling.

    Any two differ in at least `min_change` of the image. Of like frames, the sharpest is taken.
    """
    cells = np.array([sketch.cells for sketch in sketches])
    sharpness = np.array([sketch.sharpness for sketch in sketches])

    def changes_from(index: int) -> Float32Array:
        return np.minimum(np.abs(cells - cells[index]), 1).mean(axis=1)

    chosen: list[int] = []
    novelty = np.ones(len(sketches))  # The change from the likest chosen frame; -1 once chosen.
    while len(chosen) < count and novelty.max(initial=-1) >= min_change:
        is_alike = changes_from(int(novelty.argmax())) <= min_change
        options = np.flatnonzero(is_alike & (novelty >= min_change))
        chosen.append(int(options[sharpness[options].argmax()]))
        novelty = np.minimum(novelty, changes_from(chosen[-1]))
        novelty[chosen[-1]] = -1
    return sorted(chosen)


def _shrunk(image: Float32Array) -> Float32Array:
    return np.asarray(cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA), np.float32)
