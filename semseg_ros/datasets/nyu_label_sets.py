"""The label sets of NYU Depth v2 that ship with the package."""

from functools import cache
from typing import Any

from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.resources import models_folder
from semseg_ros.datasets.class_table import LabelSet, label_set_of

RAW_IDS = range(1, 895)
PUBLISHED = ("nyu13", "nyu4", "nyu40", "handa13")  # These are columns of NYU's class table.


def label_set_names() -> list[str]:
    return list(_definitions())


def classes_by_raw_id(name: str) -> dict[int, str]:
    """The class of each raw id, which is empty for void."""
    definition = _definitions()[name]
    if "extends" in definition:
        classes = classes_by_raw_id(definition["extends"])
    else:
        classes = dict.fromkeys(RAW_IDS, definition["rest"])
    return classes | {i: label for label, ids in definition["classes"].items() for i in ids}


def shipped_label_set(name: str) -> LabelSet:
    return label_set_of(name, classes_by_raw_id(name), _order(name))


def _order(name: str) -> list[str]:
    """Alphabetical, but a set that extends another keeps that one's ids."""
    base = _definitions()[name].get("extends")
    own = sorted(set(classes_by_raw_id(name).values()), key=str.casefold)
    return _order(base) + own if base else own


@cache
def _definitions() -> dict[str, Any]:
    path = models_folder() / "nyu_label_sets.yaml"
    return parse_yaml(read_text(path), path)
