"""Ranking features by what their splits gain on frames that the forest did not grow on."""

from collections.abc import Callable, Sequence

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.common.workers import Workers
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.growing import class_weights
from semseg_ros.forest.posteriors import count_classes, splits_by_level

BALANCE = 0.5  # Halfway between weighting all voxels alike and all classes alike.


def out_of_bag_gains(
    forest: Forest,
    features: Callable[[int], Float32Array],
    truths: Sequence[Float32Array],
    workers: Workers,
) -> Float64Array:
    """For each feature of a random forest, how much its splits lower the loss on these frames."""
    class_counts = count_classes(forest.nodes, forest.roots, features, truths, None, workers)
    class_counts *= class_weights(class_counts[0], BALANCE)
    posteriors = np.square(forest.posteriors + 1.0)  # The 1 keeps logarithms finite.
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    cross_entropies = -(class_counts * np.log(posteriors)).sum(axis=1)
    gains = np.zeros(features(0).shape[1])
    for parents, left in splits_by_level(forest.nodes, forest.roots):
        gain = cross_entropies[parents] - cross_entropies[left] - cross_entropies[left + 1]
        np.add.at(gains, forest.nodes["target"][parents], gain)
    return gains
