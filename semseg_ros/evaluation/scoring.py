"""Running a segmenter over a split of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray, UInt8Array
from semseg_ros.common.class_names import find_labels, unknown_names
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.folder import Dataset
from semseg_ros.datasets.reprojection import Reprojection, reproject
from semseg_ros.datasets.sensor_noise import DEPTH_SENSORS
from semseg_ros.errors import FileError, ModelError
from semseg_ros.evaluation.boundaries import BoundaryCounts
from semseg_ros.evaluation.metrics import ConfusionCounts
from semseg_ros.evaluation.thesis_protocol import segment_as_in_thesis
from semseg_ros.frame import UNLABELLED, Frame
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.segmenter import Segmenter


class Evaluation(NamedTuple):
    counts: ConfusionCounts
    classifier_seconds: float  # The median for a frame.
    boundaries: BoundaryCounts | None  # If they were asked for.
    # After a change of camera: the labels of the unchanged frames, on the same pixels.
    unchanged: ConfusionCounts | None


@dataclass(frozen=True)
class CameraChange:
    """Another camera to score a model with."""

    height: float | None = None  # Metres above the floor.
    sensor: str | None = None  # One of the DEPTH_SENSORS.

    def apply(self, frame: Frame, rng: np.random.Generator) -> Reprojection:
        view = (
            Reprojection.identity(frame) if self.height is None else reproject(frame, self.height)
        )
        if self.sensor is None:
            return view
        frame = view.frame
        depth = DEPTH_SENSORS[self.sensor](frame, rng)
        noisy = Frame(frame.rgb, depth, frame.camera, camera_height=frame.camera_height)
        return Reprojection(noisy, view.sources)


def evaluate(
    segmenter: Segmenter,
    dataset: Dataset,
    names: Sequence[str],
    workers: Workers,
    *,
    column: str | None = None,
    change: CameraChange | None = None,
    as_in_thesis: bool = False,
    with_boundaries: bool = False,
) -> Evaluation:
    """Score every pixel that has depth and a label, or else by the thesis's kinder protocol."""
    lookup = _lookup(segmenter, dataset, column)

    def label(frame: Frame, truth: UInt8Array) -> tuple[Segmentation, UInt8Array]:
        if as_in_thesis:
            return segment_as_in_thesis(segmenter, frame, truth)
        return segmenter.segment(frame), truth

    def score(index: int) -> Evaluation:
        frame, raw_ids = dataset.read(names[index])
        result, truth = label(frame, _only(lookup.take(raw_ids), frame.depth > 0))
        unchanged = None
        if change:
            original = result
            frame, sources = change.apply(frame, np.random.default_rng(index))
            is_seen = (sources >= 0) & (frame.depth > 0)
            result, truth = label(frame, _only(truth.take(sources), is_seen))
            unchanged = ConfusionCounts.of(original.rows.take(sources), original.table, truth)
        return progress.step(
            Evaluation(
                counts=ConfusionCounts.of(result.rows, result.table, truth),
                classifier_seconds=result.timings.get("classifier", 0.0),
                boundaries=BoundaryCounts.of(result.labels, truth) if with_boundaries else None,
                unchanged=unchanged,
            )
        )

    with Progress("frames", len(names)) as progress:
        by_frame = workers.map(score, range(len(names)))
    counts, seconds, boundaries, unchanged = zip(*by_frame, strict=True)
    total = reduce(add, counts)
    if not total.confusion.any():
        raise FileError(f"no pixel of these frames in {dataset.folder} has both depth and a label")
    return Evaluation(
        counts=total,
        classifier_seconds=float(np.median(seconds)),
        boundaries=reduce(add, boundaries) if with_boundaries else None,
        unchanged=reduce(add, unchanged) if change else None,
    )


def _only(truth: UInt8Array, counts: BoolArray) -> UInt8Array:
    return np.where(counts, truth, np.uint8(UNLABELLED))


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
