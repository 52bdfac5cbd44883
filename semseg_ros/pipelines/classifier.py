"""What the pipelines have in common: their training data, their inputs and their interface."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet


class Prediction(NamedTuple):
    rows: Array  # int32 G: each voxel's row of the table, or -1.
    table: Array  # float32 RxC class probabilities.


class Classifier(Protocol):
    @property
    def forest(self) -> Forest | None: ...

    @classmethod
    def fit(cls, training: TrainingSet) -> Classifier: ...

    def predict(
        self, description: SegmentFeatures, pruning: Pruning, workers: Workers
    ) -> Prediction: ...

    def arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> Classifier: ...
