"""Offset forest -> CRF on the segment graph -> multi-scale decomposition -> stacked forest.

After Thøgersen's slides. Each stage trains on out-of-fold outputs of the one before.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.crf.segment_graph import (
    EDGE_FEATURES,
    GraphCrf,
    PseudoLikelihood,
    SegmentGraph,
    segment_graph,
)
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.features.offset import CHANNELS, OFFSET, box_means
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.forest.growing import class_weights
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import inputs
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.offset_forest import OffsetForest
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example, TrainingSet, folds_of

SCALES = (0.02, 0.05, 0.11, 0.30)  # Metres.


@dataclass(frozen=True)
class Stacked:
    recipe: Recipe
    offset_forest: OffsetForest | None
    crf: GraphCrf
    forest: Forest | None

    @classmethod
    def fit(cls, training: TrainingSet) -> Stacked:
        recipe = training.recipe
        examples, held_out = (
            _with_voxels(training.examples, training),
            _with_voxels(training.held_out, training),
        )

        offset_forest: OffsetForest | None = None
        guesses: Sequence[Array | None] = [None] * len(examples)
        if recipe.offsets:
            offset_forest, guesses = OffsetForest.fit(examples, recipe.offsets, training)

        graphs = [_graph(e.description, recipe, g) for e, g in zip(examples, guesses, strict=True)]
        checks = [
            _graph(
                e.description,
                recipe,
                offset_forest.predict(e.description) if offset_forest else None,
            )
            for e in held_out
        ]
        crf, confidences = _fit_crf(graphs, checks, training)
        if not recipe.forest:
            return cls(recipe, offset_forest, crf, None)

        def features(i: int) -> Array:
            return _stack(examples[i].description, graphs[i], confidences[i])

        forest = training.grow(examples, features, recipe.forest, crf.edge_weights.shape[1])
        return cls(recipe, offset_forest, crf, forest)

    def predict(
        self, description: SegmentFeatures, pruning: Pruning, workers: Workers
    ) -> Prediction:
        guess = self.offset_forest.predict(description, workers) if self.offset_forest else None
        graph = _graph(description, self.recipe, guess)
        table = self.crf.predict(graph)
        if self.forest:
            table = self.forest.predict(_stack(description, graph, table), None, pruning, workers)
        return Prediction(description.segments.of_voxel, table)

    def arrays(self) -> dict[str, Array]:
        arrays = {"node_weights": self.crf.node_weights, "edge_weights": self.crf.edge_weights}
        if self.offset_forest:
            arrays["offsets"] = self.offset_forest.offsets
            arrays |= with_prefix("offset_forest", self.offset_forest.forest.arrays())
        return arrays | (with_prefix("forest", self.forest.arrays()) if self.forest else {})

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> Stacked:
        offset_forest = forest = None
        if recipe.offsets:
            offsets = arrays["offsets"].astype(OFFSET).reshape(-1)
            boxes = offsets["boxes"]
            if not (np.isin(boxes[..., 4], range(CHANNELS)).all() and (np.abs(boxes) < 100).all()):
                raise ValueError("an offset feature is out of range")
            trees = Forest.from_arrays(
                without_prefix("offset_forest", arrays), len(offsets), classes
            )
            offset_forest, inputs = OffsetForest(offsets, trees), inputs + classes
        crf = GraphCrf(
            arrays["node_weights"].astype(np.float32).reshape(inputs + 1, classes),
            arrays["edge_weights"].astype(np.float32).reshape(EDGE_FEATURES, classes),
        )
        if recipe.forest:
            width = (1 + len(SCALES)) * classes + inputs
            forest = Forest.from_arrays(without_prefix("forest", arrays), width, classes)
        return cls(recipe, offset_forest, crf, forest)


def stacked_input_names(names: list[str], recipe: Recipe, classes: int) -> list[str]:
    """The columns of the stacked forest, from those of `inputs`."""
    scales = ["CRF", *(f"CRF within {scale * 100:.0f} cm" for scale in SCALES)]
    guesses = ["offset forest"] * classes if recipe.offsets else []
    return [name for name in scales for _ in range(classes)] + names + guesses


def _with_voxels(examples: list[Example], training: TrainingSet) -> list[Example]:
    with Progress("voxels", len(examples)) as progress:
        return training.workers.map(
            lambda e: progress.step(replace(e, description=e.with_voxels(e.description)[0])),
            examples,
        )


def _graph(description: SegmentFeatures, recipe: Recipe, guess: Array | None) -> SegmentGraph:
    nodes = inputs(description, recipe)
    if description.beliefs is not None:
        # The CRF is linear in log-probabilities.
        classes = description.beliefs.shape[1]
        nodes[:, :classes] = np.log(description.beliefs + np.float32(1e-3))
    if guess is not None:
        nodes = np.hstack([nodes, np.log(guess + np.float32(1e-3))])
    return segment_graph(description.segments, nodes)


def _stack(description: SegmentFeatures, graph: SegmentGraph, confidences: Array) -> Array:
    """The confidences, their means around each segment at every scale, and the CRF's features."""
    assert description.voxels
    classes = confidences.shape[1]
    maps = np.pad(confidences, ((0, 1), (0, 0))).take(description.segments.of_voxel, axis=0)
    boxes = np.array([(0, 0, r, r, c) for r in SCALES for c in range(classes)], np.float32)
    around = box_means(description.voxels, maps, description.segments.means[:, :3], boxes)
    return np.hstack([confidences, around, graph.nodes])


def _fit_crf(
    graphs: list[SegmentGraph], checks: list[SegmentGraph], training: TrainingSet
) -> tuple[GraphCrf, list[Array]]:
    """The CRF with the penalties that do best on `checks`, and its out-of-fold marginals."""
    settings, truths = training.recipe.graph_crf, [example.truth for example in training.examples]
    weights = class_weights(
        np.sum([truth.sum(axis=0) for truth in truths], axis=0), settings.balance
    )

    def objective(chosen: Array) -> PseudoLikelihood:
        subset = [graphs[i] for i in chosen], [truths[i] for i in chosen]
        return PseudoLikelihood(*subset, weights, training.rng)

    def hits(crf: GraphCrf) -> float:
        return sum(
            np.take_along_axis(e.truth * weights, crf.predict(graph).argmax(1)[:, None], 1).sum()
            for e, graph in zip(training.held_out, checks, strict=True)
        )

    grid = list(product(settings.node_penalties, settings.edge_penalties))
    folds = folds_of(training.examples, training.recipe.folds)
    with Progress("graph CRF", len(grid) + folds.max() + 1) as progress:
        whole = objective(np.arange(len(graphs)))
        fitted = training.workers.map(lambda penalties: progress.step(whole.fit(*penalties)), grid)
        best = int(np.argmax([hits(crf) for crf in fitted]))
        if not training.recipe.forest:
            return fitted[best], []
        rests = [objective(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1)]
        crfs = training.workers.map(lambda rest: progress.step(rest.fit(*grid[best])), rests)
    return fitted[best], [crfs[fold].predict(g) for fold, g in zip(folds, graphs, strict=True)]
