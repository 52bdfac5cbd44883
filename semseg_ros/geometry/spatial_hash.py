"""A hash table over int64 keys, for kernels that gather points into sparse cells.

The table is an int32 array of indices into an array of the keys, -1 where free.
"""

import numpy as np

from semseg_ros.common.array_types import Array, Scalar
from semseg_ros.common.jit import inline, kernel


def empty_table(capacity: int) -> Array:
    """A table that stays at most half full with `capacity` keys."""
    return np.full(2 << max(capacity - 1, 1).bit_length(), -1, np.int32)


@inline
def find_slot(table: Array, keys: Array, key: int) -> int:
    """Where `key` is in the table, or the free slot where it belongs."""
    mask = table.size - 1
    slot = ((key * 0x2545F4914F6CDD1D) >> 36) & mask
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


def number_cells(points: Array, size: float) -> tuple[Array, int]:
    """Number the occupied cubes of a grid in order of appearance.

    Returns the cube of each of the float32 Nx3 `points` (int32 N), and how many there are.
    """
    return _number_cells(points, np.float32(1 / size), empty_table(len(points)))


@kernel
def _number_cells(points: Array, scale: Scalar, table: Array) -> tuple[Array, int]:
    cells = np.empty(len(points), np.int32)
    keys = np.empty(len(points), np.int64)
    count = 0
    for i in range(len(points)):
        key = 0
        for axis in range(3):
            key = (key << 21) + int(np.floor(points[i, axis] * scale))
        slot = find_slot(table, keys, key)
        if table[slot] < 0:
            table[slot], keys[count] = count, key
            count += 1
        cells[i] = table[slot]
    return cells, count
