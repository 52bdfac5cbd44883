"""What the pipelines have in common: their training data, their inputs and their interface."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from semseg_ros.features.context import class_context, context_names
from semseg_ros.features.description import Description
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.forest.growing import ForestSettings, grow_forest
from semseg_ros.kernels import Array, Workers
from semseg_ros.pipelines.recipe import Recipe

RUNS_PER_FOLD = 7
BELIEF_ODDS = 12  # A forest tries an earlier stage's output this much more often than a feature.


@dataclass
class Example:
    """One variant of a labelled frame."""

    frame: int  # Its place in the training split.
    variant: int
    description: Description
    truth: Array  # float32 SxC: the voxels of each class in each segment.
    # Voxels are too large to keep for all frames, so this builds them again. It returns the
    # description with them, and each voxel's class (uint8 G).
    with_voxels: Callable[[Description], tuple[Description, Array]]


@dataclass
class Lesson:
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


class Prediction(NamedTuple):
    rows: Array  # int32 G: each voxel's row of the table, or -1.
    table: Array  # float32 RxC class probabilities.


class Classifier(Protocol):
    @property
    def forest(self) -> Forest | None: ...

    @classmethod
    def fit(cls, lesson: Lesson) -> Classifier: ...

    def predict(
        self, description: Description, pruning: Pruning, workers: Workers
    ) -> Prediction: ...

    def arrays(self) -> dict[str, Array]: ...

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, inputs: int, classes: int
    ) -> Classifier: ...


def inputs(description: Description, recipe: Recipe) -> Array:
    """float32, a row for each segment: the columns that `input_names` lists."""
    if description.beliefs is None:
        rows = description.features.take(description.segments.levels, axis=0)
        return rows.reshape(description.count, -1).astype(np.float32, copy=False)
    beliefs = description.beliefs
    if recipe.context:
        beliefs = class_context(description, beliefs)
    return np.concatenate([beliefs, description.features[: description.count]], 1, dtype=np.float32)


def input_names(features: Sequence[str], recipe: Recipe, classes: int) -> list[str]:
    """With a head, its beliefs stand in for the parents' features."""
    levels = 1 + len(recipe.segments.parents)
    if not recipe.head:
        return list(features) * levels
    places = context_names(levels)[: None if recipe.context else 1]
    return [f"beliefs: {place}" for place in places for _ in range(classes)] + list(features)


def nested(name: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Name a part's arrays for the model file."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def part(name: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `nested`."""
    prefix = f"{name}."
    return {key[len(prefix) :]: array for key, array in arrays.items() if key.startswith(prefix)}
