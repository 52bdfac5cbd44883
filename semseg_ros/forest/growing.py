"""Training a forest (thesis, 2.2 and 4.3.6): bags of frames, growth, then a refit on all frames."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    Int64Array,
    RecordArray,
)
from semseg_ros.common.progress import Progress
from semseg_ros.common.settings import Settings
from semseg_ros.common.workers import Workers
from semseg_ros.features.pairwise import NO_PAIRS, Pairs
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.nodes import MAX_TREE_DEPTH, NODE, TOP_LABELS, descend
from semseg_ros.forest.posteriors import count_classes, smoothed_posteriors
from semseg_ros.forest.splits import ForestSamples, find_split, seed_search

MIN_CLASS_SHARE = 1e-4  # A rarer class is weighted as if it had this share of the data.
CLEAR_MAJORITY = 2  # A sample's class has this many times the voxels of the next (section 5.2.3).
_SEEDS = 2**31
_LEAF_FIELDS = {"path", "depth", "top"}  # The other fields of a NODE describe its split.


class ForestSettings(Settings):
    trees: int = Field(default=20, ge=1, le=200)
    depth: int = Field(default=20, ge=1, le=MAX_TREE_DEPTH)
    bag: float = Field(default=0.3, gt=0, le=1)  # The share of the frames that each tree grows on.
    unary_tests: int = Field(default=200, ge=1, le=10_000)  # Tried at each node.
    entangled_tests: int = Field(default=0, ge=0, le=10_000)
    entangled_from: int = Field(default=6, ge=1)  # The depth where those start.
    search_samples: int = Field(default=1000, ge=10)  # Tests are scored on at most this many.
    min_leaf: int = Field(default=5, ge=1)
    min_gain: float = Field(default=0.02, ge=0)
    # Classes are weighted by their frequency to the power of minus this.
    balance: float = Field(default=1.0, ge=0, le=1)


def grow_forest(
    features: Callable[[int], Float32Array],
    truths: Sequence[Float32Array],
    pairs: Sequence[Pairs] | None,
    settings: ForestSettings,
    rng: np.random.Generator,
    workers: Workers,
    sampling_weights: Int64Array | None = None,
) -> Forest:
    """Train on frames given by index: SxF features, SxC voxels of each class, and pairs.

    `sampling_weights` (F whole numbers) say how often unary tests try each feature.
    """
    frames = len(truths)
    starts = np.cumsum([0, *map(len, truths)])  # Of each frame's segments among the samples.
    samples = _gather_samples(features, truths, pairs, starts, settings.balance, sampling_weights)

    # Grow each tree on its own random bag of frames (2.2.3).
    def grow(seed: int) -> RecordArray:
        tree_rng = np.random.default_rng(seed)
        bag = tree_rng.choice(frames, math.ceil(settings.bag * frames), replace=False)
        segments = np.concatenate([np.arange(starts[frame], starts[frame + 1]) for frame in bag])
        return progress.step(_grow_tree(samples, segments.astype(np.int32), settings, tree_rng))

    with Progress("trees", settings.trees) as progress:
        trees = workers.map(grow, rng.integers(_SEEDS, size=settings.trees))
    roots = np.cumsum([0, *map(len, trees)])
    nodes = np.zeros(roots[-1], NODE)
    np.concatenate(trees, out=nodes)

    # Refit the posteriors on all frames (5.2.1).
    def gathered_features(frame: int) -> Float32Array:
        return samples.features[starts[frame] : starts[frame + 1]]

    class_counts = count_classes(nodes, roots, gathered_features, truths, pairs, workers)
    class_counts *= class_weights(class_counts[0], settings.balance)
    posteriors = smoothed_posteriors(nodes, roots, class_counts, segments=starts[-1])
    return Forest(nodes=nodes, roots=roots, posteriors=posteriors)


def class_weights(totals: FloatArray, balance: float) -> Float32Array:
    """Weights that even out the classes' `totals` to the given degree (2.2.4).

    Absent classes get 0. The weighted totals have the same sum as the plain ones.
    """
    floored = np.maximum(totals, MIN_CLASS_SHARE * totals.sum())
    weights = np.where(totals > 0, floored**-balance, 0)
    return (weights * totals.sum() / (weights @ totals)).astype(np.float32)


def clear_labels(truth: Float32Array) -> Int32Array:
    """Each segment's label from its voxels of each class (SxC), or -1 without a CLEAR_MAJORITY."""
    second, first = np.partition(truth, -2, axis=1)[:, -2:].T
    is_clear = (first > 0) & (first >= CLEAR_MAJORITY * second)
    return np.where(is_clear, truth.argmax(axis=1), -1).astype(np.int32)


def _gather_samples(
    features: Callable[[int], Float32Array],
    truths: Sequence[Float32Array],
    pairs: Sequence[Pairs] | None,
    starts: Int64Array,
    balance: float,
    sampling_weights: Int64Array | None,
) -> ForestSamples:
    feature_count = features(0).shape[1]
    table = np.empty((starts[-1], feature_count), np.float32)
    for frame in range(len(truths)):
        table[starts[frame] : starts[frame + 1]] = features(frame)

    neighbors, relations = NO_PAIRS
    if pairs:
        neighbors = np.concatenate([frame_pairs.neighbors for frame_pairs in pairs])
        neighbors += np.repeat(starts[:-1], np.diff(starts)).astype(np.int32)[:, None]
        relations = np.concatenate([frame_pairs.relations for frame_pairs in pairs])

    truth = np.concatenate(truths)
    classes = truth.shape[1]
    labels = clear_labels(truth)
    # Large segments matter more. The root keeps a few of them from deciding a split alone.
    size_weights = np.sqrt(truth.max(axis=1)) * (labels >= 0)
    class_totals = np.bincount(np.maximum(labels, 0), weights=size_weights, minlength=classes)
    weights = size_weights * class_weights(class_totals.astype(np.float64), balance)[labels]

    repeats = 1 if sampling_weights is None else sampling_weights
    return ForestSamples(
        features=table,
        neighbors=neighbors,
        relations=relations,
        labels=labels,
        weights=weights.astype(np.float32),
        feature_pool=np.repeat(np.arange(feature_count, dtype=np.int32), repeats),
        classes=classes,
    )


def _grow_tree(
    samples: ForestSamples, active: Int32Array, settings: ForestSettings, rng: np.random.Generator
) -> RecordArray:
    """The NODE records of a tree grown on the `active` segments.

    It grows a level at a time, since entangled tests look at the level before (4.3.5).
    """
    seed_search(int(rng.integers(_SEEDS)))
    rng.shuffle(active)  # So that a node's first members are a fair sample of them.
    max_nodes = 2 * len(active) // settings.min_leaf + 3
    tree = np.zeros(max_nodes, NODE)
    tree["path"][0] = 1
    reached = np.zeros(len(samples.labels), np.int32)
    level = slice(0, 1)  # The nodes of the current depth.
    for depth in range(settings.depth + 1):
        labelled = active[samples.labels[active] >= 0]
        class_counts = _class_counts(level, labelled, samples, reached)
        tree["top"][level] = _top_labels(class_counts)
        if depth == settings.depth:  # Equation 2.2.
            break

        is_mixed = (class_counts > 0).sum(axis=1) > 1
        entangled_tests = settings.entangled_tests if depth >= settings.entangled_from else 0
        for index, members in _members_of_nodes(level, labelled, reached):
            is_large_enough = len(members) >= 2 * settings.min_leaf  # Equation 2.4.
            if is_large_enough and is_mixed[index - level.start]:
                find_split(
                    tree,
                    index,
                    members[: settings.search_samples],
                    samples,
                    reached,
                    unary_tests=settings.unary_tests,
                    entangled_tests=entangled_tests,
                    min_leaf=settings.min_leaf,
                )

        gains_enough = tree["gain"][level] > settings.min_gain  # Equation 2.3.
        parents = level.start + np.flatnonzero(gains_enough)
        if not parents.size:
            break
        level = _add_children(tree, parents, first=level.stop)
        remaining = descend(
            tree,
            active,
            children=np.empty_like(active),
            count=len(active),
            features=samples.features,
            neighbors=samples.neighbors,
            relations=samples.relations,
            reached=reached,
            min_gain=0.0,
        )
        active = active[:remaining]

    tree = tree[: level.stop].copy()
    # A leaf may still hold a test that gained too little.
    is_leaf = tree["left"] == 0
    for field in set(NODE.names or ()) - _LEAF_FIELDS:
        tree[field][is_leaf] = 0
    return tree


def _class_counts(
    level: slice, segments: Int32Array, samples: ForestSamples, reached: Int32Array
) -> Float64Array:
    """Nodes x C: the weighted count of each class among the `segments` in a level's nodes."""
    shape = (level.stop - level.start, samples.classes)
    bins = np.ravel_multi_index((reached[segments] - level.start, samples.labels[segments]), shape)
    counts = np.bincount(bins, weights=samples.weights[segments], minlength=math.prod(shape))
    return counts.reshape(shape).astype(np.float64, copy=False)


def _top_labels(class_counts: Float64Array) -> Int64Array:
    """Nodes x TOP_LABELS, best first. With fewer classes than that, the last one repeats."""
    ranking = np.argsort(-class_counts, axis=1, kind="stable")
    ranks = np.minimum(np.arange(TOP_LABELS), class_counts.shape[1] - 1)
    return ranking[:, ranks]


def _members_of_nodes(
    level: slice, segments: Int32Array, reached: Int32Array
) -> Iterator[tuple[int, Int32Array]]:
    """Each node of a level, with those of the `segments` that have reached it, in their order."""
    positions = reached[segments] - level.start
    # NumPy sorts narrow integers by radix, which is far quicker.
    order = np.argsort(positions.astype(np.min_scalar_type(level.stop)), kind="stable")
    sizes = np.bincount(positions, minlength=level.stop - level.start)
    return enumerate(np.split(segments[order], np.cumsum(sizes)[:-1]), level.start)


def _add_children(tree: RecordArray, parents: Int64Array, first: int) -> slice:
    """Give each parent two children, from node `first` on. Returns their level."""
    level = slice(first, first + 2 * len(parents))
    tree["left"][parents] = np.arange(level.start, level.stop, 2)
    tree["path"][level] = (2 * tree["path"][parents, None] + [0, 1]).reshape(-1)
    tree["depth"][level] = tree["depth"][parents[0]] + 1
    return level
