"""Calibrating a classifier's confidence by temperature scaling (Guo et al. 2017)."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from scipy.optimize import minimize_scalar

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.evaluation.metrics import ConfusionCounts
from semseg_ros.forest.forest import NO_PRUNING
from semseg_ros.frame import UNLABELLED
from semseg_ros.pipelines.classifier import Classifier
from semseg_ros.pipelines.pixel_labels import temperature_scale
from semseg_ros.pipelines.training_set import Example

STRIDE = 11  # voxels
INVERSE_TEMPERATURES = (0.02, 5)


def calibrate(
    classifier: Classifier, held_out: Sequence[Example], workers: Workers
) -> tuple[float, ConfusionCounts]:
    """The inverse temperature at which confidence best predicts a right label, and the scores."""

    def sample(example: Example) -> tuple[Float32Array, UInt8Array]:
        voxels, inputs, labels = example.with_voxels()
        rows, table = classifier.predict(voxels, inputs, NO_PRUNING, SERIAL)
        chosen = np.flatnonzero((rows >= 0) & (labels != UNLABELLED))[::STRIDE]
        return table[rows[chosen]], labels[chosen]

    samples = workers.map(sample, held_out)

    def brier_score(inverse_temperature: float) -> float:
        total = 0.0
        for probabilities, labels in samples:
            confidence = temperature_scale(probabilities, inverse_temperature).max(axis=1)
            is_right = probabilities.argmax(axis=1) == labels
            total += float(np.square(confidence - is_right).sum())
        return total

    best = minimize_scalar(
        brier_score, bounds=INVERSE_TEMPERATURES, method="bounded", options={"xatol": 3e-3}
    ).x
    counts = (
        ConfusionCounts.of(np.arange(len(labels)), temperature_scale(probabilities, best), labels)
        for probabilities, labels in samples
    )
    return round(float(best), 3), reduce(add, counts)
