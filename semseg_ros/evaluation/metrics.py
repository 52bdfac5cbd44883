"""Scores over pixels (thesis, 5.2.2). A pixel that is left unlabelled is wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
)
from semseg_ros.frame import UNLABELLED

CONFIDENCE_BINS = 15
ROC_BINS = 200


@dataclass(frozen=True)
class ConfusionCounts:
    """Counts that add up over frames."""

    confusion: Float64Array  # C x (C+1): true class by predicted class, then unlabelled.
    # 3 x CONFIDENCE_BINS: the pixels, the correct ones, and their summed confidence.
    reliability: Float64Array
    # 2 x C x ROC_BINS: histograms of a class's probability, on other classes' pixels and its own.
    histograms: Float64Array

    @classmethod
    def of(
        cls, rows: Int32Array | Int64Array, table: Float32Array, truth: UInt8Array
    ) -> ConfusionCounts:
        """From each pixel's row in a `table` of probabilities (-1: none) and its true class."""
        classes = table.shape[1]
        known = truth != UNLABELLED
        # Count the pixels of each true class in each row, with the unlabelled ones first.
        bins = (rows[known].astype(np.int64) + 1) * classes + truth[known]
        counts = np.bincount(bins, minlength=(len(table) + 1) * classes).reshape(-1, classes)
        unlabelled, class_counts = counts[0], counts[1:].astype(float)
        one_hot_labels = np.eye(classes)[table.argmax(axis=1)]
        return cls(
            confusion=np.column_stack([class_counts.T @ one_hot_labels, unlabelled]),
            reliability=_reliability(table, class_counts),
            histograms=_probability_histograms(table, class_counts),
        )

    def __add__(self, other: ConfusionCounts) -> ConfusionCounts:
        return ConfusionCounts(
            confusion=self.confusion + other.confusion,
            reliability=self.reliability + other.reliability,
            histograms=self.histograms + other.histograms,
        )

    def summary(self) -> dict[str, float]:
        """Percentages. Means are over the classes that occur in the truth."""
        sizes = self.confusion.sum(axis=1)
        present = sizes > 0
        _, recall, iou = self._class_scores()
        pixels, correct, confidence = self.reliability
        scores = {
            "pixel_accuracy": np.trace(self.confusion) / sizes.sum(),  # Equation 5.1.
            "class_accuracy": recall[present].mean(),  # Equation 5.2.
            "mean_iou": iou[present].mean(),  # Equation 5.3.
            "weighted_iou": iou @ sizes / sizes.sum(),
            "calibration_error": np.abs(correct - confidence).sum() / max(pixels.sum(), 1),
        }
        return {name: round(100 * float(score), 2) for name, score in scores.items()}

    def report(self, classes: Sequence[str]) -> dict[str, Any]:
        """The summary, each class's percentages and the confusion matrix, as plain data."""
        percentages = np.round(100 * np.array(self._class_scores()).T, 2).tolist()
        sizes = self.confusion.sum(axis=1)
        per_class = {
            name: {"precision": precision, "recall": recall, "iou": iou, "pixels": int(size)}
            for name, (precision, recall, iou), size in zip(
                classes, percentages, sizes, strict=True
            )
        }
        confusion = self.confusion.astype(int).tolist()
        return {**self.summary(), "classes": per_class, "confusion": confusion}

    def roc(self) -> Float64Array:
        """2 x C x (ROC_BINS+1): false and true positive rates, as the threshold falls."""
        above = np.cumsum(self.histograms[..., ::-1], axis=2)
        above = np.pad(above, ((0, 0), (0, 0), (1, 0)))  # Each curve starts at the origin.
        return above / np.maximum(above[..., -1:], 1)

    def _class_scores(self) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Each class's precision, recall and IoU."""
        true_positives = np.diag(self.confusion)
        actual = self.confusion.sum(axis=1)
        predicted = self.confusion.sum(axis=0)[:-1]
        union = actual + predicted - true_positives
        precision = true_positives / np.maximum(predicted, 1)
        recall = true_positives / np.maximum(actual, 1)
        iou = true_positives / np.maximum(union, 1)
        return precision, recall, iou


def _reliability(table: Float32Array, class_counts: Float64Array) -> Float64Array:
    confidence = table.max(axis=1)
    pixels = class_counts.sum(axis=1)
    correct = class_counts[np.arange(len(table)), table.argmax(axis=1)]
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    sums = (pixels, correct, pixels * confidence)
    return np.array([np.bincount(bins, weights, CONFIDENCE_BINS) for weights in sums])


def _probability_histograms(table: Float32Array, class_counts: Float64Array) -> Float64Array:
    classes = table.shape[1]
    # Square roots spread out the small probabilities, where most of a ROC curve is decided.
    bins = np.minimum(np.sqrt(table) * ROC_BINS, ROC_BINS - 1).astype(int)
    bins += np.arange(classes) * ROC_BINS
    other_counts = class_counts.sum(axis=1, keepdims=True) - class_counts
    histograms = [
        np.bincount(bins.reshape(-1), weights.reshape(-1), classes * ROC_BINS)
        for weights in (other_counts, class_counts)
    ]
    return np.array(histograms, np.float64).reshape(2, classes, ROC_BINS)
