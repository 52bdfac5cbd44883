"""What a classifier sees of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.features.context import class_context, context_names, neighbor_vote
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.segments.hierarchy import Segments

NO_MLP = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class ClassifierInput:
    features: SegmentFeatures
    mlp_probabilities: Float32Array  # SxC, or NO_MLP for a recipe without one.

    @property
    def segments(self) -> Segments:
        return self.features.segments

    def voted(self, recipe: Recipe) -> Float32Array:
        """The MLP's probabilities, smoothed among neighbours and within the last parent."""
        segments, weight = self.segments, recipe.parent_vote
        probabilities = neighbor_vote(segments, self.mlp_probabilities)
        if not weight:
            return probabilities
        of_parents = segments.region_means(self.mlp_probabilities)[segments.levels[:, -1]]
        return probabilities + np.float32(weight) * (of_parents - probabilities)

    def table(self, recipe: Recipe) -> Float32Array:
        """A row for each segment, with the columns that `column_names` lists."""
        values, count = self.features.values, self.segments.count
        if not recipe.head:
            with_parents = values.take(self.segments.levels, axis=0).reshape(count, -1)
            return with_parents.astype(np.float32, copy=False)
        probabilities = self.mlp_probabilities
        if recipe.context:
            probabilities = class_context(self.features, probabilities)
        return np.concatenate([probabilities, values[:count]], axis=1, dtype=np.float32)


def column_names(features: Sequence[str], recipe: Recipe, classes: int) -> list[str]:
    """An MLP has seen the parents' features, so its probabilities take their place."""
    levels = 1 + len(recipe.segments.parents)
    if not recipe.head:
        return list(features) * levels
    places = context_names(levels) if recipe.context else ["own"]
    return [f"MLP: {place}" for place in places for _ in range(classes)] + list(features)
