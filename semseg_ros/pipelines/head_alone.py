"""Segments -> features -> head, whose beliefs are smoothed and go to no further classifier."""

from __future__ import annotations

from collections.abc import Mapping

from semseg_ros.features.context import smoothed_beliefs
from semseg_ros.features.description import Description
from semseg_ros.forest.forest import Pruning
from semseg_ros.kernels import Array, Workers
from semseg_ros.pipelines.base import Lesson, Prediction
from semseg_ros.pipelines.recipe import Recipe


class HeadAlone:
    forest = None

    @classmethod
    def fit(cls, lesson: Lesson) -> HeadAlone:
        return cls()

    def predict(self, description: Description, pruning: Pruning, workers: Workers) -> Prediction:
        return Prediction(description.segments.of_voxel, smoothed_beliefs(description))

    def arrays(self) -> dict[str, Array]:
        return {}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> HeadAlone:
        return cls()
