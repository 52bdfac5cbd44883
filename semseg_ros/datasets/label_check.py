"""Checking that the labels and the class table speak of the same things."""

from collections.abc import Callable, Sequence

import numpy as np

from semseg_ros.common.array_types import Int64Array
from semseg_ros.datasets.class_table import NO_LABEL, LabelSet
from semseg_ros.datasets.folder import Dataset
from semseg_ros.errors import FileError

MAX_NAMED = 12  # Ids or classes in one message.


def check_labels(
    dataset: Dataset,
    label_set: LabelSet,
    names: Sequence[str],
    say: Callable[[str], object],
    min_classes: int = 2,
) -> list[str]:
    """Name the classes that have no pixels in these frames, and the ids that are not listed.

    Refuse the frames if under `min_classes` classes are left. Returns those that are.
    """
    id_counts = np.zeros(NO_LABEL + 1, np.int64)
    for name in names:
        id_counts += np.bincount(dataset.raw_ids(name).ravel(), minlength=NO_LABEL + 1)
    present = set(label_set.lookup[id_counts > 0].tolist())
    empty = [name for label, name in enumerate(label_set.classes) if label not in present]

    problems = []
    if empty:
        problems.append(f"no pixel is labelled as {_listed([repr(name) for name in empty])}")
    if not dataset.is_nyu and (unlisted := _unlisted_ids(id_counts, label_set)):
        problems.append(f"the class table lacks the ids {_listed(unlisted)}, which count as void")
    found = len(label_set.classes) - len(empty)
    if found < min_classes:
        raise FileError(
            f"{dataset.folder}: the labels show {found} of the classes, and need {min_classes} or "
            f"more: {'; '.join(problems)}"
        )
    for problem in problems:
        say(f"warning: {dataset.folder}: {problem}")
    return [name for name in label_set.classes if name not in empty]


def _unlisted_ids(id_counts: Int64Array, label_set: LabelSet) -> list[str]:
    """Each with its share of the pixels, the commonest first."""
    unlisted = set(np.flatnonzero(id_counts[:NO_LABEL]).tolist()) - label_set.listed
    commonest_first = sorted(unlisted, key=lambda raw_id: -id_counts[raw_id])
    return [f"{i} ({id_counts[i] / id_counts.sum():.1%} of the pixels)" for i in commonest_first]


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else ""
    return ", ".join(items[:MAX_NAMED]) + more
