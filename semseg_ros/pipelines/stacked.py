"""Offset forest -> CRF on the segment graph -> multi-scale decomposition -> stacked forest.

After Thøgersen's slides. Each stage trains on out-of-fold outputs of the one before.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, Int64Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.segment_graph import (
    EDGE_FEATURES,
    GraphCrf,
    PseudoLikelihood,
    SegmentGraph,
    segment_graph,
)
from semseg_ros.features.offset import CHANNEL, CHANNELS, OFFSET, box_means
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.forest.growing import class_weights
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.offset_forest import OffsetForest
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example, TrainingSet, VoxelExample
from semseg_ros.segments.hierarchy import Segments

SCALES = (0.02, 0.05, 0.11, 0.30)  # m from a segment's centre to the sides of each square
_MIN_PROBABILITY = np.float32(1e-3)  # Keeps logarithms finite.


@dataclass(frozen=True)
class Stacked:
    """A forest is None if the recipe leaves it out."""

    recipe: Recipe
    offset_forest: OffsetForest | None
    crf: GraphCrf
    forest: Forest | None

    @classmethod
    def fit(cls, training: TrainingSet) -> Stacked:
        recipe = training.recipe
        examples = _with_voxels(training.examples, training.workers)
        held_out = _with_voxels(training.held_out, training.workers)

        offset_forest = None
        if recipe.offsets:
            voxels = [example.voxels for example in examples]
            offset_forest, outputs = OffsetForest.fit(training, voxels, recipe.offsets)
            graphs = [_graph(e.inputs, recipe, o) for e, o in zip(examples, outputs, strict=True)]
        else:
            graphs = [_graph(example.inputs, recipe, None) for example in examples]

        held_out_graphs = [
            _first_stage(offset_forest, e.voxels, e.inputs, recipe) for e in held_out
        ]
        crf, marginals = _fit_crf(graphs, held_out_graphs, training)
        if not recipe.forest:
            return cls(recipe, offset_forest, crf, None)

        def table_of(i: int) -> Float32Array:
            voxels, inputs, _ = examples[i]
            return _stack(voxels, inputs.segments, graphs[i], marginals[i])

        forest = training.grow(training.examples, table_of, recipe.forest, training.classes)
        return cls(recipe, offset_forest, crf, forest)

    def predict(
        self, voxels: VoxelGraph, inputs: ClassifierInput, pruning: Pruning, workers: Workers
    ) -> Prediction:
        graph = _first_stage(self.offset_forest, voxels, inputs, self.recipe, workers)
        probabilities = self.crf.predict(graph)
        if self.forest:
            table = _stack(voxels, inputs.segments, graph, probabilities)
            probabilities = self.forest.predict(table, None, pruning, workers)
        return Prediction(inputs.segments.of_voxel, probabilities)

    def arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {
            "node_weights": self.crf.node_weights,
            "edge_weights": self.crf.edge_weights,
        }
        if self.offset_forest:
            arrays["offsets"] = self.offset_forest.offsets
            arrays |= with_prefix("offset_forest", self.offset_forest.forest.arrays())
        if self.forest:
            arrays |= with_prefix("forest", self.forest.arrays())
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, columns: int, classes: int
    ) -> Stacked:
        offset_forest = forest = None
        if recipe.offsets:
            offset_forest = _read_offset_forest(arrays, classes)
            columns += classes
        crf = GraphCrf(
            node_weights=arrays["node_weights"].astype(np.float32).reshape(columns + 1, classes),
            edge_weights=arrays["edge_weights"].astype(np.float32).reshape(EDGE_FEATURES, classes),
        )
        if recipe.forest:
            columns += (1 + len(SCALES)) * classes
            forest = Forest.from_arrays(without_prefix("forest", arrays), columns, classes)
        return cls(recipe, offset_forest, crf, forest)


def stacked_column_names(names: list[str], recipe: Recipe, classes: int) -> list[str]:
    """The columns of the stacked forest, from those of the classifier's input."""
    scales = ["CRF", *(f"CRF within {scale * 100:.0f} cm" for scale in SCALES)]
    offset_outputs = ["offset forest"] * classes if recipe.offsets else []
    return [name for name in scales for _ in range(classes)] + names + offset_outputs


def _read_offset_forest(arrays: Mapping[str, Array], classes: int) -> OffsetForest:
    offsets = arrays["offsets"].astype(OFFSET).reshape(-1)
    boxes = offsets["boxes"]
    channels_exist = np.isin(boxes[..., CHANNEL], range(CHANNELS)).all()
    if not (channels_exist and (np.abs(boxes) < 100).all()):
        raise ValueError("an offset feature is out of range")
    trees = without_prefix("offset_forest", arrays)
    return OffsetForest(offsets, Forest.from_arrays(trees, len(offsets), classes))


def _with_voxels(examples: Sequence[Example], workers: Workers) -> list[VoxelExample]:
    with Progress("voxels", len(examples)) as progress:
        return workers.map(lambda example: progress.step(example.with_voxels()), examples)


def _first_stage(
    offset_forest: OffsetForest | None,
    voxels: VoxelGraph,
    inputs: ClassifierInput,
    recipe: Recipe,
    workers: Workers = SERIAL,
) -> SegmentGraph:
    output = offset_forest.predict(voxels, inputs.segments, workers) if offset_forest else None
    return _graph(inputs, recipe, output)


def _graph(
    inputs: ClassifierInput, recipe: Recipe, offset_output: Float32Array | None
) -> SegmentGraph:
    """The CRF is linear in log-probabilities, so it gets earlier stages' outputs as those."""
    nodes = inputs.table(recipe)
    if recipe.head:
        classes = inputs.mlp_probabilities.shape[1]
        nodes[:, :classes] = np.log(inputs.mlp_probabilities + _MIN_PROBABILITY)
    if offset_output is not None:
        nodes = np.hstack([nodes, np.log(offset_output + _MIN_PROBABILITY)])
    return segment_graph(inputs.segments, nodes)


def _stack(
    voxels: VoxelGraph, segments: Segments, graph: SegmentGraph, marginals: Float32Array
) -> Float32Array:
    """The CRF's marginals, their means around each segment at every scale, and its features."""
    with_zero_row = np.pad(marginals, ((0, 1), (0, 0)))  # for the voxels of segment -1
    confidence_maps = with_zero_row.take(segments.of_voxel, axis=0)
    classes = range(marginals.shape[1])
    squares = np.array([(0, 0, r, r, label) for r in SCALES for label in classes], np.float32)
    decomposition = box_means(voxels, confidence_maps, segments.centers, squares)
    return np.hstack([marginals, decomposition, graph.nodes])


def _fit_crf(
    graphs: list[SegmentGraph], held_out_graphs: list[SegmentGraph], training: TrainingSet
) -> tuple[GraphCrf, list[Float32Array]]:
    """The CRF with the penalties that do best on held-out frames, and out-of-fold marginals."""
    recipe, workers = training.recipe, training.workers
    class_counts = [example.truth.class_counts for example in training.examples]
    totals = np.sum([counts.sum(axis=0) for counts in class_counts], axis=0)
    weights = class_weights(totals, recipe.graph_crf.balance)

    def objective(chosen: Int64Array) -> PseudoLikelihood:
        subset = [graphs[i] for i in chosen], [class_counts[i] for i in chosen]
        return PseudoLikelihood(*subset, weights, training.rng)

    def weighted_hits(crf: GraphCrf) -> float:
        hits = 0.0
        for example, graph in zip(training.held_out, held_out_graphs, strict=True):
            labels = crf.predict(graph).argmax(axis=1)[:, None]
            hits += np.take_along_axis(example.truth.class_counts * weights, labels, 1).sum()
        return hits

    grid = list(product(recipe.graph_crf.node_penalties, recipe.graph_crf.edge_penalties))
    folds = training.folds(recipe.folds)
    with Progress("graph CRF", len(grid) + int(folds.max()) + 1) as progress:
        on_all = objective(np.arange(len(graphs)))
        fitted = workers.map(lambda penalties: progress.step(on_all.fit(*penalties)), grid)
        best = int(np.argmax([weighted_hits(crf) for crf in fitted]))
        if not recipe.forest:
            return fitted[best], []
        on_rest = [objective(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1)]
        crfs = workers.map(lambda rest: progress.step(rest.fit(*grid[best])), on_rest)
    return fitted[best], [crfs[fold].predict(g) for fold, g in zip(folds, graphs, strict=True)]
