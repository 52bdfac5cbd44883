"""What a classifier is trained with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int64Array, UInt8Array
from semseg_ros.common.workers import Workers
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.growing import ForestSettings, grow_forest
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.segments.hierarchy import Segments

RUNS_PER_FOLD = 7
EARLIER_STAGE_WEIGHT = 12  # A split tries an earlier stage's output this much more than a feature.


class LabelledVoxels(NamedTuple):
    voxels: VoxelGraph
    segments: Segments
    labels: UInt8Array  # Each voxel's true class.


@dataclass(frozen=True)
class Truth:
    """Which variant of which labelled frame an example is, and its labels."""

    frame: int  # Its place among the training frames.
    variant: int  # 0 is the frame as it was recorded.
    class_counts: Float32Array  # SxC: the voxels of each class in each segment.
    # Voxels are too large to keep for all frames, so this builds them again.
    load_voxels: Callable[[], LabelledVoxels]


class VoxelExample(NamedTuple):
    voxels: VoxelGraph
    inputs: ClassifierInput
    labels: UInt8Array  # Each voxel's true class.


@dataclass(frozen=True)
class Example:
    inputs: ClassifierInput  # To save memory, its segments do not list their voxels.
    truth: Truth

    def with_voxels(self) -> VoxelExample:
        voxels, segments, labels = self.truth.load_voxels()
        features = replace(self.inputs.features, segments=segments)
        return VoxelExample(voxels, replace(self.inputs, features=features), labels)


@dataclass(frozen=True)
class TrainingSet:
    recipe: Recipe
    examples: list[Example]
    held_out: list[Example]  # The validation frames, as they were recorded.
    rng: np.random.Generator
    workers: Workers

    @property
    def classes(self) -> int:
        return self.examples[0].truth.class_counts.shape[1]

    def folds(self, count: int) -> Int64Array:
        """Each example's fold."""
        return assign_folds([example.truth for example in self.examples], count)

    def grow(
        self,
        examples: Sequence[Example],
        table_of: Callable[[int], Float32Array],
        settings: ForestSettings,
        earlier_outputs: int = 0,
    ) -> Forest:
        """A forest on `table_of` each example's index.

        The first `earlier_outputs` columns of the tables come from an earlier stage.
        """
        pairs = [found for e in examples if (found := e.inputs.features.pairs)]
        columns = np.arange(table_of(0).shape[1])
        sampling_weights = np.where(columns < earlier_outputs, EARLIER_STAGE_WEIGHT, 1)
        return grow_forest(
            table_of,
            [example.truth.class_counts for example in examples],
            pairs if settings.entangled_tests else None,
            settings,
            self.rng,
            self.workers,
            sampling_weights,
        )

    def grow_on_inputs(self, examples: Sequence[Example]) -> Forest:
        """The recipe's forest, on the examples' own input tables."""
        recipe = self.recipe
        assert recipe.forest  # The recipe checks that for the pipelines which call this.
        return self.grow(
            examples,
            lambda index: examples[index].inputs.table(recipe),
            recipe.forest,
            earlier_outputs=self.classes if recipe.head else 0,
        )


def assign_folds(truths: Sequence[Truth], count: int) -> Int64Array:
    """The fold of each example.

    Frames go in runs, since neighbours often show the same room. Each fold gets several runs,
    since datasets tend to be sorted by kind of room.
    """
    frames, ranks = np.unique([truth.frame for truth in truths], return_inverse=True)
    runs = min(RUNS_PER_FOLD * count, len(frames))
    run_of_example = ranks * runs // len(frames)
    return run_of_example % count
