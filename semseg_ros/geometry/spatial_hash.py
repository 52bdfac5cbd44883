"""A hash table over int64 keys, for kernels that gather points into sparse cells.

The table holds indices into an array of the keys, -1 where free. It uses linear probing.
"""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, Int64Array, Scalar
from semseg_ros.common.jit import inline, kernel

# Multiplicative hashing: the high bits of the product are well mixed.
_MULTIPLIER = 0x2545F4914F6CDD1D
_DROPPED_BITS = 36
_BITS_PER_AXIS = 21  # Of a cell's key.


def empty_table(capacity: int) -> Int32Array:
    """A table that stays at most half full with `capacity` keys. Its size is a power of two."""
    bits = max(capacity - 1, 1).bit_length() + 1
    return np.full(2**bits, -1, np.int32)


@inline
def find_slot(table: Int32Array, keys: Int64Array, key: int) -> int:
    """Where `key` is in the table, or the free slot where it belongs."""
    mask = table.size - 1
    slot = ((key * _MULTIPLIER) >> _DROPPED_BITS) & mask
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


def number_cells(
    points: Float32Array, size: float, wanted: BoolArray | None = None
) -> tuple[Int32Array, int]:
    """Number the occupied cubes of a grid in order of appearance.

    Returns the cube of each of the Nx3 `points`, and how many cubes there are. Points that are
    not `wanted` get -1.
    """
    if wanted is None:
        wanted = np.ones(len(points), np.bool_)
    return _number_cells(points, wanted, np.float32(1 / size), empty_table(len(points)))


@kernel
def _number_cells(
    points: Float32Array, wanted: BoolArray, cells_per_meter: Scalar, table: Int32Array
) -> tuple[Int32Array, int]:
    cells = np.empty(len(points), np.int32)
    keys = np.empty(len(points), np.int64)
    count = 0
    for i in range(len(points)):
        if not wanted[i]:
            cells[i] = -1
            continue
        key = 0
        for axis in range(3):
            key = (key << _BITS_PER_AXIS) + int(np.floor(points[i, axis] * cells_per_meter))
        slot = find_slot(table, keys, key)
        if table[slot] < 0:
            table[slot] = count
            keys[count] = key
            count += 1
        cells[i] = table[slot]
    return cells, count
