"""How well the borders between labels follow the true ones (boundary F1; Csurka et al. 2013)."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from semseg_ros.common.array_types import BoolArray, UInt8Array
from semseg_ros.frame import UNLABELLED

TOLERANCE = 0.005  # As a share of the image's diagonal: 4 pixels at 640x480.


@dataclass(frozen=True)
class BoundaryCounts:
    """Counts of border pixels that add up over frames.

    A border pixel is matched if the other image has one of the same class within the TOLERANCE.
    """

    predicted: int
    predicted_matched: int
    true: int
    true_matched: int

    @classmethod
    def of(cls, labels: UInt8Array, truth: UInt8Array) -> BoundaryCounts:
        """Datasets leave void strips along borders, so the nearest true class fills narrow ones."""
        radius = max(round(TOLERANCE * float(np.hypot(*truth.shape))), 1)
        truth = _fill_narrow_voids(truth, radius)
        labels = np.where(truth == UNLABELLED, truth, labels)
        on_predicted, on_true = _borders(labels), _borders(truth)
        return cls(
            predicted=int(on_predicted.sum()),
            predicted_matched=_count_matched(labels, on_predicted, truth, on_true, radius),
            true=int(on_true.sum()),
            true_matched=_count_matched(truth, on_true, labels, on_predicted, radius),
        )

    def __add__(self, other: BoundaryCounts) -> BoundaryCounts:
        return BoundaryCounts(
            predicted=self.predicted + other.predicted,
            predicted_matched=self.predicted_matched + other.predicted_matched,
            true=self.true + other.true,
            true_matched=self.true_matched + other.true_matched,
        )

    def f1(self) -> float:
        """The harmonic mean of precision and recall, in percent."""
        precision = self.predicted_matched / max(self.predicted, 1)
        recall = self.true_matched / max(self.true, 1)
        return round(200 * precision * recall / (precision + recall), 2) if recall else 0.0


def _fill_narrow_voids(truth: UInt8Array, radius: int) -> UInt8Array:
    square = np.ones((3, 3), np.uint8)
    for _ in range(radius):
        # UNLABELLED is the largest label, so the least one around is a class if there is any.
        truth = np.where(truth == UNLABELLED, cv2.erode(truth, square), truth)
    return truth


def _borders(labels: UInt8Array) -> BoolArray:
    """The labelled pixels that have a pixel of another class beside, above or below them."""
    known = labels != UNLABELLED
    borders = np.zeros(labels.shape, np.bool_)
    for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        differ = (labels[first] != labels[second]) & known[first] & known[second]
        borders[first] |= differ
        borders[second] |= differ
    return borders


def _count_matched(
    labels: UInt8Array,
    borders: BoolArray,
    others: UInt8Array,
    other_borders: BoolArray,
    radius: int,
) -> int:
    """How many border pixels have one of the other image, of their class, in the square around."""
    padded = np.pad(np.where(other_borders, others, UNLABELLED), radius, constant_values=UNLABELLED)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2)
    rows, columns = np.nonzero(borders)
    is_same = windows[rows, columns] == labels[rows, columns, None, None]
    return int(is_same.any(axis=(1, 2)).sum())
