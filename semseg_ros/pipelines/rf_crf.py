"""Supervoxels -> features -> random forest -> dense CRF over the voxels (thesis, chapter 3)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, Int64Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.dense_settings import DenseCrfSettings
from semseg_ros.crf.learning import CrfExample, learn, pack, unpack
from semseg_ros.crf.mean_field import DenseCrfParameters, Lattices, build_lattices, infer
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import TrainingSet
from semseg_ros.segments.regions import pool_blocks

_MAX_COORDINATE = 100  # m. Only a wild lens gives more, which would not fit the lattice.

# The CRF learns best from many rooms, so it takes few voxels from each of many frames.
MAX_LEARNING_FRAMES = 800
LEARNING_STRIDE = 3


@dataclass(frozen=True)
class RfCrf:
    recipe: Recipe
    forest: Forest
    parameters: DenseCrfParameters | None  # None in a recipe without the CRF.

    @classmethod
    def fit(cls, training: TrainingSet) -> RfCrf:
        forest = training.grow_on_inputs(training.examples)
        settings = training.recipe.dense_crf
        return cls(training.recipe, forest, _fit_crf(training, settings) if settings else None)

    def predict(
        self, voxels: VoxelGraph, inputs: ClassifierInput, pruning: Pruning, workers: Workers
    ) -> Prediction:
        probabilities = self.forest.predict(inputs.table(self.recipe), None, pruning, workers)
        by_segment = Prediction(inputs.segments.of_voxel, probabilities)
        settings = self.recipe.dense_crf
        if not (settings and self.parameters):
            return by_segment

        rows, nodes = pool_blocks(by_segment.rows, voxels.width, settings.block)
        lattices = _lattices(voxels, nodes, settings, workers)
        unaries = _unaries(by_segment, nodes)
        marginals = infer(lattices, unaries, self.parameters, settings.iterations, workers)
        return Prediction(rows, marginals)

    def arrays(self) -> dict[str, Array]:
        crf = {"crf": pack(self.parameters)} if self.parameters else {}
        return with_prefix("forest", self.forest.arrays()) | crf

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, columns: int, classes: int
    ) -> RfCrf:
        forest = Forest.from_arrays(without_prefix("forest", arrays), columns, classes)
        parameters = unpack(arrays["crf"], classes) if recipe.dense_crf else None
        return cls(recipe, forest, parameters)


def _lattices(
    voxels: VoxelGraph, nodes: Int64Array, settings: DenseCrfSettings, workers: Workers
) -> Lattices:
    """The smoothness and appearance kernels between the voxels at `nodes`."""
    points, normals, lab = (v.take(nodes, 0) for v in (voxels.points, voxels.normals, voxels.lab))
    points = points.clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    return build_lattices(points, normals, lab, settings.widths(), workers)


def _unaries(forest_output: Prediction, nodes: Int64Array) -> Float32Array:
    """NxC log-probabilities of the voxels at `nodes` (equation 3.8)."""
    by_class = np.log(forest_output.table).T  # The CRF works on a row for each class.
    return by_class.take(forest_output.rows[nodes], axis=1).T


def _fit_crf(training: TrainingSet, settings: DenseCrfSettings) -> DenseCrfParameters:
    """Learn on the outputs of forests for the frames that they did not train on."""
    hand_set = DenseCrfParameters.potts(
        training.classes, settings.smoothness_weight, settings.appearance_weight
    )
    if not settings.learning_steps:
        return hand_set
    examples, folds = training.examples, training.folds(2)
    forests = [
        training.grow_on_inputs([examples[i] for i in np.flatnonzero(folds != fold)])
        for fold in range(2)
    ]

    def crf_example(i: int) -> CrfExample:
        voxels, inputs, labels = examples[i].with_voxels()
        probabilities = forests[folds[i]].predict(inputs.table(training.recipe))
        by_segment = Prediction(inputs.segments.of_voxel, probabilities)
        nodes = np.flatnonzero(by_segment.rows >= 0)[::LEARNING_STRIDE]
        lattices = _lattices(voxels, nodes, settings, SERIAL)
        return CrfExample(lattices, _unaries(by_segment, nodes), labels[nodes])

    originals = [i for i, example in enumerate(examples) if example.truth.variant == 0]
    chosen = originals[:: len(originals) // MAX_LEARNING_FRAMES + 1]
    with Progress("dense CRF", settings.learning_steps) as progress:
        return learn(
            training.workers.map(crf_example, chosen),
            hand_set,
            iterations=settings.iterations,
            l2_weight=settings.pull,
            steps=settings.learning_steps,
            progress=lambda _: progress.step(None),
            workers=training.workers,
        )
