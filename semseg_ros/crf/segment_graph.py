"""A CRF on the graph of touching segments, learned by pseudo-likelihood (Thøgersen's slides).

A node's score for a class is linear in its features. An edge adds a bonus, linear in the edge's
features, where both ends take the same class.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.softmax import softmax
from semseg_ros.segments.hierarchy import Segments
from semseg_ros.segments.regions import LAB, NORMAL, POINT

EDGE_FEATURES = 5
# Two segments' similarity falls by a factor of e over these differences.
COLOR_SCALE = 10  # CIELAB units.
NORMAL_SCALE = 0.3  # About radians.
POSITION_SCALE = 0.2  # Metres.

ITERATIONS = 5  # Of mean field.
MAX_SAMPLES = 120_000  # Segments to learn from.
MAX_LEARNING_STEPS = 60
MIN_IMPROVEMENT = 1e-5  # Of the loss, in a step.
_MIN_DEVIATION = np.float32(1e-3)  # Keeps a constant feature from dividing by 0.
_MIN_PROBABILITY = np.float32(1e-12)  # Keeps logarithms finite.


class SegmentGraph(NamedTuple):
    nodes: Float32Array  # SxF features.
    ends: Int32Array  # Ex2: the two nodes of each edge.
    edges: Float32Array  # E x EDGE_FEATURES


def segment_graph(segments: Segments, nodes: Float32Array) -> SegmentGraph:
    """Edge features: a constant, the shared border, and similarity of colour, normal and place."""
    first, second, links = segments.edges.T
    squared_differences = np.square(segments.means[first] - segments.means[second])

    def similarity(column: int, scale: float) -> Float32Array:
        distance = np.sqrt(squared_differences[:, column : column + 3].sum(axis=1))
        return np.exp(-distance / scale)

    edge_features = [
        np.ones(len(links)),
        links / np.sqrt(segments.sizes[first] + segments.sizes[second]),
        similarity(LAB, COLOR_SCALE),
        similarity(NORMAL, NORMAL_SCALE),
        similarity(POINT, POSITION_SCALE),
    ]
    return SegmentGraph(
        nodes=nodes,
        ends=np.column_stack([first, second]),
        edges=np.column_stack(edge_features).astype(np.float32),
    )


@dataclass(frozen=True)
class GraphCrf:
    node_weights: Float32Array  # (F+1)xC; the last row is the bias.
    edge_weights: Float32Array  # EDGE_FEATURES x C

    def predict(self, graph: SegmentGraph) -> Float32Array:
        """SxC marginals, by damped mean field."""
        unary_scores = graph.nodes @ self.node_weights[:-1] + self.node_weights[-1]
        marginals = softmax(unary_scores)
        for _ in range(ITERATIONS):
            messages = _pass_messages(graph.ends, graph.edges, marginals)
            updated = softmax(unary_scores + _pairwise_scores(messages, self.edge_weights))
            marginals = (marginals + updated) / 2
        return marginals


class PseudoLikelihood:
    """The likelihood of each node's class given its neighbours' true ones.

    Its weights form one matrix with a column for each class. The rows are those of the node
    features, the bias, and the edge features.
    """

    def __init__(
        self,
        graphs: Sequence[SegmentGraph],
        truths: Sequence[Float32Array],
        class_weights: Float32Array,
        rng: np.random.Generator,
    ) -> None:
        """`truths` hold each segment's voxels of each class, SxC for each graph."""
        sampled_share = MAX_SAMPLES / sum(map(len, truths))
        nodes, messages, targets = [], [], []
        for graph, truth in zip(graphs, truths, strict=True):
            sizes = truth.sum(axis=1)
            true_marginals = truth / np.maximum(sizes, 1)[:, None]
            kept = (sizes > 0) & (rng.random(len(truth)) < sampled_share)
            nodes.append(graph.nodes[kept])
            messages.append(_pass_messages(graph.ends, graph.edges, true_marginals)[kept])
            targets.append(truth[kept] * class_weights)
        self.messages = np.concatenate(messages)
        self.targets = np.concatenate(targets)
        self.targets /= self.targets.sum(dtype=np.float64)

        features = np.concatenate(nodes)
        self.mean = features.mean(axis=0)
        self.deviation = features.std(axis=0) + _MIN_DEVIATION
        standardized = (features - self.mean) / self.deviation
        self.nodes = np.pad(standardized, ((0, 0), (0, 1)), constant_values=1)  # 1 for the bias.
        self.shape = (self.nodes.shape[1] + EDGE_FEATURES, len(class_weights))

    def loss(
        self, vector: Float64Array, node_penalty: float, edge_penalty: float
    ) -> tuple[float, Float64Array]:
        """The cross entropy with L2 penalties, and its gradient, for the flattened weights."""
        weights = vector.reshape(self.shape).astype(np.float32)
        node_weights, edge_weights = np.split(weights, [-EDGE_FEATURES])
        scores = self.nodes @ node_weights
        scores += _pairwise_scores(self.messages, edge_weights)
        probabilities = softmax(scores) + _MIN_PROBABILITY
        cross_entropy = -(self.targets * np.log(probabilities)).sum(dtype=np.float64)

        error = probabilities * self.targets.sum(axis=1, keepdims=True) - self.targets
        node_gradient = self.nodes.T @ error
        edge_gradient = np.einsum("sec,sc->ec", self.messages, error)

        bias_penalty = 0.0
        rows = [len(self.mean), 1, EDGE_FEATURES]
        penalties = np.repeat([node_penalty, bias_penalty, edge_penalty], rows)[:, None]
        loss = cross_entropy + (penalties * weights**2).sum()
        gradient = np.vstack([node_gradient, edge_gradient]) + 2 * penalties * weights
        return float(loss), gradient.reshape(-1)

    def fit(self, node_penalty: float, edge_penalty: float) -> GraphCrf:
        from scipy.optimize import minimize  # Slow to import, and a robot only predicts.

        result = minimize(
            self.loss,
            np.zeros(self.shape).reshape(-1),
            args=(node_penalty, edge_penalty),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": MAX_LEARNING_STEPS, "ftol": MIN_IMPROVEMENT},
        )
        weights = result.x.reshape(self.shape).astype(np.float32)
        node_weights, edge_weights = np.split(weights, [-EDGE_FEATURES])
        # Fold the standardisation into the weights and the bias.
        node_weights[:-1] /= self.deviation[:, None]
        node_weights[-1] -= self.mean @ node_weights[:-1]
        return GraphCrf(node_weights=node_weights, edge_weights=edge_weights)


def _pairwise_scores(messages: Float32Array, edge_weights: Float32Array) -> Float32Array:
    return np.einsum("sec,ec->sc", messages, edge_weights)


@kernel
def _pass_messages(ends: Int32Array, edges: Float32Array, marginals: Float32Array) -> Float32Array:
    """S x EDGE_FEATURES x C: the sum of the neighbours' marginals, weighted by each feature."""
    segments, classes = marginals.shape
    messages = np.zeros((segments, EDGE_FEATURES, classes), np.float32)
    for edge in range(len(ends)):
        first, second = ends[edge, 0], ends[edge, 1]
        for feature in range(EDGE_FEATURES):
            for label in range(classes):
                messages[first, feature, label] += edges[edge, feature] * marginals[second, label]
                messages[second, feature, label] += edges[edge, feature] * marginals[first, label]
    return messages
