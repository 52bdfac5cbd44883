import numpy as np
import pytest
from scipy.stats import entropy

from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.features.pairwise import NEIGHBORS, RELATIONS, Pairs
from semseg_ros.forest import nodes as kinds
from semseg_ros.forest.forest import Forest, Pruning
from semseg_ros.forest.growing import ForestSettings, clear_labels, grow_forest
from semseg_ros.forest.importance import out_of_bag_gains

pytestmark = pytest.mark.bounds


def frame(rng, size=40):
    """Class 0 shows in feature 0. The others differ only in whether a neighbour is of class 0."""
    features = rng.random((size, 3), np.float32)
    neighbors = np.repeat(np.arange(size, dtype=np.int32)[:, None], NEIGHBORS, axis=1)
    neighbors[:, :2] = (neighbors[:, :2] + rng.integers(1, size, (size, 2))) % size
    relations = np.zeros((size, len(RELATIONS), NEIGHBORS), np.uint8)
    relations[..., :2] = rng.integers(120, 136, (size, len(RELATIONS), 2))
    marked = features[:, 0] > 0.7
    labels = np.where(marked, 0, np.where(marked[neighbors[:, :2]].any(axis=1), 1, 2))
    return features, np.eye(3, dtype=np.float32)[labels], Pairs(neighbors, relations)


FRAMES = [frame(np.random.default_rng(seed)) for seed in range(70)]
FEATURES, TRUTHS, PAIRS = zip(*FRAMES[:60], strict=True)


def grow(workers=SERIAL, **changes):
    defaults = {"trees": 6, "depth": 9, "unary_tests": 30, "entangled_from": 1, "min_gain": 0}
    settings = ForestSettings(**defaults | changes)
    rng = np.random.default_rng(0)
    return grow_forest(FEATURES.__getitem__, TRUTHS, PAIRS, settings, rng, workers)


def accuracy(forest):
    return np.mean([forest.predict(x, p).argmax(1) == t.argmax(1) for x, t, p in FRAMES[60:]])


@pytest.fixture(scope="module")
def entangled():
    return grow(entangled_tests=8)


def slow_leaves(tree, features, pairs, depth, min_gain):
    """The thesis's definitions, by following links to parents."""
    parent = {n["left"] + side: i for i, n in enumerate(tree) if n["left"] for side in (0, 1)}

    def line(node):
        return [node, *line(parent[node])] if node else [0]

    def passes(segment, reached):
        test = tree[reached[segment]]
        if test["kind"] == kinds.UNARY:
            return features[segment, test["target"]] > test["threshold"]
        inside = np.ones(NEIGHBORS, bool)
        for name in ("angle", "distance"):
            value = pairs.relations[segment, test[name]].astype(int) - test[f"{name}_low"]
            inside &= (value >= 0) & (value <= test[f"{name}_span"])
        others = [reached[i] for i in pairs.neighbors[segment, inside]]
        if test["kind"] == kinds.EXISTING:
            return bool(others)
        if test["kind"] in (kinds.TOP_N, kinds.INVERSE_TOP_N):
            return any(test["target"] in tree[n]["top"][: test["limit"]] for n in others)
        if test["kind"] == kinds.DESCENDANT:
            return any(test["target"] in tree[line(n)]["path"] for n in others)
        near = set(line(reached[segment])[: 1 + test["depth"] - test["limit"]])
        return any(near & set(line(n)) for n in others)

    reached = [0] * len(features)
    for _ in range(depth):
        reached = [
            tree[n]["left"] + passes(s, reached)
            if tree[n]["left"] and tree[n]["gain"] >= min_gain
            else n
            for s, n in enumerate(reached)
        ]
    return reached


@pytest.mark.parametrize("pruning", [Pruning(), Pruning(2, 3), Pruning(min_gain=0.05)])
def test_inference_follows_the_definitions(entangled, pruning):
    assert set(entangled.nodes["kind"]) == set(range(len(kinds.TESTS)))
    features, _, pairs = FRAMES[-1]
    trees = np.split(entangled.nodes, entangled.roots[1:-1])[: pruning.trees]
    leaves = [
        root + np.array(slow_leaves(tree, features, pairs, pruning.depth or 30, pruning.min_gain))
        for root, tree in zip(entangled.roots, trees, strict=False)
    ]
    assert (entangled.leaves(features, pairs, pruning, Workers(4)) == leaves).all()
    expected = np.mean((entangled.posteriors[np.array(leaves)] / 255) ** 2, axis=0)
    assert entangled.predict(features, pairs, pruning) == pytest.approx(expected, abs=0.01)


def test_entangled_tests_learn_what_unary_ones_cannot():
    assert accuracy(grow()) < 0.72
    assert accuracy(grow(entangled_tests=100)) > 0.95


def test_gain_is_class_weighted():
    root = grow(trees=1, bag=1, search_samples=10_000, balance=1).nodes[0]
    truth = np.concatenate(TRUTHS)
    weighted = truth / truth.sum(axis=0) / 3
    passed = np.concatenate(FEATURES)[:, root["target"]] > root["threshold"]
    sides = weighted[passed].sum(axis=0), weighted[~passed].sum(axis=0)
    assert root["gain"] == pytest.approx(np.log(3) - sum(s.sum() * entropy(s) for s in sides), 1e-3)


def test_posteriors_are_refitted_on_all_frames():
    forest = grow(trees=1, depth=1, bag=0.02, balance=0)
    passed = np.concatenate(FEATURES)[:, forest.nodes["target"][0]] > forest.nodes["threshold"][0]
    expected = np.concatenate(TRUTHS)[~passed].mean(axis=0)
    assert (forest.posteriors[1] / 255) ** 2 == pytest.approx(expected, abs=0.01)


def test_a_seed_gives_one_forest_on_any_thread_count(entangled):
    np.testing.assert_equal(grow(Workers(3), entangled_tests=8).arrays(), entangled.arrays())


def test_mixed_segments_are_no_samples():
    assert clear_labels(np.float32([[4, 2, 0], [4, 3, 0], [0, 0, 0], [0, 0, 1]])).tolist() == [
        0,
        -1,
        -1,
        2,
    ]


def test_only_the_telling_feature_gains_out_of_bag():
    features, truths, _ = zip(*FRAMES[60:], strict=True)
    gains = out_of_bag_gains(grow(), features.__getitem__, truths, SERIAL)
    assert gains[0] > 10 * max(gains[1:])


@pytest.mark.parametrize(
    ("name", "value"),
    [("left", 10**6), ("left", -1), ("target", 3), ("kind", 9), ("angle", 6), ("roots", 1)],
)
def test_an_index_out_of_range_is_refused(entangled, name, value):
    arrays = {key: array.copy() for key, array in entangled.arrays().items()}
    Forest.from_arrays(arrays, 3, 3, entangled=True)
    arrays[name][0] = value
    with pytest.raises(ValueError, match=r"out of range|bounds"):
        Forest.from_arrays(arrays, 3, 3, entangled=True)
