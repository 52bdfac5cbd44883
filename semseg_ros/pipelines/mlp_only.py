"""Segments -> features -> head, whose beliefs are smoothed and go to no further classifier."""

from __future__ import annotations

from collections.abc import Mapping

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.features.context import smoothed_beliefs
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.forest.forest import Pruning
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet


class MlpOnly:
    forest = None

    @classmethod
    def fit(cls, training: TrainingSet) -> MlpOnly:
        return cls()

    def predict(
        self, description: SegmentFeatures, pruning: Pruning, workers: Workers
    ) -> Prediction:
        return Prediction(description.segments.of_voxel, smoothed_beliefs(description))

    def arrays(self) -> dict[str, Array]:
        return {}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> MlpOnly:
        return cls()
