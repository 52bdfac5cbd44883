"""Union-find, and connected components of a grid whose links the caller chooses."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Int32Array
from semseg_ros.common.jit import kernel


@kernel
def find_root(parents: Int32Array, item: int) -> int:
    """The representative of an item's set, in a union-find forest."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def number_sets(parents: Int32Array, is_kept: BoolArray) -> tuple[Int32Array, int]:
    """Number the sets whose root `is_kept`. Returns each item's number, or -1, and their count.

    No item's parent may come after it.
    """
    numbers = np.empty(len(parents), np.int32)
    count = 0
    for item in range(len(parents)):
        if parents[item] != item:
            numbers[item] = numbers[parents[item]]
        elif is_kept[item]:
            numbers[item] = count
            count += 1
        else:
            numbers[item] = -1
    return numbers, count


@kernel
def label_components(
    occupied: BoolArray, joins_left: BoolArray, joins_above: BoolArray, width: int, min_size: int
) -> tuple[Int32Array, int]:
    """Each cell's component in a flattened grid, and their count.

    Components are numbered by their first cell. Empty cells and components of fewer than
    `min_size` cells get -1. A cell may join only an occupied cell.
    """
    # Number the runs along each row, and unite each run with those above it that it joins.
    runs = np.empty(occupied.size, np.int32)
    parents = np.empty(occupied.size, np.int32)
    sizes = np.empty(occupied.size, np.int32)
    run_count = 0
    for i in range(occupied.size):
        if not occupied[i]:
            runs[i] = -1
            continue
        if not joins_left[i]:
            parents[run_count] = run_count
            sizes[run_count] = 0
            run_count += 1
        run = run_count - 1
        runs[i] = run
        sizes[run] += 1
        # Where the cell before joined the same two runs, they are united already.
        is_repeat = joins_left[i] & joins_above[i - 1] & joins_left[i - width]
        if joins_above[i] and not is_repeat:
            one, other = find_root(parents, runs[i]), find_root(parents, runs[i - width])
            parents[max(one, other)] = min(one, other)

    # A parent comes before its children, so one backward pass adds up each component's size.
    is_large = np.empty(run_count, np.bool_)
    for run in range(run_count - 1, -1, -1):
        is_large[run] = sizes[run] >= min_size
        if parents[run] != run:
            sizes[parents[run]] += sizes[run]

    numbers, count = number_sets(parents[:run_count], is_large)
    for i in range(runs.size):
        if runs[i] >= 0:
            runs[i] = numbers[runs[i]]
    return runs, count
