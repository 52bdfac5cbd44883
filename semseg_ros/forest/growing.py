"""Training a forest: bags of frames, breadth-first growth, then a refit on all the data."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.progress import Progress
from semseg_ros.common.settings import Settings
from semseg_ros.common.workers import Workers
from semseg_ros.features.pairwise import Pairs
from semseg_ros.forest.forest import NO_PAIRS, Forest
from semseg_ros.forest.nodes import MAX_TREE_DEPTH, NODE, TOP_LABELS, descend
from semseg_ros.forest.splits import ForestSamples, find_split, seed_search

PARENT_SHARE = 2.0  # A node's posterior leans on its parent's by this many typical segments.


class ForestSettings(Settings):
    trees: int = Field(default=20, ge=1, le=200)
    depth: int = Field(default=20, ge=1, le=MAX_TREE_DEPTH)
    bag: float = Field(default=0.3, gt=0, le=1)  # The share of the frames that each tree grows on.
    unary_tests: int = Field(default=200, ge=1, le=10_000)  # Candidates at each node.
    entangled_tests: int = Field(default=0, ge=0, le=10_000)
    entangled_from: int = Field(default=6, ge=1)  # The depth where those start.
    search_samples: int = Field(default=1000, ge=10)  # Candidates are scored on at most this many.
    min_leaf: int = Field(default=5, ge=1)
    min_gain: float = Field(default=0.02, ge=0)
    # Classes are weighted by their frequency to the power of minus this.
    balance: float = Field(default=1.0, ge=0, le=1)


def class_weights(totals: Array, balance: float) -> Array:
    """Weights that even out the classes' `totals` to the given degree; 0 for absent classes."""
    weights = np.where(totals > 0, np.maximum(totals, 1e-4 * totals.sum()) ** -balance, 0)
    return (weights * totals.sum() / (weights @ totals)).astype(np.float32)


def clear_labels(truth: Array) -> Array:
    """Each segment's label, or -1 unless it has twice the voxels of the next (section 5.2.3)."""
    second, first = np.partition(truth, -2, axis=1)[:, -2:].T
    return np.where((first > 0) & (first >= 2 * second), truth.argmax(axis=1), -1).astype(np.int32)


def grow_forest(
    features: Callable[[int], Array],
    truths: Sequence[Array],
    pairs: Sequence[Pairs] | None,
    settings: ForestSettings,
    rng: np.random.Generator,
    workers: Workers,
    feature_odds: Array | None = None,
) -> Forest:
    """Train on frames given by index: SxF features, SxC voxels of each class, and pairs."""
    starts = np.cumsum([0, *map(len, truths)])
    samples = _gather(features, truths, pairs, starts, settings.balance, feature_odds)
    with Progress("trees", settings.trees) as progress:

        def grow(seed: int) -> Array:
            tree_rng = np.random.default_rng(seed)
            bag = tree_rng.choice(len(truths), math.ceil(settings.bag * len(truths)), replace=False)
            members = np.concatenate([np.arange(starts[i], starts[i + 1]) for i in bag])
            return progress.step(_grow_tree(samples, members.astype(np.int32), settings, tree_rng))

        trees = workers.map(grow, rng.integers(2**31, size=settings.trees))
    nodes = np.zeros(sum(map(len, trees)), NODE)
    np.concatenate(trees, out=nodes)
    roots = np.cumsum([0, *map(len, trees)])

    def gathered(i: int) -> Array:
        return samples.features[starts[i] : starts[i + 1]]

    masses = node_masses(nodes, roots, gathered, truths, pairs, workers)
    masses *= class_weights(masses[0], settings.balance)
    posteriors = _smoothed(nodes, roots, masses, PARENT_SHARE * masses[0].sum() / starts[-1])
    return Forest(nodes, roots, np.round(255 * np.sqrt(posteriors)).astype(np.uint8))


def node_masses(
    nodes: Array,
    roots: Array,
    features: Callable[[int], Array],
    truths: Sequence[Array],
    pairs: Sequence[Pairs] | None,
    workers: Workers,
) -> Array:
    """Nodes x C: how many voxels of each class pass through each node."""
    masses = np.zeros((len(nodes), truths[0].shape[1]))

    def count(trees: Array) -> None:
        part = Forest(nodes, roots[trees[0] : trees[-1] + 2], np.empty(0))
        for i, truth in enumerate(truths):
            _add_rows(masses, part.leaves(features(i), pairs[i] if pairs else None), truth)

    parts = np.array_split(np.arange(len(roots) - 1), workers.threads)
    workers.map(count, [part for part in parts if part.size])
    for parents, left in reversed(splits_by_level(nodes, roots)):
        masses[parents] = masses[left] + masses[left + 1]
    return masses


def splits_by_level(nodes: Array, roots: Array) -> list[tuple[Array, Array]]:
    """For each depth, its split nodes and their left children."""
    left = nodes["left"] + np.repeat(roots[:-1], np.diff(roots))
    levels = (
        np.flatnonzero((nodes["left"] > 0) & (nodes["depth"] == depth))
        for depth in range(nodes["depth"].max())
    )
    return [(parents, left[parents]) for parents in levels]


def _gather(
    features: Callable[[int], Array],
    truths: Sequence[Array],
    pairs: Sequence[Pairs] | None,
    starts: Array,
    balance: float,
    feature_odds: Array | None,
) -> ForestSamples:
    table = np.empty((starts[-1], features(0).shape[1]), np.float32)
    for i in range(len(truths)):
        table[starts[i] : starts[i + 1]] = features(i)
    neighbors, relations = NO_PAIRS
    if pairs:
        neighbors = np.concatenate([p.neighbors for p in pairs])
        neighbors += np.repeat(starts[:-1], np.diff(starts)).astype(np.int32)[:, None]
        relations = np.concatenate([p.relations for p in pairs])
    truth = np.concatenate(truths)
    labels = clear_labels(truth)
    # Large segments matter more, but a few of them must not decide a split alone.
    sizes = np.sqrt(truth.max(axis=1)) * (labels >= 0)
    totals = np.bincount(np.maximum(labels, 0), sizes, truth.shape[1])
    weights = (sizes * class_weights(totals, balance)[labels]).astype(np.float32)
    odds = 1 if feature_odds is None else feature_odds
    pool = np.repeat(np.arange(table.shape[1], dtype=np.int32), odds)
    return ForestSamples(table, neighbors, relations, labels, weights, pool, truth.shape[1])


def _grow_tree(
    samples: ForestSamples, moving: Array, settings: ForestSettings, rng: np.random.Generator
) -> Array:
    seed_search(int(rng.integers(2**31)))
    rng.shuffle(moving)  # So that a node's first members are a fair sample of them.
    tree = np.zeros(2 * len(moving) // settings.min_leaf + 3, NODE)
    tree["path"][0] = 1
    reached = np.zeros(len(samples.labels), np.int32)
    first, end, count = 0, 1, len(moving)
    for depth in range(settings.depth + 1):
        labelled = moving[:count][samples.labels[moving[:count]] >= 0]
        places = reached[labelled] - first
        masses = np.bincount(
            places * np.int64(samples.classes) + samples.labels[labelled],
            samples.weights[labelled],
            (end - first) * samples.classes,
        ).reshape(end - first, -1)
        ranking = np.argsort(-masses, axis=1, kind="stable")
        tree["top"][first:end] = ranking[:, np.minimum(np.arange(TOP_LABELS), samples.classes - 1)]
        if depth == settings.depth:
            break

        grouped = labelled[np.argsort(places.astype(np.min_scalar_type(end)), kind="stable")]
        bounds = np.concatenate([[0], np.cumsum(np.bincount(places, minlength=end - first))])
        splittable = (np.diff(bounds) >= 2 * settings.min_leaf) & ((masses > 0).sum(axis=1) > 1)
        entangled = settings.entangled_tests if depth >= settings.entangled_from else 0
        for place in np.flatnonzero(splittable).tolist():
            members = grouped[bounds[place] : bounds[place + 1]][: settings.search_samples]
            find_split(
                tree, first + place, members, samples, reached,
                settings.unary_tests, entangled, settings.min_leaf,
            )  # fmt: skip

        parents = first + np.flatnonzero(tree["gain"][first:end] > settings.min_gain)
        if not parents.size:
            break
        first, end = end, end + 2 * len(parents)
        tree["left"][parents] = np.arange(first, end, 2)
        tree["path"][first:end] = (2 * tree["path"][parents, None] + [0, 1]).reshape(-1)
        tree["depth"][first:end] = depth + 1
        count = descend(tree, moving, np.empty_like(moving), count, *samples[:3], reached, 0.0)
    tree = tree[:end].copy()
    for field in set(NODE.names or ()) - {"path", "depth", "top"}:
        tree[field][tree["left"] == 0] = 0
    return tree


@kernel
def _add_rows(totals: Array, leaves: Array, values: Array) -> None:
    for tree in range(len(leaves)):
        for i in range(len(values)):
            for column in range(values.shape[1]):
                totals[leaves[tree, i], column] += values[i, column]


def _smoothed(nodes: Array, roots: Array, masses: Array, parent_mass: float) -> Array:
    """Class probabilities for every node, since pruning may stop at any."""
    masses[roots[:-1]] /= masses[0].sum()
    for parents, left in splits_by_level(nodes, roots):
        for children in (left, left + 1):
            leaning = masses[children] + parent_mass * masses[parents]
            masses[children] = leaning / leaning.sum(axis=1, keepdims=True)
    return masses
