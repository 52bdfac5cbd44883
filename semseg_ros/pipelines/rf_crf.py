"""Supervoxels -> features -> random forest -> dense CRF over the voxels (thesis, chapter 3)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf import learning
from semseg_ros.crf.mean_field import Lattices, Parameters, Widths, build_lattices, infer
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import inputs
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.recipe import DenseCrfSettings, Recipe
from semseg_ros.pipelines.training_set import TrainingSet, folds_of

# The CRF learns best from many rooms, so it takes few voxels from each of many frames.
MAX_LEARNING_FRAMES = 800
LEARNING_STRIDE = 3


@dataclass(frozen=True)
class RfCrf:
    recipe: Recipe
    forest: Forest
    parameters: Parameters | None

    @classmethod
    def fit(cls, training: TrainingSet) -> RfCrf:
        forest, settings = training.grow_on_inputs(training.examples), training.recipe.dense_crf
        return cls(training.recipe, forest, _fit_crf(training, settings) if settings else None)

    def predict(
        self, description: SegmentFeatures, pruning: Pruning, workers: Workers
    ) -> Prediction:
        table = self.forest.predict(inputs(description, self.recipe), None, pruning, workers)
        settings, of_voxel = self.recipe.dense_crf, description.segments.of_voxel
        if not (settings and self.parameters):
            return Prediction(of_voxel, table)
        nodes = np.flatnonzero(of_voxel >= 0)
        lattices, unaries = _crf_inputs(description, nodes, table, settings, workers)
        marginals = infer(lattices, unaries, self.parameters, settings.iterations, workers)
        rows = np.full_like(of_voxel, -1)
        rows[nodes] = np.arange(len(nodes))
        return Prediction(rows, marginals)

    def arrays(self) -> dict[str, Array]:
        crf = {"crf": learning.pack(self.parameters)} if self.parameters else {}
        return with_prefix("forest", self.forest.arrays()) | crf

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> RfCrf:
        forest = Forest.from_arrays(without_prefix("forest", arrays), inputs, classes)
        parameters = learning.unpack(arrays["crf"], classes) if recipe.dense_crf else None
        return cls(recipe, forest, parameters)


def _crf_inputs(
    description: SegmentFeatures,
    nodes: Array,
    table: Array,
    settings: DenseCrfSettings,
    workers: Workers,
) -> tuple[Lattices, Array]:
    """The kernels between the voxels at `nodes`, and their unaries (equation 3.8)."""
    voxels = description.voxels
    assert voxels
    widths = Widths(**{field.name: getattr(settings, field.name) for field in fields(Widths)})
    points, normals, lab = (v.take(nodes, 0) for v in (voxels.points, voxels.normals, voxels.lab))
    unaries = np.log(table).T.take(description.segments.of_voxel[nodes], axis=1).T
    return build_lattices(points, normals, lab, widths, workers), unaries


def _fit_crf(training: TrainingSet, settings: DenseCrfSettings) -> Parameters:
    """Learn on the outputs of forests for the frames that they did not train on."""
    examples = training.examples
    classes = examples[0].truth.shape[1]
    hand_set = Parameters.potts(classes, settings.smoothness_weight, settings.appearance_weight)
    if not settings.learning_steps:
        return hand_set
    folds = folds_of(examples, 2)
    forests = [
        training.grow_on_inputs([examples[i] for i in np.flatnonzero(folds != fold)])
        for fold in range(2)
    ]

    def prepare(i: int) -> learning.CrfExample:
        description, truth = examples[i].with_voxels(examples[i].description)
        table = forests[folds[i]].predict(inputs(description, training.recipe))
        nodes = np.flatnonzero(description.segments.of_voxel >= 0)[::LEARNING_STRIDE]
        lattices, unaries = _crf_inputs(description, nodes, table, settings, SERIAL)
        return learning.CrfExample(lattices, unaries, truth[nodes])

    originals = [i for i, example in enumerate(examples) if example.variant == 0]
    chosen = originals[:: len(originals) // MAX_LEARNING_FRAMES + 1]
    with Progress("dense CRF", settings.learning_steps) as progress:
        return learning.learn(
            training.workers.map(prepare, chosen),
            hand_set,
            iterations=settings.iterations,
            l2_weight=settings.pull,
            steps=settings.learning_steps,
            progress=lambda _: progress.step(None),
            workers=training.workers,
        )
