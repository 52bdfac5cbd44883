"""Searching for a node's best split test among random candidates (thesis, 2.2.3 and 4.3.6)."""

from typing import Any, NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features import pairwise
from semseg_ros.forest.nodes import (
    ANCESTOR,
    DESCENDANT,
    EXISTING,
    INVERSE_TOP_N,
    NODE,
    TOP_LABELS,
    UNARY,
    passes,
)

RELAXED_SHARE = 0.25
ANGLE_SPREAD = np.radians(20) * pairwise.STEPS_PER_RADIAN  # Of a constraint's half-width.
DISTANCE_SPREAD = 0.25 * pairwise.STEPS_PER_METER


class ForestSamples(NamedTuple):
    """The segments of all training frames, one after another."""

    features: Array  # float32 NxF
    neighbors: Array  # See Pairs; indices count over all N.
    relations: Array
    labels: Array  # int32 N; -1 for segments that only serve as context.
    weights: Array  # float32 N
    feature_pool: Array  # int32: unary tests draw from these features; repeats raise the odds.
    classes: int


@kernel
def seed_search(seed: int) -> None:
    """Seed the calling thread's generator."""
    np.random.seed(seed)  # noqa: NPY002


@kernel
def _draw(count: int) -> int:
    return int(np.random.random() * count)  # noqa: NPY002


@kernel
def _window(center: int, spread: float) -> tuple[int, int]:
    """A random byte range around `center`, as its start and span. It leaves out 0."""
    low = max(center - int(abs(np.random.normal()) * spread) - 1, 1)  # noqa: NPY002
    high = min(center + int(abs(np.random.normal()) * spread) + 1, 255)  # noqa: NPY002
    return low, max(high - low, 0)


@kernel
def _propose_entangled(
    test: Any, own: Any, segment: int, samples: ForestSamples, tree: Array, reached: Array
) -> None:
    """A test that one real neighbour of `segment` passes: most blind guesses match nothing."""
    k = _draw(pairwise.NEIGHBORS)
    while k and samples.neighbors[segment, k] == segment:
        k = _draw(k)
    other = tree[reached[samples.neighbors[segment, k]]]
    test.kind = EXISTING + _draw(ANCESTOR)
    if test.kind == INVERSE_TOP_N:
        test.angle, test.distance = pairwise.TO_GROUND, pairwise.INVERSE_PLANE
    else:
        test.angle, test.distance = pairwise.HORIZONTAL + _draw(2), pairwise.PLANE
    relaxed = _draw(100) < 100 * RELAXED_SHARE
    keep_angle = not relaxed or _draw(2) == 0
    if not keep_angle and _draw(2):
        test.distance = pairwise.DISTANCE
    test.angle_low, test.angle_span = test.distance_low, test.distance_span = 1, 254
    seen = samples.relations[segment]
    if keep_angle:
        test.angle_low, test.angle_span = _window(seen[test.angle, k], ANGLE_SPREAD)
    if not (relaxed and keep_angle):
        test.distance_low, test.distance_span = _window(seen[test.distance, k], DISTANCE_SPREAD)

    if test.kind >= DESCENDANT:
        node = other if test.kind == DESCENDANT else own
        test.limit = min(1 + _draw(node.depth), node.depth)
        test.target = node.path >> (node.depth - test.limit)
    else:
        test.limit = 1 + min(_draw(TOP_LABELS), _draw(TOP_LABELS))
        test.target = other.top[_draw(test.limit)]


@inline
def _information(masses: Array) -> float:
    """The entropy of weighted class counts, times their total."""
    total = entropy = 0.0
    for mass in masses:
        if mass > 1e-9:
            total += mass
            entropy -= mass * np.log(mass)
    return entropy + total * np.log(total + 1e-30)


@kernel(allocates=False)
def _weigh_passing(
    test: Any,
    members: Array,
    labels: Array,
    weights: Array,
    samples: ForestSamples,
    tree: Array,
    reached: Array,
    masses: Array,
) -> int:
    """Fill in the class masses of the members that pass the test. Returns their number."""
    features, neighbors, relations = samples.features, samples.neighbors, samples.relations
    for label in range(masses.size):
        masses[label] = 0
    count = 0
    for k in range(members.size):
        passed = passes(test, np.uint32(members[k]), features, neighbors, relations, tree, reached)
        masses[np.uint32(labels[k])] += weights[k] * passed
        count += passed
    return count


@kernel
def find_split(
    tree: Array,
    index: int,
    members: Array,
    samples: ForestSamples,
    reached: Array,
    unary: int,
    entangled: int,
    min_leaf: int,
) -> None:
    """Give node `index` the candidate with the best class-weighted gain (equation 4.5)."""
    labels, weights = samples.labels[members], samples.weights[members]
    classes = samples.classes
    whole, left, right = np.zeros(classes), np.zeros(classes), np.zeros(classes)
    for k in range(members.size):
        whole[labels[k]] += weights[k]
    before, mass = _information(whole), whole.sum()
    scratch = np.zeros(1, NODE)
    for attempt in range(unary + entangled):
        scratch[0] = tree[index]
        test, example = scratch[0], members[_draw(members.size)]
        if attempt < unary:
            test.kind, test.target = UNARY, samples.feature_pool[_draw(samples.feature_pool.size)]
            test.threshold = samples.features[example, test.target]
        else:
            _propose_entangled(test, tree[index], example, samples, tree, reached)
        count = _weigh_passing(test, members, labels, weights, samples, tree, reached, right)
        if min_leaf <= count <= members.size - min_leaf:
            for label in range(classes):
                left[label] = whole[label] - right[label]
            test.gain = (before - _information(left) - _information(right)) / mass
            if test.gain > tree[index].gain:
                tree[index] = test
