"""The slides' first stage: a random forest on the best of many random offset features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int64Array, RecordArray
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.features.offset import offset_features, random_offsets
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.importance import out_of_bag_gains
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.recipe import OffsetSettings
from semseg_ros.pipelines.training_set import Example, TrainingSet
from semseg_ros.segments.hierarchy import Segments

RANKING_SAMPLES = 40_000  # segments
RANKING_FOREST = {"trees": 40, "depth": 10, "min_leaf": 20, "bag": 1}


@dataclass(frozen=True)
class OffsetForest:
    offsets: RecordArray  # of OFFSET
    forest: Forest

    @classmethod
    def fit(
        cls, training: TrainingSet, voxels: Sequence[VoxelGraph], settings: OffsetSettings
    ) -> tuple[OffsetForest, list[Float32Array]]:
        """The stage, and its out-of-fold outputs. `voxels` are those of each training example."""
        examples, every_index = training.examples, np.arange(len(training.examples))
        offsets = _best_offsets(training, voxels, settings)
        tables = training.workers.map(
            lambda i: offset_features(voxels[i], examples[i].inputs.segments.centers, offsets),
            range(len(examples)),
        )

        def grow(chosen: Int64Array) -> Forest:
            subset = [examples[i] for i in chosen]
            return training.grow(subset, lambda i: tables[chosen[i]], settings.forest)

        folds = training.folds(training.recipe.folds)
        forests = [grow(every_index[folds != fold]) for fold in range(folds.max() + 1)]
        outputs = [forests[fold].predict(table) for fold, table in zip(folds, tables, strict=True)]
        return cls(offsets, grow(every_index)), outputs

    def predict(
        self, voxels: VoxelGraph, segments: Segments, workers: Workers = SERIAL
    ) -> Float32Array:
        table = offset_features(voxels, segments.centers, self.offsets)
        return self.forest.predict(table, workers=workers)


def _best_offsets(
    training: TrainingSet, voxels: Sequence[VoxelGraph], settings: OffsetSettings
) -> RecordArray:
    """Grow a forest on all candidates, and rank them on the frames outside its bag."""
    examples, rng = training.examples, training.rng
    candidates = random_offsets(settings.candidates, rng)
    quota = RANKING_SAMPLES // len(examples) + 1
    sampled = [rng.permutation(example.inputs.segments.count)[:quota] for example in examples]

    def thinned(i: int) -> Example:
        truth = examples[i].truth
        return replace(
            examples[i], truth=replace(truth, class_counts=truth.class_counts[sampled[i]])
        )

    def table(i: int) -> Float32Array:
        centers = examples[i].inputs.segments.centers[sampled[i]]
        return offset_features(voxels[i], centers, candidates)

    folds = training.folds(3)
    bag, rest = np.flatnonzero(folds > 0).tolist(), np.flatnonzero(folds == 0).tolist()
    forest_settings = settings.forest.model_copy(update=RANKING_FOREST)
    forest = training.grow([thinned(i) for i in bag], lambda i: table(bag[i]), forest_settings)
    class_counts = [thinned(i).truth.class_counts for i in rest]
    gains = out_of_bag_gains(forest, lambda i: table(rest[i]), class_counts, training.workers)
    return candidates[np.argsort(-gains, kind="stable")[: settings.keep]]
