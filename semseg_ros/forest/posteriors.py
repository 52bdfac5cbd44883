"""The class distribution at each node of grown trees, from all the frames (thesis, 5.2.1)."""

from collections.abc import Callable, Sequence

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    RecordArray,
    UInt8Array,
)
from semseg_ros.common.jit import kernel
from semseg_ros.common.workers import Workers
from semseg_ros.features.pairwise import Pairs
from semseg_ros.forest.forest import POSTERIOR_SCALE, Forest, left_children

PARENT_WEIGHT = 2.0  # Typical segments. A parent's posterior is a prior this strong for its child.


def count_classes(
    nodes: RecordArray,
    roots: Int64Array,
    features: Callable[[int], Float32Array],
    truths: Sequence[Float32Array],
    pairs: Sequence[Pairs] | None,
    workers: Workers,
) -> Float64Array:
    """Nodes x C: how many voxels of each class pass through each node."""
    class_counts = np.zeros((len(nodes), truths[0].shape[1]))

    def count_in_leaves(trees: Int64Array) -> None:
        first, last = trees[0], trees[-1]
        forest = Forest(nodes, roots[first : last + 2], posteriors=np.empty(0, np.uint8))
        for frame, truth in enumerate(truths):
            leaves = forest.leaves(features(frame), pairs[frame] if pairs else None)
            _add_to_leaves(class_counts, leaves, truth)

    parts = np.array_split(np.arange(len(roots) - 1), workers.threads)
    workers.map(count_in_leaves, [part for part in parts if part.size])
    for parents, left in reversed(splits_by_level(nodes, roots)):
        class_counts[parents] = class_counts[left] + class_counts[left + 1]
    return class_counts


def smoothed_posteriors(
    nodes: RecordArray, roots: Int64Array, class_counts: Float64Array, segments: int
) -> UInt8Array:
    """`Forest.posteriors` from the counts of this many segments, which it overwrites.

    Split nodes get a posterior too, since pruning may stop at any node.
    """
    total = class_counts[0].sum()  # Every root has seen every voxel.
    prior_count = PARENT_WEIGHT * total / segments
    posteriors = class_counts  # In place, from the roots down: the table can be very large.
    posteriors[roots[:-1]] /= total
    for parents, left in splits_by_level(nodes, roots):
        for children in (left, left + 1):
            smoothed = class_counts[children] + prior_count * posteriors[parents]
            posteriors[children] = smoothed / smoothed.sum(axis=1, keepdims=True)
    return np.round(POSTERIOR_SCALE * np.sqrt(posteriors)).astype(np.uint8)


def splits_by_level(nodes: RecordArray, roots: Int64Array) -> list[tuple[Int64Array, Int64Array]]:
    """For each depth, its split nodes and their left children."""
    left = left_children(nodes, roots)
    is_split = nodes["left"] > 0
    depths = nodes["depth"]
    levels = (np.flatnonzero(is_split & (depths == depth)) for depth in range(depths.max()))
    return [(parents, left[parents]) for parents in levels]


@kernel
def _add_to_leaves(class_counts: Float64Array, leaves: Int32Array, truth: Float32Array) -> None:
    for tree in range(len(leaves)):
        for segment in range(len(truth)):
            for label in range(truth.shape[1]):
                class_counts[leaves[tree, segment], label] += truth[segment, label]
