"""Ranking features by what their splits gain on frames that the forest did not grow on."""

from collections.abc import Callable, Sequence

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.growing import class_weights, node_masses, splits_by_level


def out_of_bag_gains(
    forest: Forest, features: Callable[[int], Array], truths: Sequence[Array], workers: Workers
) -> Array:
    """For each feature of a plain forest, how much its splits lower the loss on these frames."""
    masses = node_masses(forest.nodes, forest.roots, features, truths, None, workers)
    masses *= class_weights(masses[0], 0.5)
    posteriors = np.square(forest.posteriors + 1.0)
    losses = -(masses * np.log(posteriors / posteriors.sum(axis=1, keepdims=True))).sum(axis=1)
    gains = np.zeros(features(0).shape[1])
    for parents, left in splits_by_level(forest.nodes, forest.roots):
        gain = losses[parents] - losses[left] - losses[left + 1]
        np.add.at(gains, forest.nodes["target"][parents], gain)
    return gains
