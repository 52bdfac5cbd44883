"""A tree's nodes and their split tests (thesis, 2.2.1 and 4.3.4), for growing and for inference."""

from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.pairwise import NEIGHBORS

TESTS = (
    "unary",
    "existing segment",
    "top-N",
    "inverse top-N",
    "node descendant",
    "common ancestor",
)
UNARY, EXISTING, TOP_N, INVERSE_TOP_N, DESCENDANT, ANCESTOR = range(len(TESTS))
TOP_LABELS = 4
MAX_TREE_DEPTH = 30

NODE = np.dtype(
    [
        ("left", np.int32),  # The child for a failed test, counted from the root; 0 in a leaf.
        ("path", np.uint32),  # 1, then a bit for each turn from the root.
        ("gain", np.float32),
        ("threshold", np.float32),
        ("target", np.uint32),  # A feature, a label, or the path of a node, by the kind of test.
        ("limit", np.uint8),  # Top-N's N, or the depth of the target node.
        ("kind", np.uint8),
        ("depth", np.uint8),
        ("top", np.uint8, TOP_LABELS),  # The most probable labels here, best first.
        # Two geometric constraints: a relation, and the byte range that it must fall in.
        ("angle", np.uint8),
        ("angle_low", np.uint8),
        ("angle_span", np.uint8),
        ("distance", np.uint8),
        ("distance_low", np.uint8),
        ("distance_span", np.uint8),
    ],
    align=True,
)

# Multiplying a lone bit by this de Bruijn sequence leaves a different top five bits for each.
_DE_BRUIJN = 0x077CB531
_BIT_POSITIONS = np.argsort([(_DE_BRUIJN << bit) % 2**32 >> 27 for bit in range(32)])


@inline
def _accepts(test: Any, node: Any) -> bool:
    """Whether a candidate segment that has reached `node` satisfies an entangled test."""
    if test.kind == EXISTING:
        return True
    if test.kind <= INVERSE_TOP_N:
        found = False
        for rank in range(test.limit):
            found |= node.top[rank] == test.target
        return found
    # A common ancestor within m steps is a descent from the test's own ancestor m levels up.
    return node.depth >= test.limit and node.path >> (node.depth - test.limit) == test.target


@inline
def passes(
    test: Any,
    segment: Scalar,
    features: Array,
    neighbors: Array,
    relations: Array,
    tree: Array,
    reached: Array,
) -> bool:
    """Apply a NODE's test. `reached` holds the node of `tree` that each segment has come to."""
    if test.kind == UNARY:
        return features[segment, test.target] > test.threshold
    angle, distance = np.uint64(test.angle), np.uint64(test.distance)
    candidates = np.uint32(0)
    for k in range(NEIGHBORS):
        # Bytes wrap round, so one comparison checks both ends of a range.
        inside = (np.uint8(relations[segment, angle, k] - test.angle_low) <= test.angle_span) & (
            np.uint8(relations[segment, distance, k] - test.distance_low) <= test.distance_span
        )
        candidates = np.uint32(candidates | np.uint32(np.uint32(inside) << np.uint32(k)))
    remaining = np.int64(candidates)
    accepted = False
    while remaining and not accepted:
        bit = remaining & -remaining
        remaining -= bit
        neighbor = neighbors[segment, _BIT_POSITIONS[(bit * _DE_BRUIJN >> 27) & 31]]
        accepted = _accepts(test, tree[np.uint32(reached[np.uint32(neighbor)])])
    return accepted


@kernel(allocates=False)
def descend(
    tree: Array,
    moving: Array,
    children: Array,
    count: int,
    features: Array,
    neighbors: Array,
    relations: Array,
    reached: Array,
    min_gain: float,
) -> int:
    """Move the first `count` of the `moving` segments down one level, together.

    Tests see the level before. Segments in leaves drop out of `moving`; returns how many remain.
    `children` is scratch space as long as `moving`.
    """
    moved = 0
    for k in range(count):
        segment = np.uint32(moving[k])
        node = tree[np.uint32(reached[segment])]
        if node.left > 0 and node.gain >= min_gain:
            passed = passes(node, segment, features, neighbors, relations, tree, reached)
            moving[moved], children[moved] = segment, node.left + passed
            moved += 1
    for k in range(moved):
        reached[np.uint32(moving[k])] = children[k]
    return moved
