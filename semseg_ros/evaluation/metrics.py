"""Scores over pixels (thesis, 5.2.2). A pixel that is left unlabelled is wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.frame import UNLABELLED

CONFIDENCE_BINS = 15
ROC_BINS = 200


@dataclass(frozen=True)
class ConfusionCounts:
    """Counts that add up over frames."""

    confusion: Array  # C x (C+1): true class by predicted class, then unlabelled.
    reliability: Array  # 3 x CONFIDENCE_BINS: pixels, right ones, and their summed confidence.
    scores: Array  # 2 x C x ROC_BINS: a class's probability on other classes' pixels, and its own.

    @classmethod
    def of(cls, rows: Array, table: Array, truth: Array) -> ConfusionCounts:
        """From each pixel's row of probabilities (-1: none) and its true class (255: void)."""
        classes, known = table.shape[1], truth != UNLABELLED
        pairs = (rows[known].astype(np.int64) + 1) * classes + truth[known]
        counts = np.bincount(pairs, minlength=(len(table) + 1) * classes).reshape(-1, classes)
        missed, counts = counts[0], counts[1:].astype(float)
        labels, confidence, sizes = table.argmax(axis=1), table.max(axis=1), counts.sum(axis=1)
        confusion = np.column_stack([counts.T @ np.eye(classes)[labels], missed])

        bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
        sums = (sizes, counts[np.arange(len(table)), labels], sizes * confidence)
        reliability = np.array([np.bincount(bins, values, CONFIDENCE_BINS) for values in sums])

        # Roots spread out the small probabilities, where most of a ROC curve is decided.
        places = np.minimum(np.sqrt(table) * ROC_BINS, ROC_BINS - 1).astype(int)
        places = (places + np.arange(classes) * ROC_BINS).reshape(-1)
        sides = (sizes[:, None] - counts, counts)
        scores = np.array([np.bincount(places, s.reshape(-1), classes * ROC_BINS) for s in sides])
        return cls(confusion, reliability, scores.reshape(2, classes, ROC_BINS))

    def __add__(self, other: ConfusionCounts) -> ConfusionCounts:
        return ConfusionCounts(
            self.confusion + other.confusion,
            self.reliability + other.reliability,
            self.scores + other.scores,
        )

    def summary(self) -> dict[str, float]:
        """Percentages. Means are over the classes that occur in the truth."""
        sizes = self.confusion.sum(axis=1)
        present = sizes > 0
        _, recall, iou = self._class_scores()
        pixels, right, confidence = self.reliability
        scores = {
            "pixel_accuracy": np.trace(self.confusion) / sizes.sum(),
            "class_accuracy": recall[present].mean(),
            "mean_iou": iou[present].mean(),
            "weighted_iou": iou @ sizes / sizes.sum(),
            "calibration_error": np.abs(right - confidence).sum() / max(pixels.sum(), 1),
        }
        return {name: round(100 * float(score), 2) for name, score in scores.items()}

    def report(self, classes: Sequence[str]) -> dict[str, Any]:
        """The summary, each class's percentages and the confusion matrix, as plain data."""
        rows = np.round(100 * np.array(self._class_scores()).T, 2).tolist()
        sizes = self.confusion.sum(axis=1)
        per_class = {
            name: dict(zip(("precision", "recall", "iou"), row, strict=True), pixels=int(size))
            for name, row, size in zip(classes, rows, sizes, strict=True)
        }
        confusion = self.confusion.astype(int).tolist()
        return {**self.summary(), "classes": per_class, "confusion": confusion}

    def roc(self) -> Array:
        """2 x C x (ROC_BINS+1): each class's false and true positive rates, as the bar falls."""
        above = np.pad(np.cumsum(self.scores[..., ::-1], axis=2), ((0, 0), (0, 0), (1, 0)))
        return above / np.maximum(above[..., -1:], 1)

    def _class_scores(self) -> tuple[Array, Array, Array]:
        hits = np.diag(self.confusion)
        true, claimed = self.confusion.sum(axis=1), self.confusion.sum(axis=0)[:-1]
        precision, recall, iou = hits / np.maximum([claimed, true, true + claimed - hits], 1)
        return precision, recall, iou
