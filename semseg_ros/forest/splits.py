"""Searching for a node's best split among random tests (thesis, 2.2.3 and 4.3.6)."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    Int32Array,
    RecordArray,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features import pairwise
from semseg_ros.forest.nodes import (
    DESCENDANT,
    EXISTING,
    INVERSE_TOP_N,
    NODE,
    TESTS,
    TOP_LABELS,
    UNARY,
    Node,
    ancestor_path,
    passes,
)

RELAXED_PERCENT = 25  # Of the entangled tests keep only one constraint (equations 4.6 to 4.8).
# The standard deviations of how far a constraint's range reaches each way, in a relation's steps.
ANGLE_SPREAD = np.radians(20) * pairwise.STEPS_PER_RADIAN
DISTANCE_SPREAD = 0.25 * pairwise.STEPS_PER_METER
_ENTANGLED_KINDS = len(TESTS) - 1
_ANY_RELATION = (pairwise.MIN_BYTE, pairwise.MAX_BYTE - pairwise.MIN_BYTE)  # A start and a span.
_MIN_COUNT = 1e-9  # A smaller weighted count is the rounding error of a subtraction.


class ForestSamples(NamedTuple):
    """The N segments of all training frames, one after another."""

    features: Float32Array  # NxF
    neighbors: Int32Array  # See Pairs; indices count over all N.
    relations: UInt8Array
    labels: Int32Array  # N; -1 for segments that only serve as context.
    weights: Float32Array  # N
    feature_pool: Int32Array  # Unary tests draw from these; a repeated feature is drawn more often.
    classes: int


@kernel
def seed_search(seed: int) -> None:
    """Seed the calling thread's generator."""
    np.random.seed(seed)  # noqa: NPY002


@kernel
def find_split(
    tree: RecordArray,
    index: int,
    members: Int32Array,
    samples: ForestSamples,
    reached: Int32Array,
    unary_tests: int,
    entangled_tests: int,
    min_leaf: int,
) -> None:
    """Give node `index` the test with the best class-weighted information gain (equation 4.5)."""
    labels, weights = samples.labels[members], samples.weights[members]
    node_counts = np.zeros(samples.classes)
    left_counts = np.zeros(samples.classes)
    right_counts = np.zeros(samples.classes)
    for k in range(members.size):
        node_counts[labels[k]] += weights[k]
    node_entropy = _weighted_entropy(node_counts)
    node_weight = node_counts.sum()

    scratch = np.zeros(1, NODE)
    for attempt in range(unary_tests + entangled_tests):
        scratch[0] = tree[index]
        test = scratch[0]
        # Each test is built around a real member, since most blind guesses would split nothing.
        segment = members[_random_index(members.size)]
        if attempt < unary_tests:
            test.kind = UNARY
            test.target = samples.feature_pool[_random_index(samples.feature_pool.size)]
            test.threshold = samples.features[segment, test.target]
        else:
            _draw_entangled_test(test, tree[index], segment, samples, tree, reached)

        passing = _count_passing(
            test, members, labels, weights, samples, tree, reached, right_counts
        )
        if min_leaf <= passing <= members.size - min_leaf:
            for label in range(samples.classes):
                left_counts[label] = node_counts[label] - right_counts[label]
            left_entropy = _weighted_entropy(left_counts)
            right_entropy = _weighted_entropy(right_counts)
            test.gain = (node_entropy - left_entropy - right_entropy) / node_weight
            if test.gain > tree[index].gain:
                tree[index] = test


@kernel(allocates=False)
def _count_passing(
    test: Node,
    members: Int32Array,
    labels: Int32Array,
    weights: Float32Array,
    samples: ForestSamples,
    tree: RecordArray,
    reached: Int32Array,
    class_counts: Float64Array,
) -> int:
    """How many members pass the test. Also fills in their weighted `class_counts`."""
    features, neighbors, relations = samples.features, samples.neighbors, samples.relations
    for label in range(class_counts.size):
        class_counts[label] = 0
    passing = 0
    for k in range(members.size):
        passed = passes(test, np.uint32(members[k]), features, neighbors, relations, tree, reached)
        class_counts[np.uint32(labels[k])] += weights[k] * passed
        passing += passed
    return passing


@inline
def _weighted_entropy(class_counts: Float64Array) -> float:
    """The entropy of the class distribution (equation 2.6), times the total count."""
    total = entropy = 0.0
    for count in class_counts:
        if count > _MIN_COUNT:
            total += count
            entropy -= count * np.log(count)
    return entropy + total * np.log(total + 1e-30)


@kernel
def _draw_entangled_test(
    test: Node,
    node: Node,
    segment: int,
    samples: ForestSamples,
    tree: RecordArray,
    reached: Int32Array,
) -> None:
    """Fill in a random test for `node`, fitted to one of the neighbours of `segment`."""
    # Spare slots come last and name the segment itself, so after one of them draw an earlier slot.
    slot = _random_index(pairwise.NEIGHBORS)
    while slot and samples.neighbors[segment, slot] == segment:
        slot = _random_index(slot)
    neighbor_node = tree[reached[samples.neighbors[segment, slot]]]

    test.kind = EXISTING + _random_index(_ENTANGLED_KINDS)
    _draw_constraints(test, samples.relations[segment], slot)
    if test.kind >= DESCENDANT:
        # The target is an ancestor of the neighbour's node, or of the node itself.
        descendant = neighbor_node if test.kind == DESCENDANT else node
        test.limit = min(1 + _random_index(descendant.depth), descendant.depth)
        test.target = ancestor_path(descendant, test.limit)
    else:
        # The lesser of two draws favours a small N.
        test.limit = 1 + min(_random_index(TOP_LABELS), _random_index(TOP_LABELS))
        test.target = neighbor_node.top[_random_index(test.limit)]


@kernel
def _draw_constraints(test: Node, relations: UInt8Array, slot: int) -> None:
    """Fill in random geometric constraints (4.3.3) that the neighbour in `slot` meets."""
    if test.kind == INVERSE_TOP_N:
        test.angle = pairwise.TO_GROUND
        test.distance = pairwise.INVERSE_PLANE
    else:
        test.angle = pairwise.VERTICAL if _random_index(2) else pairwise.HORIZONTAL
        test.distance = pairwise.PLANE

    constrains_angle = constrains_distance = True
    if _random_index(100) < RELAXED_PERCENT:
        constrains_angle = _random_index(2) == 0
        constrains_distance = not constrains_angle
        if constrains_distance and _random_index(2):
            test.distance = pairwise.DISTANCE  # Equation 4.6.

    test.angle_low, test.angle_span = _ANY_RELATION
    test.distance_low, test.distance_span = _ANY_RELATION
    if constrains_angle:
        angle = relations[test.angle, slot]
        test.angle_low, test.angle_span = _random_range(angle, ANGLE_SPREAD)
    if constrains_distance:
        distance = relations[test.distance, slot]
        test.distance_low, test.distance_span = _random_range(distance, DISTANCE_SPREAD)


@kernel
def _random_index(count: int) -> int:
    return int(np.random.random() * count)  # noqa: NPY002


@kernel
def _random_range(center: int, spread: float) -> tuple[int, int]:
    """A range of a relation's bytes around `center`, as its start and span."""
    below = int(abs(np.random.normal()) * spread) + 1  # noqa: NPY002
    above = int(abs(np.random.normal()) * spread) + 1  # noqa: NPY002
    low = max(center - below, pairwise.MIN_BYTE)
    high = min(center + above, pairwise.MAX_BYTE)
    return low, max(high - low, 0)
