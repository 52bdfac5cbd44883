"""The slides' first stage: a random forest on the best of many random offset features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.features.offset import offset_features, random_offsets
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.importance import out_of_bag_gains
from semseg_ros.pipelines.recipe import OffsetSettings
from semseg_ros.pipelines.training_set import Example, TrainingSet, folds_of

RANKING_SAMPLES = 40_000


@dataclass(frozen=True)
class OffsetForest:
    offsets: Array
    forest: Forest

    @classmethod
    def fit(
        cls, examples: Sequence[Example], settings: OffsetSettings, training: TrainingSet
    ) -> tuple[OffsetForest, list[Array]]:
        """The stage, and its out-of-fold outputs for the examples, which must hold voxels."""
        offsets = _best_offsets(examples, settings, training)
        features = training.workers.map(lambda e: _values(e.description, offsets), examples)

        def grow(chosen: Array) -> Forest:
            subset = [examples[i] for i in chosen]
            return training.grow(subset, lambda i: features[chosen[i]], settings.forest)

        folds = folds_of(examples, training.recipe.folds)
        forests = [grow(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1)]
        outputs = [forests[fold].predict(x) for fold, x in zip(folds, features, strict=True)]
        return cls(offsets, grow(np.arange(len(examples)))), outputs

    def predict(self, description: SegmentFeatures, workers: Workers = SERIAL) -> Array:
        return self.forest.predict(_values(description, self.offsets), workers=workers)


def _values(
    description: SegmentFeatures, offsets: Array, rows: Array | slice = slice(None)
) -> Array:
    assert description.voxels
    return offset_features(description.voxels, description.segments.means[rows, :3], offsets)


def _best_offsets(
    examples: Sequence[Example], settings: OffsetSettings, training: TrainingSet
) -> Array:
    """Grow a forest on all candidates, and rank them on the frames outside its bag."""
    candidates = random_offsets(settings.candidates, training.rng)
    quota = RANKING_SAMPLES // len(examples) + 1
    rows = [training.rng.permutation(len(example.truth))[:quota] for example in examples]
    thinned = [replace(e, truth=e.truth[kept]) for e, kept in zip(examples, rows, strict=True)]

    def values(indices: Array, i: int) -> Array:
        return _values(examples[indices[i]].description, candidates, rows[indices[i]])

    folds = folds_of(examples, 3)
    bag, rest = np.flatnonzero(folds > 0), np.flatnonzero(folds == 0)
    ranking = settings.forest.model_copy(
        update={"trees": 40, "depth": 10, "min_leaf": 20, "bag": 1}
    )
    forest = training.grow([thinned[i] for i in bag], lambda i: values(bag, i), ranking)
    truths = [thinned[i].truth for i in rest]
    gains = out_of_bag_gains(forest, lambda i: values(rest, i), truths, training.workers)
    return candidates[np.argsort(-gains, kind="stable")[: settings.keep]]
