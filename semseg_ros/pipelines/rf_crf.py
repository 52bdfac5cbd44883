"""Supervoxels -> features -> random forest -> dense CRF over the voxels (thesis, chapter 3)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from semseg_ros.crf import learning
from semseg_ros.crf.mean_field import Lattices, Parameters, Widths, build_lattices, infer
from semseg_ros.features.description import Description
from semseg_ros.forest.forest import WHOLE, Forest, Pruning
from semseg_ros.kernels import SERIAL, Array, Workers
from semseg_ros.pipelines.base import Example, Lesson, Prediction, inputs, nested, part
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.progress import Progress

MAX_CRF_FRAMES = 160


@dataclass(frozen=True)
class RfCrf:
    recipe: Recipe
    forest: Forest
    parameters: Parameters | None = None

    @classmethod
    def fit(cls, lesson: Lesson) -> RfCrf:
        return cls(lesson.recipe, lesson.grow_on_inputs()).with_crf(lesson)

    def with_crf(self, lesson: Lesson) -> RfCrf:
        """Learn the CRF on the forest's outputs for frames that the forest has not seen."""
        settings = self.recipe.dense_crf
        if not settings:
            return self
        classes = self.forest.posteriors.shape[1]
        hand_set = Parameters.potts(classes, settings.smoothness_weight, settings.appearance_weight)
        if not settings.learning_steps:
            return replace(self, parameters=hand_set)

        def prepare(example: Example) -> learning.Example:
            description, truth = example.with_voxels(example.description)
            table = self.forest.predict(inputs(description, self.recipe), None, WHOLE)
            nodes, lattices, unaries = self._crf_inputs(description, table, SERIAL)
            return learning.Example(lattices, unaries, truth[nodes])

        frames = lesson.held_out[:: -(-len(lesson.held_out) // MAX_CRF_FRAMES)]
        with Progress("dense CRF", settings.learning_steps) as progress:
            learned = learning.learn(
                lesson.workers.map(prepare, frames),
                hand_set,
                iterations=settings.iterations,
                pull=settings.pull,
                steps=settings.learning_steps,
                progress=lambda _: progress.step(None),
                workers=lesson.workers,
            )
        return replace(self, parameters=learned)

    def predict(self, description: Description, pruning: Pruning, workers: Workers) -> Prediction:
        table = self.forest.predict(inputs(description, self.recipe), None, pruning, workers)
        if not (self.parameters and self.recipe.dense_crf):
            return Prediction(description.segments.of_voxel, table)
        nodes, lattices, unaries = self._crf_inputs(description, table, workers)
        iterations = self.recipe.dense_crf.iterations
        rows = np.full_like(description.segments.of_voxel, -1)
        rows[nodes] = np.arange(len(nodes))
        return Prediction(rows, infer(lattices, unaries, self.parameters, iterations, workers))

    def _crf_inputs(
        self, description: Description, table: Array, workers: Workers
    ) -> tuple[Array, Lattices, Array]:
        """The voxels that are CRF nodes, the kernels between them, and their unaries (eq. 3.8)."""
        voxels, of_voxel = description.voxels, description.segments.of_voxel
        assert voxels
        nodes = np.flatnonzero(of_voxel >= 0)
        widths = Widths(**{f.name: getattr(self.recipe.dense_crf, f.name) for f in fields(Widths)})
        surface = (values.take(nodes, 0) for values in (voxels.points, voxels.normals, voxels.lab))
        points, normals, lab = surface
        lattices = build_lattices(points, normals, lab, widths, workers)
        return nodes, lattices, np.log(table).T.take(of_voxel[nodes], axis=1).T

    def arrays(self) -> dict[str, Array]:
        crf = {"crf": learning.pack(self.parameters)} if self.parameters else {}
        return nested("forest", self.forest.arrays()) | crf

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> RfCrf:
        forest = Forest.from_arrays(part("forest", arrays), inputs, classes)
        parameters = learning.unpack(arrays["crf"], classes) if recipe.dense_crf else None
        return cls(recipe, forest, parameters)
