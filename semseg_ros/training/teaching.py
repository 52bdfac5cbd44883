"""Teaching a trained model new classes, or its own anew, from a few labelled frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, Int64Array
from semseg_ros.common.class_names import find_labels, unknown_names
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.annotations.common import BACKGROUND
from semseg_ros.datasets.class_table import NO_LABEL, LabelSet
from semseg_ros.datasets.folder import Dataset
from semseg_ros.datasets.label_check import check_labels
from semseg_ros.errors import FileError, ModelError
from semseg_ros.features.appearance import Patches
from semseg_ros.features.crops import connected_to
from semseg_ros.features.whitening import Whitening, unit_rows
from semseg_ros.frame import UNLABELLED
from semseg_ros.pipelines.lessons import Lesson, LessonCard
from semseg_ros.pipelines.model import Card, Model
from semseg_ros.render.palette import more_colors
from semseg_ros.segmenter import Segmenter
from semseg_ros.segments.hierarchy import build_segments

MAX_FRAMES = 500
MIN_PURITY = 0.5  # The share of a segment that a class must cover for it to be an example.
MIN_SMALL_PURITY = 0.15  # For a new thing that is smaller than any segment.
MIN_CORRECTION = 40  # Voxels. Smaller disagreements are mostly rough outlines.
MIN_PART = 0.2  # Of the largest part of a new class in its frame. Smaller ones are slivers.
MAX_EXAMPLES = 200  # Of a class in one lesson.
RIVALS = 64
CLUSTERING_ROUNDS = 6
SHRINKAGE = 0.5  # Of the whitening; see `Whitening.fit`.


class ClassOutcome(NamedTuple):
    name: str
    is_new: bool
    frames: int  # That gave examples.
    examples: int


class _Sighting(NamedTuple):
    """One labelled thing that the model got wrong."""

    label: int
    frame: int
    appearance: Float32Array
    probabilities: Float32Array
    size: float  # Voxels.


class _StudiedFrame(NamedTuple):
    examples: list[_Sighting]
    # Of the segments that are in no example.
    other_appearance: Float32Array
    other_labels: Int64Array  # As labelled, or else as the model has them.


def teach(
    segmenter: Segmenter,
    dataset: Dataset,
    workers: Workers,
    *,
    column: str | None = None,
    say: Callable[[str], object] = lambda _: None,
) -> tuple[Model, list[ClassOutcome]]:
    """The model with one lesson more, from the dataset's `train` split.

    Classes that the model lacks get the next ids. Unlabelled pixels and `background` stand for
    "as the model has it".
    """
    model, card = segmenter.model, segmenter.model.card
    if not model.appearance:
        raise ModelError(
            f"{segmenter.name} has no backbone, so it cannot be taught: start from household, "
            "dino40 or 3def_dino, or use `semseg train`"
        )
    label_set, names = dataset.label_set(column, min_classes=1), dataset.split("train")
    if len(names) > MAX_FRAMES:
        raise FileError(
            f"{dataset.folder} has {len(names)} labelled frames, and a lesson takes {MAX_FRAMES}: "
            "list fewer in train.txt, or use `semseg train`"
        )
    shown = check_labels(dataset, label_set, names, say, min_classes=1)
    wanted = [name for name in shown if name.casefold() != BACKGROUND]
    classes = (*card.classes, *unknown_names(card.classes, wanted))
    if len(classes) > UNLABELLED:
        raise FileError(f"{dataset.folder} would bring the classes to {len(classes)}, over 255")
    lookup = _lookup(label_set, wanted, classes)

    def study(index: int) -> _StudiedFrame:
        return progress.step(_study(segmenter, dataset, names[index], index, lookup))

    with Progress("frames", len(names)) as progress:
        frames = workers.map(study, range(len(names)))
    examples = [example for frame in frames for example in frame.examples]
    _check_examples(segmenter, dataset, classes, examples)
    lesson = _fit_lesson(examples, frames)

    lesson_card = LessonCard(
        dataset=dataset.settings.name,
        frames=len(names),
        class_count=len(card.classes),
        labels=lesson.labels.tolist(),
    )
    changes = {
        "classes": classes,
        "colors": more_colors(segmenter.colors, len(classes)).tolist(),
        "lessons": (*card.lessons, lesson_card),
    }
    taught_card = Card.model_validate(dict(card) | changes)
    taught = replace(model, card=taught_card, lessons=(*model.lessons, lesson))
    return taught, list(_outcomes(examples, classes, len(card.classes)))


def _lookup(label_set: LabelSet, wanted: Sequence[str], classes: Sequence[str]) -> Int32Array:
    """The taught model's class for each raw id, or -1."""
    translation = np.full(UNLABELLED + 1, -1, np.int32)
    translation[find_labels(label_set.classes, wanted)] = find_labels(classes, wanted)
    return translation[label_set.lookup]


def _study(
    segmenter: Segmenter, dataset: Dataset, name: str, index: int, lookup: Int32Array
) -> _StudiedFrame:
    """Find where the labels of a frame differ from the model's."""
    frame, raw_ids = dataset.read(name)
    prepared = segmenter.prepare(frame)
    voxels, result = prepared.voxels, segmenter.segment(prepared)
    segments = build_segments(voxels, segmenter.model.card.recipe.segments)
    assert segmenter.backbone  # `teach` has checked.
    appearance = Patches.of(frame, segmenter.backbone).pool(voxels, segments)
    if not segments.count:
        return _StudiedFrame([], appearance, np.empty(0, np.int64))
    rows = voxels.sample(result.rows, -1)
    probabilities = _shares(segments.of_voxel, rows, len(result.table)) @ result.table
    purities = _shares(segments.of_voxel, lookup[voxels.sample(raw_ids, NO_LABEL)], UNLABELLED)
    predicted = probabilities.argmax(axis=1)

    examples = []
    is_other = np.ones(segments.count, np.bool_)
    for label in np.flatnonzero(purities.any(axis=0)).tolist():
        purity, is_new = purities[:, label], label >= len(segmenter.classes)
        needed = np.clip(purity.max(), MIN_SMALL_PURITY, MIN_PURITY) if is_new else MIN_PURITY
        parts = list(_connected_parts((purity >= needed) & (predicted != label), segments.edges))
        sizes = [float(segments.sizes @ (purity * part)) for part in parts]
        for part, size in zip(parts, sizes, strict=True):
            if size >= (MIN_PART * max(sizes) if is_new else MIN_CORRECTION):
                weights = part * purity**2 * segments.sizes
                weights /= weights.sum()
                means = weights @ appearance, weights @ probabilities
                examples.append(_Sighting(label, index, *means, size=size))
        is_other &= (purity < needed) | (predicted == label)
    return _StudiedFrame(examples, appearance[is_other], predicted[is_other])


def _shares(of_voxel: Int32Array, values: Int32Array, count: int) -> Float32Array:
    """S x count: the share of each segment's voxels that have each value. -1 is no value."""
    sizes = np.bincount(of_voxel[of_voxel >= 0]).astype(np.float32)
    known = (of_voxel >= 0) & (values >= 0)
    entries = 1 / sizes[of_voxel[known]], (of_voxel[known], values[known])
    return coo_matrix(entries, shape=(len(sizes), count)).toarray()


def _connected_parts(chosen: BoolArray, edges: Int32Array) -> Iterator[BoolArray]:
    remaining = chosen.copy()
    while remaining.any():
        part = connected_to(int(remaining.argmax()), remaining, edges)
        remaining &= ~part
        yield part


def _check_examples(
    segmenter: Segmenter, dataset: Dataset, classes: Sequence[str], examples: Sequence[_Sighting]
) -> None:
    found = {example.label for example in examples}
    new_labels = range(len(segmenter.classes), len(classes))
    if missing := [repr(classes[label]) for label in new_labels if label not in found]:
        raise FileError(
            f"{dataset.folder}: what is labelled as {', '.join(missing)} is too small or has no "
            "depth: label it in frames that show it from nearer"
        )
    if not examples:
        raise FileError(
            f"{dataset.folder} has nothing to teach: {segmenter.name} gives these labels already"
        )


def _fit_lesson(examples: list[_Sighting], frames: Sequence[_StudiedFrame]) -> Lesson:
    labels = np.unique([example.label for example in examples])
    largest_first = sorted(examples, key=lambda example: -example.size)
    by_class = [[e for e in largest_first if e.label == label][:MAX_EXAMPLES] for label in labels]
    kept = [example for group in by_class for example in group]
    appearance = np.array([example.appearance for example in kept])
    others = np.concatenate([frame.other_appearance for frame in frames])
    whitening = Whitening.fit(np.concatenate([others, appearance]), SHRINKAGE)
    rivals, rival_labels = _cluster(
        unit_rows(whitening.apply(others)), np.concatenate([f.other_labels for f in frames])
    )
    contexts = np.array([np.mean([e.probabilities for e in group], axis=0) for group in by_class])
    return Lesson(
        labels=labels,
        whitening=whitening,
        examples=unit_rows(whitening.apply(appearance)),
        example_labels=np.array([example.label for example in kept]),
        rivals=rivals,
        rival_labels=rival_labels,
        contexts=contexts / contexts.max(axis=1, keepdims=True),
    )


def _cluster(features: Float32Array, labels: Int64Array) -> tuple[Float32Array, Int64Array]:
    """Spherical k-means: the centres, and the commonest label in each."""
    if not len(features):
        return features, labels
    count = min(RIVALS, len(features))
    centers = features[np.arange(count) * len(features) // count]
    for _ in range(CLUSTERING_ROUNDS):
        members = np.eye(count, dtype=np.float32)[(features @ centers.T).argmax(axis=1)]
        centers = unit_rows(members.T @ features)
    votes = members.T @ np.eye(labels.max() + 1, dtype=np.float32)[labels]
    return centers, votes.argmax(axis=1)


def _outcomes(
    examples: Sequence[_Sighting], classes: Sequence[str], old_count: int
) -> Iterator[ClassOutcome]:
    for label in sorted({example.label for example in examples}):
        frames = [example.frame for example in examples if example.label == label]
        yield ClassOutcome(classes[label], label >= old_count, len(set(frames)), len(frames))
