"""Segments -> unary and pairwise features -> 3D Entangled Forest (thesis, chapter 4)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet


@dataclass(frozen=True)
class Entangled:
    recipe: Recipe
    forest: Forest

    @classmethod
    def fit(cls, training: TrainingSet) -> Entangled:
        return cls(training.recipe, training.grow_on_inputs(training.examples))

    def predict(
        self, voxels: VoxelGraph, inputs: ClassifierInput, pruning: Pruning, workers: Workers
    ) -> Prediction:
        unary, pairs = inputs.table(self.recipe), inputs.features.pairs
        probabilities = self.forest.predict(unary, pairs, pruning, workers)
        if self.recipe.blend:
            # The root halves the forest's weight, since it mostly repeats the MLP.
            probabilities = np.sqrt(probabilities) * inputs.voted(self.recipe)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Prediction(inputs.segments.of_voxel, probabilities)

    def arrays(self) -> dict[str, Array]:
        return with_prefix("forest", self.forest.arrays())

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, columns: int, classes: int
    ) -> Entangled:
        trees = without_prefix("forest", arrays)
        return cls(recipe, Forest.from_arrays(trees, columns, classes, entangled=recipe.entangled))
