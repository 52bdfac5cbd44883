"""Running a segmenter over a split of a dataset."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import UInt8Array
from semseg_ros.common.class_names import find_labels, unknown_names
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.folder import Dataset, LabelledFrame
from semseg_ros.errors import FileError, ModelError
from semseg_ros.evaluation.metrics import ConfusionCounts
from semseg_ros.frame import UNLABELLED
from semseg_ros.segmenter import Segmenter


class Evaluation(NamedTuple):
    counts: ConfusionCounts
    classifier_seconds: float  # The median for a frame.


def evaluate(
    segmenter: Segmenter,
    dataset: Dataset,
    names: Sequence[str],
    workers: Workers,
    *,
    column: str | None = None,
    alter: Callable[[LabelledFrame, np.random.Generator], LabelledFrame] | None = None,
) -> Evaluation:
    """Score every pixel that has depth and a label. `alter` first changes each frame."""
    lookup = _lookup(segmenter, dataset, column)

    def score(index: int) -> Evaluation:
        example = dataset.read(names[index])
        frame, labels = alter(example, np.random.default_rng(index)) if alter else example
        result = segmenter.segment(frame)
        truth = np.where(frame.depth > 0, lookup.take(labels), np.uint8(UNLABELLED))
        counts = ConfusionCounts.of(result.rows, result.table, truth)
        return progress.step(Evaluation(counts, result.timings.get("classifier", 0.0)))

    with Progress("frames", len(names)) as progress:
        by_frame, seconds = zip(*workers.map(score, range(len(names))), strict=True)
    total = reduce(add, by_frame)
    if not total.confusion.any():
        raise FileError(f"no pixel of these frames in {dataset.folder} has both depth and a label")
    return Evaluation(total, float(np.median(seconds)))


def _lookup(segmenter: Segmenter, dataset: Dataset, column: str | None) -> UInt8Array:
    """The model's class for each raw id, matched by name."""
    learned = segmenter.model.card.recipe.classes
    label_set = dataset.label_set(column or (learned if dataset.has_label_set(learned) else None))
    if unknown := unknown_names(segmenter.classes, label_set.classes):
        raise ModelError(
            f"{segmenter.name} does not know the classes {', '.join(unknown[:8])} of the column "
            f"{label_set.name!r}: choose another column of the class table"
        )
    translation = np.full(UNLABELLED + 1, UNLABELLED, np.uint8)
    translation[: len(label_set.classes)] = find_labels(segmenter.classes, label_set.classes)
    return translation[label_set.lookup]
