"""What a model has learned."""

from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Float64Array
from semseg_ros.forest.forest import POSTERIOR_SCALE, Forest, left_children
from semseg_ros.forest.nodes import INVERSE_TOP_N, TESTS, TOP_N, UNARY


def feature_use(forest: Forest, names: Sequence[str]) -> tuple[list[str], Float64Array]:
    """Features and kinds of entangled test, most used first, and their share of each depth."""
    splits = forest.nodes[forest.nodes["left"] > 0]
    # A name may cover several features, which then share a row.
    titles, row_of_name = np.unique([*names, *TESTS], return_inverse=True)
    name_of_test = len(names) + splits["kind"].astype(int)
    name_of_split = np.where(splits["kind"] == UNARY, splits["target"], name_of_test)
    counts = np.zeros((len(titles), forest.nodes["depth"].max()))
    np.add.at(counts, (row_of_name[name_of_split], splits["depth"]), 1)
    shares = counts / counts.sum(axis=0)
    order = [row for row in np.argsort(-shares.sum(axis=1)) if shares[row].any()]
    return titles[order].tolist(), shares[order]


def class_relations(forest: Forest) -> Float64Array:
    """CxC: how much seeing the column's class nearby speaks for the row's, over all top-N tests."""
    nodes = forest.nodes
    is_top_n = np.isin(nodes["kind"], (TOP_N, INVERSE_TOP_N)) & (nodes["left"] > 0)
    tests = nodes[is_top_n]
    left = left_children(nodes, forest.roots)[is_top_n]
    if_failed = (forest.posteriors[left] / POSTERIOR_SCALE) ** 2
    if_passed = (forest.posteriors[left + 1] / POSTERIOR_SCALE) ** 2
    # Each level down, a node sees about half as many segments. A large N says less about a class.
    weights = 0.5 ** tests["depth"].astype(float) / tests["limit"]
    evidence = (if_passed - if_failed) * weights[:, None]
    looks_for = tests["target"][:, None] == np.arange(forest.posteriors.shape[1])
    relations = evidence.T @ looks_for
    return relations / max(np.abs(relations).max(), 1e-12)


def strongest_relations(relations: Float64Array, classes: Sequence[str], count: int) -> list[str]:
    """In words, the `count` strongest `class_relations` between two different classes."""
    off_diagonal = relations - np.diag(np.diag(relations))
    strongest = np.argsort(-off_diagonal, axis=None)[:count]
    rows, columns = np.unravel_index(strongest, off_diagonal.shape)
    return [
        f"{classes[row]} near {classes[column]}"
        for row, column in zip(rows, columns, strict=True)
        if off_diagonal[row, column] > 0
    ]
