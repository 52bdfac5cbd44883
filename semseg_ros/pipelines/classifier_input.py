"""What a classifier sees of a frame."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.features.context import class_context, context_names
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.pipelines.recipe import Recipe


def inputs(description: SegmentFeatures, recipe: Recipe) -> Array:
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
