"""Segments -> unary and pairwise features -> 3D Entangled Forest (thesis, chapter 4)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from semseg_ros.features.context import smoothed_beliefs
from semseg_ros.features.description import Description
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.kernels import Array, Workers
from semseg_ros.pipelines.base import Lesson, Prediction, inputs, nested, part
from semseg_ros.pipelines.recipe import Recipe


@dataclass(frozen=True)
class Entangled:
    recipe: Recipe
    forest: Forest

    @classmethod
    def fit(cls, lesson: Lesson) -> Entangled:
        return cls(lesson.recipe, lesson.grow_on_inputs(lesson.examples))

    def predict(self, description: Description, pruning: Pruning, workers: Workers) -> Prediction:
        unary = inputs(description, self.recipe)
        table = self.forest.predict(unary, description.pairs, pruning, workers)
        if self.recipe.blend:
            # The forest has half a say, since it mostly repeats the head.
            table = np.sqrt(table) * smoothed_beliefs(description)
            table /= table.sum(axis=1, keepdims=True)
        return Prediction(description.segments.of_voxel, table)

    def arrays(self) -> dict[str, Array]:
        return nested("forest", self.forest.arrays())

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> Entangled:
        trees = part("forest", arrays)
        return cls(recipe, Forest.from_arrays(trees, inputs, classes, entangled=recipe.entangled))
