"""A colour for each class."""

import colorsys
from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Array

_KNOWN = {
    "bed": (214, 95, 190),
    "bookshelf": (140, 86, 52),
    "ceiling": (170, 228, 235),
    "chair": (226, 56, 56),
    "decoration": (255, 178, 196),
    "floor": (72, 168, 84),
    "furniture": (245, 140, 36),
    "object": (130, 84, 214),
    "sofa": (24, 150, 150),
    "table": (250, 218, 56),
    "tv": (36, 52, 140),
    "wall": (150, 164, 186),
    "window": (56, 148, 250),
}
NYU13 = tuple(_KNOWN)


def class_colors(names: Sequence[str]) -> Array:
    """uint8 Cx3 RGB. The nyu13 names always get the same colours; no two classes share one."""
    candidates = 255 * np.array(
        [
            colorsys.hsv_to_rgb(hue / 36, saturation, value)
            for value in (0.95, 0.75, 0.55)
            for saturation in (0.85, 0.6, 0.35)
            for hue in range(36)
        ]
    )
    gaps = np.full(len(candidates), np.inf)
    colors = np.zeros((len(names), 3), np.uint8)
    for index in sorted(range(len(names)), key=lambda i: names[i] not in _KNOWN):
        # Any other name gets the candidate that is farthest from the colours in use.
        colors[index] = _KNOWN.get(names[index], candidates[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(candidates - colors[index], axis=1))
    return colors
