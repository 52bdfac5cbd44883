"""Points in numbered groups: an int32 for each point, which is -1 if it is in none."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Float64Array, Int32Array
from semseg_ros.common.jit import kernel


class GroupedPoints(NamedTuple):
    """The N points of some objects, on axes with z up."""

    points: Float32Array  # Nx3
    groups: Int32Array  # The object of each.
    level: BoolArray  # Whether the surface is horizontal there.
    confidence: Float32Array


def sums_and_sizes(
    values: Float32Array, groups: Int32Array, count: int
) -> tuple[Float64Array, Int32Array]:
    """The sum of the `values` over each group, and its number of points."""
    sums = np.zeros(count)
    sizes = np.zeros(count, np.int32)
    _accumulate(values, groups, sums, sizes)
    return sums, sizes


def keep_groups(groups: Int32Array, kept: BoolArray) -> None:
    """Number the `kept` groups from 0, in place. The points of the others get -1."""
    numbers = np.where(kept, np.cumsum(kept) - 1, -1)
    renumber(groups, numbers.astype(np.int32))


@kernel(allocates=False)
def renumber(groups: Int32Array, numbers: Int32Array) -> None:
    """Give each group its entry of `numbers`, in place."""
    for i in range(len(groups)):
        if groups[i] >= 0:
            groups[i] = numbers[groups[i]]


@kernel(allocates=False)
def _accumulate(
    values: Float32Array, groups: Int32Array, sums: Float64Array, sizes: Int32Array
) -> None:
    for i in range(len(groups)):
        if groups[i] >= 0:
            sums[groups[i]] += values[i]
            sizes[groups[i]] += 1
