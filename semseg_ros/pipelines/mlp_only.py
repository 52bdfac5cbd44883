"""Segments -> features -> MLP -> a vote among neighbours, with no classifier after it."""

from __future__ import annotations

from collections.abc import Mapping

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.features.context import neighbor_vote
from semseg_ros.forest.forest import Pruning
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet


class MlpOnly:
    forest = None

    @classmethod
    def fit(cls, training: TrainingSet) -> MlpOnly:
        return cls()

    def predict(
        self, voxels: VoxelGraph, inputs: ClassifierInput, pruning: Pruning, workers: Workers
    ) -> Prediction:
        segments = inputs.segments
        return Prediction(segments.of_voxel, neighbor_vote(segments, inputs.mlp_probabilities))

    def arrays(self) -> dict[str, Array]:
        return {}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, columns: int, classes: int
    ) -> MlpOnly:
        return cls()
