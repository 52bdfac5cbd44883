"""Segments -> features -> MLP -> a vote among neighbours, with no classifier after it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.forest.forest import Pruning
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet


@dataclass(frozen=True)
class MlpOnly:
    recipe: Recipe
    forest = None

    @classmethod
    def fit(cls, training: TrainingSet) -> MlpOnly:
        return cls(training.recipe)

    def predict(
        self, voxels: VoxelGraph, inputs: ClassifierInput, pruning: Pruning, workers: Workers
    ) -> Prediction:
        return Prediction(inputs.segments.of_voxel, inputs.voted(self.recipe))

    def arrays(self) -> dict[str, Array]:
        return {}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, columns: int, classes: int
    ) -> MlpOnly:
        return cls(recipe)
