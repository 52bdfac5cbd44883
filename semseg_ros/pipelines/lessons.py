"""What `semseg teach` adds to a model: examples of classes, which like segments then take on.

A lesson comes after the classifier and changes none of its weights. So a segment that is like
no example keeps its probabilities, and nothing is forgotten.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array, Float32Array, Int64Array
from semseg_ros.common.settings import Settings
from semseg_ros.common.softmax import softmax
from semseg_ros.features.whitening import Whitening, unit_rows
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.segments.hierarchy import Segments

# Likeness is a cosine of whitened features. Changing any of these changes what stored models say.
NEAREST_WEIGHT = 0.3  # Of the nearest example, against the mean of a class's examples.
MIN_LIKENESS = 0.25  # At which a segment is as likely to take the class as to keep its own.
RIVAL_WEIGHT = 0.3  # Likeness to anything else in the lesson's frames raises that by this much.
CONTEXT_WEIGHT = 0.08  # Of the logarithm of how well the model's belief fits the examples'.
MIN_CONTEXT = 0.02
STEEPNESS = 25  # Logits for a unit of likeness.


class LessonCard(Settings):
    dataset: str
    frames: int
    class_count: int = Field(ge=2, le=255)  # Of the model before this lesson.
    labels: tuple[int, ...] = Field(min_length=1)  # The classes that it has examples of.


@dataclass(frozen=True)
class Lesson:
    """E examples of K classes, and B rivals: clusters of all else that their frames showed."""

    labels: Int64Array  # K
    whitening: Whitening
    examples: Float32Array  # ExA, whitened and of length 1, like the rivals.
    example_labels: Int64Array  # E
    rivals: Float32Array  # BxA
    rival_labels: Int64Array  # B. A cluster is no rival of its own class.
    contexts: Float32Array  # KxC: what the model took each class's examples for, scaled to 1.

    def margins(self, appearance: Float32Array) -> Float32Array:
        """SxK: by how much each segment is liker each class than it needs to be."""
        features = unit_rows(self.whitening.apply(appearance))
        to_examples, to_rivals = features @ self.examples.T, features @ self.rivals.T
        margins = np.empty((len(features), len(self.labels)), np.float32)
        for column, label in enumerate(self.labels):
            own = self.example_labels == label
            to_mean = features @ unit_rows(self.examples[own].sum(axis=0))
            to_nearest = to_examples[:, own].max(axis=1)
            likeness = to_mean + NEAREST_WEIGHT * (to_nearest - to_mean)
            to_rival = to_rivals[:, self.rival_labels != label].max(axis=1, initial=0)
            needed = np.maximum(MIN_LIKENESS + RIVAL_WEIGHT * to_rival, to_rival)
            margins[:, column] = likeness - needed
        return margins

    def revise(self, probabilities: Float32Array, margins: Float32Array) -> Float32Array:
        """Rows of probabilities, with a column more for each new class."""
        context = np.log(probabilities @ self.contexts.T + np.float32(MIN_CONTEXT))
        logits = STEEPNESS * (margins + np.float32(CONTEXT_WEIGHT) * context)
        shares = softmax(np.pad(logits, ((0, 0), (1, 0))))  # The first is for no change.
        new_classes = max(int(self.labels.max()) + 1 - probabilities.shape[1], 0)
        revised = np.pad(probabilities * shares[:, :1], ((0, 0), (0, new_classes)))
        revised[:, self.labels] += shares[:, 1:]
        return revised

    def arrays(self, number: int) -> dict[str, Array]:
        own: dict[str, Array] = {
            "mean": self.whitening.mean,
            "matrix": self.whitening.matrix.astype(np.float16),  # By far the largest.
            "examples": self.examples,
            "example_labels": self.example_labels,
            "rivals": self.rivals,
            "rival_labels": self.rival_labels,
            "contexts": self.contexts,
        }
        return with_prefix(f"lesson{number}", own)

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], number: int, card: LessonCard, width: int
    ) -> Lesson:
        """For a backbone that gives `width` features a patch."""
        own = without_prefix(f"lesson{number}", arrays)
        example_labels, rival_labels = (
            own[name].astype(np.int64).ravel() for name in ("example_labels", "rival_labels")
        )
        if sorted(card.labels) != np.unique(example_labels).tolist() or min(card.labels) < 0:
            raise ValueError(f"the examples of lesson {number} are not those of its card")

        def floats(name: str, *shape: int) -> Float32Array:
            return own[name].astype(np.float32).reshape(shape)

        return cls(
            labels=np.array(card.labels),
            whitening=Whitening(floats("mean", width), floats("matrix", width, width)),
            examples=floats("examples", len(example_labels), width),
            example_labels=example_labels,
            rivals=floats("rivals", len(rival_labels), width),
            rival_labels=rival_labels,
            contexts=floats("contexts", len(card.labels), card.class_count),
        )


def read_lessons(
    arrays: Mapping[str, Array], cards: Sequence[LessonCard], width: int, classes: int
) -> tuple[Lesson, ...]:
    """Checks that each lesson ends with the classes that the next, or the model, has."""
    counts_after = [max(card.class_count, max(card.labels) + 1) for card in cards]
    if cards and counts_after != [*(card.class_count for card in cards[1:]), classes]:
        raise ValueError("its lessons do not add up to its classes")
    return tuple(Lesson.from_arrays(arrays, i, card, width) for i, card in enumerate(cards))


def apply_lessons(
    lessons: Sequence[Lesson], prediction: Prediction, segments: Segments, appearance: Float32Array
) -> Prediction:
    """Later lessons overrule earlier ones. `appearance` is the backbone's for each segment."""
    # A classifier may give the voxels of a segment different rows, or several segments one row.
    is_labelled = (prediction.rows >= 0) & (segments.of_voxel >= 0)
    keys = prediction.rows[is_labelled] * np.int64(segments.count) + segments.of_voxel[is_labelled]
    keys, new_rows = np.unique(keys, return_inverse=True)
    old_rows, segment_of_row = np.divmod(keys, segments.count)
    rows = np.full_like(prediction.rows, -1)
    rows[is_labelled] = new_rows
    table = prediction.table[old_rows]
    for lesson in lessons:
        table = lesson.revise(table, lesson.margins(appearance)[segment_of_row])
    return Prediction(rows, table)
