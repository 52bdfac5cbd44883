import numpy as np
import pytest

from semseg_ros.crf.segment_graph import EDGE_FEATURES, PseudoLikelihood, SegmentGraph


def chain(seed, size=200):
    """Long runs of one class, each node seen through much noise."""
    rng = np.random.default_rng(seed)
    labels = np.arange(size) // 20 % 2
    nodes = (labels + rng.normal(0, 0.8, size)).astype(np.float32)[:, None]
    ends = np.column_stack([np.arange(size - 1), np.arange(1, size)]).astype(np.int32)
    edges = rng.random((size - 1, EDGE_FEATURES), np.float32)
    return SegmentGraph(nodes, ends, edges), np.eye(2, dtype=np.float32)[labels]


def objective(*seeds):
    graphs, truths = zip(*map(chain, seeds), strict=True)
    return PseudoLikelihood(graphs, truths, np.ones(2, np.float32), np.random.default_rng(0))


def test_the_loss_is_the_pseudo_likelihood_with_its_gradient():
    (graph, truth), pseudo = chain(0), objective(0)
    weights = np.random.default_rng(1).normal(0, 0.3, pseudo.shape)
    scores = pseudo.nodes @ weights[:2]
    for (a, b), edge in zip(graph.ends, graph.edges, strict=True):
        scores[[a, b]] += edge @ weights[2:] * truth[[b, a]]
    misfit = np.mean(np.log(np.exp(scores).sum(axis=1)) - (scores * truth).sum(axis=1))
    penalty = 0.1 * np.square(weights[0]).sum() + 0.2 * np.square(weights[2:]).sum()
    vector = weights.reshape(-1)
    loss, gradient = pseudo.loss(vector, 0.1, 0.2)
    assert loss == pytest.approx(misfit + penalty, abs=1e-4)
    for step, derivative in zip(0.01 * np.eye(len(vector)), gradient, strict=True):
        rise = pseudo.loss(vector + step, 0.1, 0.2)[0] - pseudo.loss(vector - step, 0.1, 0.2)[0]
        assert rise / 0.02 == pytest.approx(derivative, abs=1e-3)


def test_edges_clean_up_noisy_nodes():
    graph, truth = chain(9, 1000)
    with_edges, without = (
        (objective(0, 1, 2).fit(1e-5, penalty).predict(graph).argmax(1) == truth.argmax(1)).mean()
        for penalty in (0.02, 1e3)
    )
    assert with_edges > without + 0.05
