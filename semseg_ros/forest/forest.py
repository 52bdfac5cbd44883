"""A trained forest, and inference with pruning (thesis, 2.3)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import (
    Array,
    Float32Array,
    Int32Array,
    Int64Array,
    RecordArray,
    UInt8Array,
)
from semseg_ros.common.jit import kernel
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.errors import SettingsError
from semseg_ros.features.pairwise import NO_PAIRS, RELATIONS, Pairs
from semseg_ros.forest.nodes import (
    INVERSE_TOP_N,
    MAX_TREE_DEPTH,
    NODE,
    TESTS,
    TOP_LABELS,
    TOP_N,
    UNARY,
    descend,
)

# A probability is stored in a byte as this times its square root, so small ones stay distinct.
POSTERIOR_SCALE = 255


@dataclass(frozen=True)
class Pruning:
    """Use only the first `trees`, down to `depth`, and splits that gained `min_gain` or more.

    This is the dynamic pruning of section 2.3.1.
    """

    trees: int | None = None
    depth: int | None = None
    min_gain: float = 0.0

    def __post_init__(self) -> None:
        if any(count is not None and count < 1 for count in (self.trees, self.depth)):
            raise SettingsError(f"{self}: trees and depth must be 1 or more")


NO_PRUNING = Pruning()


@dataclass(frozen=True)
class Forest:
    """T trees over C classes."""

    nodes: RecordArray  # NODE records, tree after tree, each in breadth-first order.
    roots: Int64Array  # T+1: where each tree starts, then the end.
    posteriors: UInt8Array  # nodes x C: the class probabilities; see POSTERIOR_SCALE.

    @property
    def trees(self) -> int:
        return len(self.roots) - 1

    def predict(
        self,
        features: Float32Array,
        pairs: Pairs | None = None,
        pruning: Pruning = NO_PRUNING,
        workers: Workers = SERIAL,
    ) -> Float32Array:
        """SxC class probabilities: the mean over the leaves reached (equation 2.8)."""
        leaves = self.leaves(features, pairs, pruning, workers)
        votes = _sum_posteriors(self.posteriors, leaves)
        return votes / votes.sum(axis=1, keepdims=True)

    def leaves(
        self,
        features: Float32Array,
        pairs: Pairs | None = None,
        pruning: Pruning = NO_PRUNING,
        workers: Workers = SERIAL,
    ) -> Int32Array:
        """TxS: the node where each of a frame's segments (SxF `features`) ends in each tree."""
        trees = min(pruning.trees or self.trees, self.trees)
        depth = pruning.depth or MAX_TREE_DEPTH
        min_gain = float(pruning.min_gain)
        neighbors, relations = pairs or NO_PAIRS
        leaves = np.zeros((trees, len(features)), np.int32)

        def traverse(thread: int) -> None:
            part = slice(trees * thread // workers.threads, trees * (thread + 1) // workers.threads)
            roots = self.roots[part]
            _traverse(
                self.nodes, roots, features, neighbors, relations, depth, min_gain, leaves[part]
            )

        workers.map(traverse, range(workers.threads))
        return leaves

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
        forest = cls(
            nodes=nodes,
            roots=arrays["roots"].astype(np.int64),
            posteriors=np.ascontiguousarray(arrays["posteriors"], np.uint8),
        )
        forest._check_indices(features, classes, entangled)
        return forest

    def _check_indices(self, features: int, classes: int, entangled: bool) -> None:
        nodes, roots = self.nodes, self.roots
        sizes = np.diff(roots)
        if not (sizes.size and roots[0] == 0 and roots[-1] == len(nodes) and sizes.min() > 0):
            raise ValueError("the trees' bounds do not match their nodes")
        kind, left = nodes["kind"], nodes["left"]
        index_in_tree = np.arange(len(nodes)) - np.repeat(roots[:-1], sizes)
        last_in_tree = np.repeat(sizes, sizes) - 1
        is_leaf = left == 0
        is_top_n = (kind == TOP_N) | (kind == INVERSE_TOP_N)
        checks = {
            "child": is_leaf | ((left > index_in_tree) & (left < last_in_tree)),
            "test": kind < len(TESTS) if entangled else kind == UNARY,
            "feature": (kind != UNARY) | (nodes["target"] < features),
            "rank": ~is_top_n | (nodes["limit"] <= TOP_LABELS),
            "relation": np.maximum(nodes["angle"], nodes["distance"]) < len(RELATIONS),
            "class": self.posteriors.shape == (len(nodes), classes),
        }
        for name, valid in checks.items():
            if not np.all(valid):
                raise ValueError(f"a tree has a {name} index out of range")


def left_children(nodes: RecordArray, roots: Int64Array) -> Int64Array:
    """Each split node's left child as an index into `nodes`. The right child follows it."""
    return nodes["left"] + np.repeat(roots[:-1], np.diff(roots))


@kernel
def _traverse(
    nodes: RecordArray,
    roots: Int64Array,
    features: Float32Array,
    neighbors: Int32Array,
    relations: UInt8Array,
    depth: int,
    min_gain: float,
    leaves: Int32Array,
) -> None:
    """Fill in `leaves`, which starts as zeros. All segments go down a tree together (4.3.5)."""
    segments = len(features)
    active = np.empty(segments, np.int32)
    children = np.empty(segments, np.int32)
    for t in range(roots.size):
        tree = nodes[roots[t] :]
        reached = leaves[t]
        for segment in range(segments):
            active[segment] = segment
        count = segments
        for _ in range(depth):
            count = descend(
                tree, active, children, count, features, neighbors, relations, reached, min_gain
            )
            if not count:
                break
        for segment in range(segments):
            reached[segment] += roots[t]


@kernel
def _sum_posteriors(posteriors: UInt8Array, leaves: Int32Array) -> Float32Array:
    trees, segments = leaves.shape
    classes = posteriors.shape[1]
    # Starting at 1 keeps every class possible, and logarithms finite.
    votes = np.ones((segments, classes), np.float32)
    for segment in range(segments):
        for t in range(trees):
            leaf = np.uint32(leaves[t, segment])
            for label in range(classes):
                votes[segment, label] += np.float32(posteriors[leaf, label]) ** 2
    return votes
