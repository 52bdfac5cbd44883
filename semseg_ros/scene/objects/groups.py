"""Points in numbered groups: an int32 for each point, which is -1 if it is in none."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel


def sums_of(values: Array, groups: Array, count: int) -> tuple[Array, Array]:
    """The sum of the float32 `values` over each group, and its number of points."""
    sums, sizes = np.zeros(count), np.zeros(count, np.int32)
    _add_up(values, groups, sums, sizes)
    return sums, sizes


def keep_groups(groups: Array, kept: Array) -> None:
    """Close the ranks of the groups under the mask `kept`, in place. The others dissolve."""
    renumber(groups, np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32))


@kernel(allocates=False)
def renumber(groups: Array, numbers: Array) -> None:
    """Give each group its entry of the int32 `numbers`, in place."""
    for i in range(len(groups)):
        if groups[i] >= 0:
            groups[i] = numbers[groups[i]]


@kernel(allocates=False)
def _add_up(values: Array, groups: Array, sums: Array, sizes: Array) -> None:
    for i in range(len(groups)):
        if groups[i] >= 0:
            sums[groups[i]] += values[i]
            sizes[groups[i]] += 1
