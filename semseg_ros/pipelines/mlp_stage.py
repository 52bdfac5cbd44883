"""The MLP that turns a segment's features, and its parents', into class probabilities.

It decides most labels of the shipped models. Recipes and model files call it `head`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, FloatArray, Int32Array
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.features.surroundings import PLACES
from semseg_ros.mlp.network import Mlp
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.recipe import Recipe


@dataclass(frozen=True)
class SegmentMlp:
    network: Mlp
    appearance_levels: Sequence[int]

    def predict(self, features: SegmentFeatures, appearance: FloatArray | None) -> Float32Array:
        """SxC probabilities. `appearance` has a row for each region, if there is a backbone."""
        segments, weights = features.segments, self.network.weights[0]
        blocks = input_blocks(features.levels, features.values, appearance, self.appearance_levels)
        # Segments share their parents, so each region goes through the first layer only once.
        products = np.zeros((segments.count, weights.shape[1]), np.float32)
        for table, rows in blocks:
            block_weights, weights = weights[: table.shape[1]], weights[table.shape[1] :]
            first, last = rows.min(), rows.max()
            of_regions = table[first : last + 1] @ block_weights
            is_shared = len(of_regions) < segments.count
            products += of_regions.take(rows - first, axis=0) if is_shared else of_regions
        return self.network.forward(products)[-1]

    def arrays(self) -> dict[str, Array]:
        return with_prefix("head", self.network.arrays())

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, features: int, outputs: Sequence[int]
    ) -> SegmentMlp:
        """`outputs` are the widths of the hidden layers, then the number of classes."""
        inputs = features * (1 + len(recipe.segments.parents) + PLACES * recipe.surroundings)
        if recipe.appearance:
            inputs += recipe.appearance_components * len(recipe.appearance_levels)
        network = Mlp.from_arrays(without_prefix("head", arrays), [inputs, *outputs])
        return cls(network, recipe.appearance_levels)


def input_blocks(
    levels: Int32Array,
    features: FloatArray,
    appearance: FloatArray | None,
    appearance_levels: Sequence[int],
) -> list[tuple[FloatArray, Int32Array]]:
    """The MLP's inputs in order. Each block is a table of regions, and each segment's row of it."""
    blocks = [(features, regions) for regions in levels.T]
    if appearance is not None:
        blocks += [(appearance, levels[:, level]) for level in appearance_levels]
    return blocks
