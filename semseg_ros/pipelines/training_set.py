"""What a pipeline is trained with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.growing import ForestSettings, grow_forest
from semseg_ros.pipelines.classifier_input import inputs
from semseg_ros.pipelines.recipe import Recipe

RUNS_PER_FOLD = 7
BELIEF_ODDS = 12  # A forest tries an earlier stage's output this much more often than a feature.


@dataclass
class Example:
    """One variant of a labelled frame."""

    frame: int  # Its place in the training split.
    variant: int
    description: SegmentFeatures
    truth: Array  # float32 SxC: the voxels of each class in each segment.
    # Voxels are too large to keep for all frames, so this builds them again. It returns the
    # description with them, and each voxel's class (uint8 G).
    with_voxels: Callable[[SegmentFeatures], tuple[SegmentFeatures, Array]]


@dataclass
class TrainingSet:
    """All that a pipeline is trained with."""

    recipe: Recipe
    examples: list[Example]
    held_out: list[Example]  # Validation frames, as they were recorded.
    rng: np.random.Generator
    workers: Workers

    def grow(
        self,
        examples: Sequence[Example],
        features: Callable[[int], Array],
        settings: ForestSettings,
        beliefs: int = 0,
    ) -> Forest:
        """A forest on `features` of each example's index, whose first columns are `beliefs`."""
        pairs = [e.description.pairs for e in examples if e.description.pairs]
        odds = np.where(np.arange(features(0).shape[1]) < beliefs, BELIEF_ODDS, 1)
        return grow_forest(
            features,
            [example.truth for example in examples],
            pairs if settings.entangled_tests else None,
            settings,
            self.rng,
            self.workers,
            odds,
        )

    def grow_on_inputs(self, examples: Sequence[Example]) -> Forest:
        """The recipe's forest on `inputs`."""
        assert self.recipe.forest
        return self.grow(
            examples,
            lambda i: inputs(examples[i].description, self.recipe),
            self.recipe.forest,
            examples[0].truth.shape[1] if self.recipe.head else 0,
        )


def folds_of(examples: Sequence[Example], count: int) -> Array:
    """Each example's fold.

    Frames go in runs, since neighbours often show the same room. Each fold gets several runs,
    since datasets tend to be sorted by kind of room.
    """
    frames, order = np.unique([example.frame for example in examples], return_inverse=True)
    return order * min(RUNS_PER_FOLD * count, len(frames)) // len(frames) % count
