"""The vertices of the permutohedral lattice that lie around a set of points."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.errors import SettingsError
from semseg_ros.geometry.spatial_hash import empty_table, find_slot

DIMENSIONS = 6
AXES = DIMENSIONS + 1
MAX_FEATURE = 1e6

# Stretches the features so that spreading, blurring and reading add up to a Gaussian of width 1.
_STRETCH = np.sqrt(2 / 3 / (np.arange(1, AXES) * np.arange(2, AXES + 1)))
# A vertex's key packs its steps along each axis as digits, so a neighbour's key is one sum away.
# One step along all seven leads back to the start. Keys are unique within 1000 kernel widths; past
# that they wrap around like a hash.
_STEPS = 1625 ** np.arange(DIMENSIONS, dtype=np.int64)
_STEPS = np.append(_STEPS, -_STEPS.sum())
_SIEVE_BITS = 2**20


class Vertices(NamedTuple):
    """`chains` lists the runs of neighbouring vertices along each axis in turn, end to end.

    A spare vertex, numbered last and linked to none, stands before and after each axis.
    """

    total: int  # The spare one included.
    corners: Array  # uint32 Nx7: the vertices of each point's simplex.
    weights: Array  # float32 Nx7: the point's barycentric coordinates in it.
    chains: Array  # uint32 L
    linked: Array  # uint8 L - 1: 1 where chains[i] and chains[i + 1] are neighbours.


def find_vertices(features: Array) -> Vertices:
    """Around the columns of float32 6xN `features`, which are in kernel widths."""
    reach = np.abs(features).max(initial=0)
    if not reach < MAX_FEATURE:
        raise SettingsError(
            f"a voxel lies {reach:g} CRF kernel widths from zero: give finite voxels, or wider "
            "kernels"
        )
    corner_keys, weights = _enclose(features)
    table = empty_table(corner_keys.size)
    corners, keys, sieve = _number_vertices(corner_keys, table)
    chains, linked = _find_chains(keys, table, sieve)
    # The copies let go of room that was kept for the worst case.
    return Vertices(len(keys) + 1, corners, weights, chains.copy(), linked.copy())


@kernel
def _enclose(features: Array) -> tuple[Array, Array]:
    """The keys and barycentric weights (Nx7 each) of the corners of each point's simplex."""
    points = features.shape[1]
    keys = np.empty((points, AXES), np.int64)
    weights = np.empty((points, AXES), np.float32)
    rest = np.empty(AXES, np.float64)
    sorted_rest = np.empty(AXES, np.float64)
    sorted_steps = np.empty(AXES, np.int64)
    for i in range(points):
        # Lift the point to the plane where 7 coordinates sum to zero, and round them.
        tail, key, excess = 0.0, 0, 0
        for axis in range(DIMENSIONS, -1, -1):
            stretched = features[axis - 1, i] * _STRETCH[axis - 1] if axis else 0.0
            coordinate = tail - axis * stretched
            tail += stretched
            whole = np.rint(coordinate)
            rest[axis] = coordinate - whole
            key += int(whole) * _STEPS[axis]
            excess += int(whole)
        # Sort the remainders. Where rounding left the plane, the extreme ones round the other way.
        for axis in range(AXES):
            rank = excess
            for other in range(AXES):
                rank += rest[other] >= rest[axis] if other < axis else rest[other] > rest[axis]
            carry = int(rank < 0) - int(rank >= AXES)
            place = np.uint32(DIMENSIONS - rank - carry * AXES)
            sorted_rest[place], sorted_steps[place] = rest[axis] - carry, _STEPS[axis]
            key += carry * _STEPS[axis]
        previous = sorted_rest[DIMENSIONS] - 1
        for corner in range(AXES):
            keys[i, corner], weights[i, corner] = key, sorted_rest[corner] - previous
            key -= sorted_steps[corner]
            previous = sorted_rest[corner]
    return keys, weights


@inline
def _sieve_bit(key: int) -> int:
    return ((key * 0x5851F42D4C957F2D) >> 44) & (_SIEVE_BITS - 1)


@kernel
def _number_vertices(corner_keys: Array, table: Array) -> tuple[Array, Array, Array]:
    """Each corner's vertex, each vertex's key, and a sieve: 0 at the hashes that no key has."""
    corners = np.empty(corner_keys.shape, np.uint32)
    keys = np.empty(corner_keys.size, np.int64)
    count = 0
    for i in range(len(corners)):
        for corner in range(AXES):
            key = corner_keys[i, corner]
            slot = find_slot(table, keys, key)
            if table[slot] < 0:
                table[slot], keys[count] = count, key
                count += 1
            corners[i, corner] = table[slot]
    sieve = np.empty(_SIEVE_BITS // 8, np.uint8)
    for i in range(len(sieve)):
        sieve[i] = 0
    for vertex in range(count):
        bit = _sieve_bit(keys[vertex])
        sieve[bit >> 3] |= 1 << (bit & 7)
    return corners, keys[:count], sieve


@kernel
def _find_chains(keys: Array, table: Array, sieve: Array) -> tuple[Array, Array]:
    # The loops count in place of branching, as their branches would be mispredicted.
    spare = len(keys)
    chains = np.empty(AXES * (spare + 1) + 1, np.uint32)
    linked = np.empty(len(chains), np.uint8)
    starts = np.empty(spare + 1, np.uint32)
    following = np.empty(spare + 1, np.uint32)
    follows = np.empty(spare + 1, np.uint8)
    chains[0], linked[0], length = spare, 0, 1
    for step in _STEPS:
        # Most neighbours are missing, and the sieve says so sooner than the table.
        candidates = 0
        for vertex in range(spare):
            following[vertex], follows[vertex], starts[candidates] = spare, 0, vertex
            bit = _sieve_bit(keys[vertex] + step)
            candidates += (sieve[bit >> 3] >> (bit & 7)) & 1
        for start in starts[:candidates]:
            found = table[find_slot(table, keys, keys[start] + step)]
            following[start] = found if found >= 0 else spare
            follows[following[start]] = 1
        heads, edges = 0, 0
        for start in starts[:candidates]:
            leads = following[start] != spare
            starts[heads] = start
            heads += leads & (follows[start] == 0)
            edges += leads
        starts[heads] = spare
        head, current = 0, starts[0]
        for place in range(length, length + heads + edges):
            ended = following[current] == spare
            chains[place], linked[place] = current, not ended
            head += ended
            current = starts[head] if ended else following[current]
        length += heads + edges + 1
        chains[length - 1], linked[length - 1] = spare, 0
    return chains[:length], linked[: length - 1]
