"""What every classifier offers. `entangled`, `rf_crf`, `stacked` and `mlp_only` each hold one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from semseg_ros.common.array_types import Array, Float32Array, Int32Array
from semseg_ros.common.workers import Workers
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet


class Prediction(NamedTuple):
    """Class probabilities. The voxels of one segment share a row, which saves copying it."""

    rows: Int32Array  # For each voxel, or later each pixel: its row of the table, or -1.
    table: Float32Array  # A column for each class.


class Classifier(Protocol):
    @property
    def forest(self) -> Forest | None:
        """The last forest, which `semseg info` inspects."""

    @classmethod
    def fit(cls, training: TrainingSet) -> Classifier: ...

    def predict(
        self, voxels: VoxelGraph, inputs: ClassifierInput, pruning: Pruning, workers: Workers
    ) -> Prediction: ...

    def arrays(self) -> dict[str, Array]:
        """All that was learned, for the model file."""

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, columns: int, classes: int
    ) -> Classifier:
        """The inverse of `arrays`, for an input table of that many `columns`."""
