"""What a model has learned."""

from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.forest.forest import Forest
from semseg_ros.forest.nodes import INVERSE_TOP_N, TESTS, TOP_N, UNARY


def feature_use(forest: Forest, names: Sequence[str]) -> tuple[list[str], Array]:
    """Features and kinds of entangled test, most used first, and their share of each depth."""
    splits = forest.nodes[forest.nodes["left"] > 0]
    titles, title_of = np.unique([*names, *TESTS], return_inverse=True)
    used = np.where(
        splits["kind"] == UNARY, splits["target"], len(names) + splits["kind"].astype(int)
    )
    counts = np.zeros((len(titles), forest.nodes["depth"].max()))
    np.add.at(counts, (title_of[used], splits["depth"]), 1)
    shares = counts / counts.sum(axis=0)
    order = [row for row in np.argsort(-shares.sum(axis=1)) if shares[row].any()]
    return titles[order].tolist(), shares[order]


def class_relations(forest: Forest) -> Array:
    """CxC: how much seeing the column's class nearby speaks for the row's, over all top-N tests."""
    nodes = forest.nodes
    tests = np.flatnonzero(np.isin(nodes["kind"], (TOP_N, INVERSE_TOP_N)) & (nodes["left"] > 0))
    left = nodes["left"][tests] + forest.roots[np.searchsorted(forest.roots, tests, "right") - 1]
    shift = (forest.posteriors[left + 1] / 255) ** 2 - (forest.posteriors[left] / 255) ** 2
    # Each level down, a node sees about half as many segments.
    weights = 0.5 ** nodes["depth"][tests].astype(float) / nodes["limit"][tests]
    seen = nodes["target"][tests, None] == np.arange(shift.shape[1])
    relations = (shift * weights[:, None]).T @ seen
    return relations / max(np.abs(relations).max(), 1e-12)


def strongest_relations(relations: Array, classes: Sequence[str], count: int) -> list[str]:
    others = relations - np.diag(np.diag(relations))
    places = np.unravel_index(np.argsort(-others, axis=None)[:count], others.shape)
    return [
        f"{classes[row]} near {classes[column]}"
        for row, column in zip(*places, strict=True)
        if others[row, column] > 0
    ]
