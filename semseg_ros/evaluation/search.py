"""Search AP: how well a model leads a robot to a thing that it is asked for.

Each frame offers the pixel with depth that is likeliest to be of the class. Frames are ranked by
that probability, and the average precision is taken over those that show the class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray
from semseg_ros.common.class_names import find_labels
from semseg_ros.scene.segmentation import Segmentation

HIT_RADIUS = 10  # Pixels from a true one.
MIN_PIXELS = 450  # A frame that shows fewer of the class, but some, is left out.

# By their names in NYU Depth v2.
SEARCH_CLASSES = (
    *("bottle", "cup", "bowl", "laptop", "monitor", "keyboard", "telephone", "garbage bin"),
    *("backpack", "plant", "microwave", "printer", "shoe", "basket", "person", "door", "lamp"),
    *("stove", "remote control", "stuffed animal", "vase"),
)


class Guess(NamedTuple):
    """A frame's offer for one class."""

    probability: float
    is_hit: bool
    true_pixels: int


def guess(result: Segmentation, name: str, truth: BoolArray) -> Guess:
    """`truth` marks the pixels of the class. Of equally likely pixels, the first is offered."""
    (label,) = find_labels(result.classes, [name])
    has_depth = result.frame.depth > 0
    by_row = np.append(result.table[:, label], np.float32(0))  # Row -1 is the last.
    probabilities = np.where(has_depth, by_row[result.rows], -1)
    best = np.unravel_index(probabilities.argmax(), probabilities.shape)
    true_pixels = np.argwhere(truth & has_depth)
    is_hit = (np.linalg.norm(true_pixels - best, axis=1) <= HIT_RADIUS).any()
    return Guess(float(probabilities[best]), bool(is_hit), len(true_pixels))


def average_precision(guesses: Sequence[Guess]) -> float:
    """In percent; NaN if no frame shows the class."""
    counted = [g for g in guesses if not 0 < g.true_pixels < MIN_PIXELS]
    showing = sum(g.true_pixels > 0 for g in counted)
    ranked = sorted(counted, key=lambda g: (-g.probability, g.is_hit))  # Ties count against us.
    hits = np.array([g.is_hit for g in ranked], np.bool_)
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return 100 * float(precisions[hits].sum()) / showing if showing else float("nan")
