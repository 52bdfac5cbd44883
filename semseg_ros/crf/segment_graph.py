"""A CRF on the graph of touching segments, learned by regularised pseudo-likelihood.

A node's score for a class is linear in its features. An edge adds a bonus, linear in the edge's
features, where both ends take the same class.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.mlp.network import softmax
from semseg_ros.segments.hierarchy import Segments
from semseg_ros.segments.regions import COUNT, LAB, NORMAL, POINT

EDGE_FEATURES = 5
ITERATIONS = 5
MAX_SAMPLES = 120_000


class SegmentGraph(NamedTuple):
    nodes: Array  # float32 SxF
    ends: Array  # int32 Ex2
    edges: Array  # float32 E x EDGE_FEATURES


def segment_graph(segments: Segments, nodes: Array) -> SegmentGraph:
    """Edge features: a constant, the shared border, and likeness of colour, normal and place."""
    ends = segments.edges[:, :2].copy()
    one, other = segments.means[ends[:, 0]], segments.means[ends[:, 1]]
    squares = np.square(one - other)
    likeness = [
        np.exp(-np.sqrt(squares[:, first : first + 3].sum(axis=1)) / scale)
        for first, scale in ((LAB, 10), (NORMAL, 0.3), (POINT, 0.2))
    ]
    border = segments.edges[:, 2] / np.sqrt(one[:, COUNT] + other[:, COUNT])
    edges = np.column_stack([np.ones(len(ends)), border, *likeness]).astype(np.float32)
    return SegmentGraph(nodes, ends, edges)


@dataclass(frozen=True)
class GraphCrf:
    node_weights: Array  # (F+1)xC; the last row is the bias.
    edge_weights: Array  # EDGE_FEATURES x C

    def predict(self, graph: SegmentGraph) -> Array:
        """float32 SxC marginals, by damped mean field."""
        scores = graph.nodes @ self.node_weights[:-1] + self.node_weights[-1]
        marginals = softmax(scores)
        for _ in range(ITERATIONS):
            votes = _votes(graph.ends, graph.edges, marginals)
            updated = softmax(scores + np.einsum("sec,ec->sc", votes, self.edge_weights))
            marginals = (marginals + updated) / 2
        return marginals


class PseudoLikelihood:
    """The likelihood of each node's class given its neighbours' true ones."""

    def __init__(
        self,
        graphs: Sequence[SegmentGraph],
        truths: Sequence[Array],
        class_weights: Array,
        rng: np.random.Generator,
    ) -> None:
        share = MAX_SAMPLES / sum(map(len, truths))
        nodes, votes, targets = [], [], []
        for graph, truth in zip(graphs, truths, strict=True):
            sizes = truth.sum(axis=1, keepdims=True)
            kept = (sizes[:, 0] > 0) & (rng.random(len(truth)) < share)
            nodes.append(graph.nodes[kept])
            votes.append(_votes(graph.ends, graph.edges, truth / np.maximum(sizes, 1))[kept])
            targets.append(truth[kept] * class_weights)
        self.votes, self.targets = np.concatenate(votes), np.concatenate(targets)
        self.targets /= self.targets.sum(dtype=np.float64)
        features = np.concatenate(nodes)
        self.mean, self.deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
        standard = (features - self.mean) / self.deviation
        self.nodes = np.pad(standard, ((0, 0), (0, 1)), constant_values=1)
        self.shape = (self.nodes.shape[1] + EDGE_FEATURES, len(class_weights))

    def loss(self, vector: Array, node_penalty: float, edge_penalty: float) -> tuple[float, Array]:
        """The penalised loss and its gradient, for node and then edge weights in one vector."""
        weights = vector.reshape(self.shape).astype(np.float32)
        scores = self.nodes @ weights[:-EDGE_FEATURES]
        scores += np.einsum("sec,ec->sc", self.votes, weights[-EDGE_FEATURES:])
        probabilities = softmax(scores) + np.float32(1e-12)
        error = probabilities * self.targets.sum(axis=1, keepdims=True) - self.targets
        gradient = np.vstack([self.nodes.T @ error, np.einsum("sec,sc->ec", self.votes, error)])
        penalties = np.full((len(weights), 1), node_penalty)
        penalties[-EDGE_FEATURES - 1], penalties[-EDGE_FEATURES:] = 0, edge_penalty
        misfit = -(self.targets * np.log(probabilities)).sum(dtype=np.float64)
        total = misfit + (penalties * weights**2).sum()
        return float(total), (gradient + 2 * penalties * weights).reshape(-1)

    def fit(self, node_penalty: float, edge_penalty: float) -> GraphCrf:
        from scipy.optimize import minimize  # Slow to import, and a robot only predicts.

        best = minimize(
            self.loss,
            np.zeros(self.shape).reshape(-1),
            (node_penalty, edge_penalty),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 60, "ftol": 1e-5},
        )
        weights = best.x.reshape(self.shape).astype(np.float32)
        nodes = weights[:-EDGE_FEATURES]
        nodes[:-1] /= self.deviation[:, None]
        nodes[-1] -= self.mean @ nodes[:-1]
        return GraphCrf(nodes, weights[-EDGE_FEATURES:])


@kernel
def _votes(ends: Array, edges: Array, marginals: Array) -> Array:
    """S x EDGE_FEATURES x C: the neighbours' marginals, summed under each edge feature."""
    votes = np.zeros((len(marginals), EDGE_FEATURES, marginals.shape[1]), np.float32)
    for e in range(len(ends)):
        a, b = ends[e, 0], ends[e, 1]
        for k in range(EDGE_FEATURES):
            for label in range(marginals.shape[1]):
                votes[a, k, label] += edges[e, k] * marginals[b, label]
                votes[b, k, label] += edges[e, k] * marginals[a, label]
    return votes
