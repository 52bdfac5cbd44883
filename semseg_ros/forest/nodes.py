"""A tree's nodes and their split tests (thesis, 2.2.1 and 4.3.4), for growing and for inference."""

from typing import Any

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Int32Array,
    RecordArray,
    Scalar,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.pairwise import NEIGHBORS

# The kinds of test. The five after the first are the entangled ones (table 4.2).
TESTS = (
    "unary",
    "existing segment",
    "top-N",
    "inverse top-N",
    "node descendant",
    "common ancestor",
)
UNARY, EXISTING, TOP_N, INVERSE_TOP_N, DESCENDANT, ANCESTOR = range(len(TESTS))
TOP_LABELS = 4  # The largest N of a top-N test.
MAX_TREE_DEPTH = 30  # A node's path must fit in 32 bits.

# Model files store these fields under these names.
NODE = np.dtype(
    [
        # The child for a failed test, counted from the root; 0 in a leaf. The child for a passed
        # test follows it.
        ("left", np.int32),
        ("path", np.uint32),  # 1, then a bit for each turn from the root.
        ("gain", np.float32),  # The information gain of the split.
        ("threshold", np.float32),  # Of a unary test.
        # Unary: a feature. Top-N: a label. Descendant and ancestor: the path of a node.
        ("target", np.uint32),
        ("limit", np.uint8),  # Top-N: N. Descendant and ancestor: the depth of the target node.
        ("kind", np.uint8),  # An index into TESTS.
        ("depth", np.uint8),
        ("top", np.uint8, TOP_LABELS),  # The most probable labels here, best first.
        # The two geometric constraints (4.3.3). Each is an index into pairwise.RELATIONS, and the
        # range of bytes that this relation must fall in.
        ("angle", np.uint8),
        ("angle_low", np.uint8),
        ("angle_span", np.uint8),
        ("distance", np.uint8),
        ("distance_low", np.uint8),
        ("distance_span", np.uint8),
    ],
    align=True,
)
Node = Any  # One NODE record. Kernels read its fields as attributes.

# Multiplying a lone bit by this de Bruijn sequence leaves a different top five bits for each.
_DE_BRUIJN = 0x077CB531
_BIT_POSITIONS = np.argsort([(_DE_BRUIJN << bit) % 2**32 >> 27 for bit in range(32)])

# Kernels cast indices to unsigned types, which spares numba's handling of negative ones.


@kernel(allocates=False)
def descend(
    tree: RecordArray,
    active: Int32Array,
    children: Int32Array,
    count: int,
    features: Float32Array,
    neighbors: Int32Array,
    relations: UInt8Array,
    reached: Int32Array,
    min_gain: float,
) -> int:
    """Move the first `count` of the `active` segments down one level of the tree.

    `reached` holds the node that each segment has come to (4.3.5). It is updated last, so that
    every test sees the level before. Segments in leaves drop out of `active`; returns how many
    remain. `children` is scratch space as long as `active`.
    """
    remaining = 0
    for k in range(count):
        segment = np.uint32(active[k])
        node = tree[np.uint32(reached[segment])]
        if node.left > 0 and node.gain >= min_gain:
            passed = passes(node, segment, features, neighbors, relations, tree, reached)
            active[remaining] = segment
            children[remaining] = node.left + passed
            remaining += 1
    for k in range(remaining):
        reached[np.uint32(active[k])] = children[k]
    return remaining


@inline
def passes(
    test: Node,
    segment: Scalar,
    features: Float32Array,
    neighbors: Int32Array,
    relations: UInt8Array,
    tree: RecordArray,
    reached: Int32Array,
) -> bool:
    """Whether a segment passes a node's test.

    A unary test compares a feature with a threshold (equation 2.5). An entangled test passes if it
    accepts any of the candidates: the neighbours that meet its geometric constraints.
    """
    if test.kind == UNARY:
        return features[segment, test.target] > test.threshold

    # The set of candidates (equations 4.2 and 4.3), as a bit for each neighbour.
    angle, distance = np.uint64(test.angle), np.uint64(test.distance)
    candidates = np.uint32(0)
    for k in range(NEIGHBORS):
        angle_fits = _in_range(relations[segment, angle, k], test.angle_low, test.angle_span)
        distance_fits = _in_range(
            relations[segment, distance, k], test.distance_low, test.distance_span
        )
        is_candidate = np.uint32(angle_fits & distance_fits)
        candidates = np.uint32(candidates | np.uint32(is_candidate << np.uint32(k)))

    untried = np.int64(candidates)
    accepted = False
    while untried and not accepted:
        lowest_bit = untried & -untried
        untried -= lowest_bit
        candidate = np.uint32(neighbors[segment, _bit_position(lowest_bit)])
        accepted = _accepts(test, tree[np.uint32(reached[candidate])])
    return accepted


@inline
def ancestor_path(node: Node, depth: Scalar) -> Scalar:
    """The path of the node's ancestor at `depth`."""
    return node.path >> (node.depth - depth)


@inline
def _accepts(test: Node, node: Node) -> bool:
    """Whether a candidate that has reached `node` satisfies an entangled test (4.3.4)."""
    if test.kind == EXISTING:
        return True
    if test.kind <= INVERSE_TOP_N:  # The two top-N tests differ only in their constraints.
        found = False
        for rank in range(test.limit):
            found |= node.top[rank] == test.target
        return found
    # To have a common ancestor within m steps is to descend from the test's own ancestor m levels
    # up. So the ancestor test is a descendant test with that target.
    return node.depth >= test.limit and ancestor_path(node, test.limit) == test.target


@inline
def _in_range(value: Scalar, low: Scalar, span: Scalar) -> Scalar:
    # Bytes wrap round, so one comparison checks both ends of the range.
    return np.uint8(value - low) <= span


@inline
def _bit_position(lone_bit: Scalar) -> Scalar:
    return _BIT_POSITIONS[(lone_bit * _DE_BRUIJN >> 27) & 31]
