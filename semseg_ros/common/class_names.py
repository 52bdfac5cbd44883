"""From class names, as users type them, to labels."""

from collections.abc import Iterable, Sequence

import numpy as np

from semseg_ros.common.array_types import BoolArray


def find_labels(classes: Sequence[str], names: Iterable[str]) -> list[int]:
    """The label of each name, in any letter case. Names that are no class are passed over."""
    labels = {name.casefold(): label for label, name in enumerate(classes)}
    return [labels[name.casefold()] for name in names if name.casefold() in labels]


def unknown_names(classes: Sequence[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if not find_labels(classes, [name])]


def label_mask(classes: Sequence[str], names: Iterable[str]) -> BoolArray:
    """For each of the 256 values of a label, whether it is one of these classes."""
    mask = np.zeros(256, np.bool_)
    mask[find_labels(classes, names)] = True
    return mask
