"""A trained forest, and inference with pruning (thesis, 2.3)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.errors import SettingsError
from semseg_ros.features.pairwise import NEIGHBORS, RELATIONS, Pairs
from semseg_ros.forest.nodes import (
    DESCENDANT,
    MAX_TREE_DEPTH,
    NODE,
    TESTS,
    TOP_LABELS,
    TOP_N,
    UNARY,
    descend,
)

NO_PAIRS = Pairs(
    np.empty((0, NEIGHBORS), np.int32), np.empty((0, len(RELATIONS), NEIGHBORS), np.uint8)
)


@dataclass(frozen=True)
class Pruning:
    """Use only the first `trees`, down to `depth`, and splits that gained `min_gain` or more."""

    trees: int | None = None
    depth: int | None = None
    min_gain: float = 0.0

    def __post_init__(self) -> None:
        if any(count is not None and count < 1 for count in (self.trees, self.depth)):
            raise SettingsError(f"{self}: trees and depth must be 1 or more")


WHOLE = Pruning()


@dataclass(frozen=True)
class Forest:
    nodes: Array  # NODE records, tree after tree, each in breadth-first order.
    roots: Array  # int64 T+1: where each tree starts, then the end.
    posteriors: Array  # uint8 nodes x C: 255 times the root of each class's probability.

    @property
    def trees(self) -> int:
        return len(self.roots) - 1

    def leaves(
        self,
        features: Array,
        pairs: Pairs | None = None,
        pruning: Pruning = WHOLE,
        workers: Workers = SERIAL,
    ) -> Array:
        """int32 TxS: the node where each of a frame's segments (float32 SxF) ends in each tree."""
        trees = min(pruning.trees or self.trees, self.trees)
        leaves = np.zeros((trees, len(features)), np.int32)
        bounds = [trees * part // workers.threads for part in range(workers.threads + 1)]

        def walk(part: int) -> None:
            share = slice(bounds[part], bounds[part + 1])
            _walk(
                self.nodes,
                self.roots[share],
                features,
                *(pairs or NO_PAIRS),
                pruning.depth or MAX_TREE_DEPTH,
                float(pruning.min_gain),
                leaves[share],
            )

        workers.map(walk, range(workers.threads))
        return leaves

    def predict(
        self,
        features: Array,
        pairs: Pairs | None = None,
        pruning: Pruning = WHOLE,
        workers: Workers = SERIAL,
    ) -> Array:
        """float32 SxC class probabilities: the mean over the leaves reached (equation 2.8)."""
        return self.average(self.leaves(features, pairs, pruning, workers))

    def average(self, leaves: Array) -> Array:
        votes = _sum_posteriors(self.posteriors, leaves)
        return votes / votes.sum(axis=1, keepdims=True)

    def arrays(self) -> dict[str, Array]:
        # Columns compress far better than records.
        columns = {name: self.nodes[name] for name in NODE.names or ()}
        return {**columns, "roots": self.roots, "posteriors": self.posteriors}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], features: int, classes: int, *, entangled: bool = False
    ) -> Forest:
        """Raises ValueError for any index out of range, since kernels do not check them."""
        nodes = np.zeros(len(arrays["left"]), NODE)
        for name in NODE.names or ():
            nodes[name] = arrays[name]
        roots = arrays["roots"].astype(np.int64)
        posteriors = np.ascontiguousarray(arrays["posteriors"], np.uint8)
        sizes = np.diff(roots)
        if not (sizes.size and roots[0] == 0 and roots[-1] == len(nodes) and sizes.min() > 0):
            raise ValueError("the trees' bounds do not match their nodes")
        kind, left = nodes["kind"], nodes["left"]
        place = np.arange(len(nodes)) - np.repeat(roots[:-1], sizes)
        checks = {
            "child": (left == 0) | ((left > place) & (left < np.repeat(sizes, sizes) - 1)),
            "test": kind < (len(TESTS) if entangled else 1),
            "feature": (kind != UNARY) | (nodes["target"] < features),
            "rank": (kind < TOP_N) | (kind >= DESCENDANT) | (nodes["limit"] <= TOP_LABELS),
            "relation": np.maximum(nodes["angle"], nodes["distance"]) < len(RELATIONS),
            "class": np.array(posteriors.shape == (len(nodes), classes)),
        }
        for name, valid in checks.items():
            if not valid.all():
                raise ValueError(f"a tree has a {name} index out of range")
        return cls(nodes, roots, posteriors)


@kernel
def _walk(
    nodes: Array,
    roots: Array,
    features: Array,
    neighbors: Array,
    relations: Array,
    depth: int,
    min_gain: float,
    leaves: Array,
) -> None:
    moving, children = np.empty(len(features), np.int32), np.empty(len(features), np.int32)
    for t in range(roots.size):
        tree, reached, count = nodes[roots[t] :], leaves[t], len(features)
        for segment in range(count):
            moving[segment] = segment
        for _ in range(depth):
            count = descend(
                tree, moving, children, count, features, neighbors, relations, reached, min_gain
            )
            if not count:
                break
        for segment in range(reached.size):
            reached[segment] += roots[t]


@kernel
def _sum_posteriors(posteriors: Array, leaves: Array) -> Array:
    # Starting at 1 keeps every class possible, and logarithms finite.
    votes = np.ones((leaves.shape[1], posteriors.shape[1]), np.float32)
    for segment in range(leaves.shape[1]):
        for t in range(len(leaves)):
            leaf = np.uint32(leaves[t, segment])
            for label in range(posteriors.shape[1]):
                votes[segment, label] += np.float32(posteriors[leaf, label]) ** 2
    return votes
