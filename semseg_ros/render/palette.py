"""A colour for each class."""

import colorsys
from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import UInt8Array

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

# Other classes choose from this grid in HSV.
_HUES = 36
_SATURATIONS = (0.85, 0.6, 0.35)
_VALUES = (0.95, 0.75, 0.55)


def class_colors(names: Sequence[str]) -> UInt8Array:
    """Cx3 RGB. The nyu13 names always get the same colours; no two classes share one."""
    known_first = sorted(range(len(names)), key=lambda label: names[label] not in _KNOWN)
    known = np.array([_KNOWN[name] for name in names if name in _KNOWN], np.uint8).reshape(-1, 3)
    colors = np.zeros((len(names), 3), np.uint8)
    colors[known_first] = more_colors(known, len(names))
    return colors


def more_colors(colors: UInt8Array, count: int) -> UInt8Array:
    """`colors` and new ones, `count` in all. Each new one is far from those before it."""
    candidates = 255 * np.array(
        [
            colorsys.hsv_to_rgb(hue / _HUES, saturation, value)
            for value in _VALUES
            for saturation in _SATURATIONS
            for hue in range(_HUES)
        ]
    )
    distances = np.full(len(candidates), np.inf)  # From each candidate to the colours in use.
    extended = np.zeros((count, 3), np.uint8)
    for label in range(count):
        extended[label] = colors[label] if label < len(colors) else candidates[distances.argmax()]
        distances = np.minimum(distances, np.linalg.norm(candidates - extended[label], axis=1))
    return extended
