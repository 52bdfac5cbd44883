"""The most probable class of a row, for kernels."""

from semseg_ros.common.array_types import Float32Array, Scalar
from semseg_ros.common.jit import inline


@inline
def most_probable(table: Float32Array, row: Scalar, classes: int) -> int:
    """The column of a row's maximum among its first `classes` columns. A tie goes to the first."""
    best, highest = 0, table[row, 0]
    for label in range(1, classes):
        best = label if table[row, label] > highest else best
        highest = max(highest, table[row, label])
    return best
