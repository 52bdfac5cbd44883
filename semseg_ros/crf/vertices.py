"""The vertices of the permutohedral lattice that lie around a set of points."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Int32Array,
    Int64Array,
    UInt8Array,
    UInt32Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.errors import SettingsError
from semseg_ros.geometry.spatial_hash import empty_table, find_slot

DIMENSIONS = 6
AXES = DIMENSIONS + 1  # Also the number of a simplex's corners.
MAX_FEATURE = 1e6  # Kernel widths.

# Scales the features so that splatting, blurring and slicing add up to a Gaussian of width 1.
_FEATURE_SCALES = np.sqrt(2 / 3 / (np.arange(1, AXES) * np.arange(2, AXES + 1)))
# A vertex's key packs its steps along each axis as digits, so a neighbour's key is one sum away.
# One step along all seven leads back to the start. Keys are unique within 1000 kernel widths; past
# that they wrap around like a hash.
_KEY_BASE = 1625
_KEY_STEPS = _KEY_BASE ** np.arange(DIMENSIONS, dtype=np.int64)
_KEY_STEPS = np.append(_KEY_STEPS, -_KEY_STEPS.sum())
# A Bloom filter with one hash tells that a vertex is missing sooner than the hash table does.
_BLOOM_BITS = 2**20
_BLOOM_MULTIPLIER = 0x5851F42D4C957F2D


class Vertices(NamedTuple):
    """`chains` lists the runs of neighbouring vertices along each axis in turn, end to end.

    A sentinel vertex, numbered last and linked to none, stands before and after each axis.
    """

    total: int  # The sentinel included.
    corners: UInt32Array  # Nx7: the vertices of each point's simplex.
    weights: Float32Array  # Nx7: the point's barycentric coordinates in it.
    chains: UInt32Array  # L
    linked: UInt8Array  # L - 1: 1 where chains[i] and chains[i + 1] are neighbours.


def find_vertices(features: Float32Array) -> Vertices:
    """Around the columns of the 6xN `features`, which are in kernel widths."""
    largest = np.abs(features).max(initial=0)
    if not largest < MAX_FEATURE:
        raise SettingsError(
            f"a voxel lies {largest:g} CRF kernel widths from zero: give finite voxels, or wider "
            "kernels"
        )
    corner_keys, weights = _enclosing_simplices(features)
    table = empty_table(corner_keys.size)
    corners, keys, bloom_filter = _number_vertices(corner_keys, table)
    chains, linked = _find_chains(keys, table, bloom_filter)
    return Vertices(
        total=len(keys) + 1,
        corners=corners,
        weights=weights,
        # These are views of buffers sized for the worst case, which copying frees.
        chains=chains.copy(),
        linked=linked.copy(),
    )


@kernel
def _enclosing_simplices(features: Float32Array) -> tuple[Int64Array, Float32Array]:
    """The keys and barycentric weights (Nx7 each) of the corners of each point's simplex."""
    points = features.shape[1]
    keys = np.empty((points, AXES), np.int64)
    weights = np.empty((points, AXES), np.float32)
    remainders = np.empty(AXES, np.float64)
    sorted_remainders = np.empty(AXES, np.float64)
    sorted_steps = np.empty(AXES, np.int64)
    for point in range(points):
        # Lift the point to the hyperplane where 7 coordinates sum to zero, and round them.
        suffix_sum = 0.0
        key = rounded_sum = 0
        for axis in range(DIMENSIONS, -1, -1):
            scaled = features[axis - 1, point] * _FEATURE_SCALES[axis - 1] if axis else 0.0
            coordinate = suffix_sum - axis * scaled
            suffix_sum += scaled
            rounded = np.rint(coordinate)
            remainders[axis] = coordinate - rounded
            key += int(rounded) * _KEY_STEPS[axis]
            rounded_sum += int(rounded)

        # Sort the remainders. If rounding left the hyperplane, the most extreme ones are rounded
        # the other way to return to it.
        for axis in range(AXES):
            remainder = remainders[axis]
            rank = rounded_sum
            for rival in range(AXES):
                if rival < axis:  # Ties go to the earlier axis.
                    rank += remainders[rival] >= remainder
                else:
                    rank += remainders[rival] > remainder
            carry = int(rank < 0) - int(rank >= AXES)
            position = np.uint32(DIMENSIONS - rank - carry * AXES)
            sorted_remainders[position] = remainder - carry
            sorted_steps[position] = _KEY_STEPS[axis]
            key += carry * _KEY_STEPS[axis]

        # Walk round the simplex. The gaps between the sorted remainders are the weights.
        previous = sorted_remainders[DIMENSIONS] - 1
        for corner in range(AXES):
            keys[point, corner] = key
            weights[point, corner] = sorted_remainders[corner] - previous
            key -= sorted_steps[corner]
            previous = sorted_remainders[corner]
    return keys, weights


@inline
def _bloom_bit(key: int) -> int:
    return ((key * _BLOOM_MULTIPLIER) >> 44) & (_BLOOM_BITS - 1)


@kernel
def _number_vertices(
    corner_keys: Int64Array, table: Int32Array
) -> tuple[UInt32Array, Int64Array, UInt8Array]:
    """Each corner's vertex, each vertex's key, and the Bloom filter of the keys. Fills `table`."""
    corners = np.empty(corner_keys.shape, np.uint32)
    keys = np.empty(corner_keys.size, np.int64)
    count = 0
    for point in range(len(corners)):
        for corner in range(AXES):
            key = corner_keys[point, corner]
            slot = find_slot(table, keys, key)
            if table[slot] < 0:
                table[slot] = count
                keys[count] = key
                count += 1
            corners[point, corner] = table[slot]
    bloom_filter = np.zeros(_BLOOM_BITS // 8, np.uint8)
    for vertex in range(count):
        bit = _bloom_bit(keys[vertex])
        bloom_filter[bit >> 3] |= 1 << (bit & 7)
    return corners, keys[:count], bloom_filter


@kernel
def _find_chains(
    keys: Int64Array, table: Int32Array, bloom_filter: UInt8Array
) -> tuple[UInt32Array, UInt8Array]:
    """`Vertices.chains` and `Vertices.linked`.

    Branches would be mispredicted here. So a loop that filters a list writes every item, and
    advances its count only past those that it keeps.
    """
    sentinel = len(keys)
    chains = np.empty(AXES * (sentinel + 1) + 1, np.uint32)
    linked = np.empty(len(chains), np.uint8)
    shortlist = np.empty(sentinel + 1, np.uint32)
    successors = np.empty(sentinel + 1, np.uint32)
    has_predecessor = np.empty(sentinel + 1, np.uint8)
    chains[0], linked[0] = sentinel, 0
    length = 1
    for step in _KEY_STEPS:
        # List the vertices that may have a successor along this axis. Most have none.
        candidates = 0
        for vertex in range(sentinel):
            successors[vertex] = sentinel
            has_predecessor[vertex] = 0
            shortlist[candidates] = vertex
            bit = _bloom_bit(keys[vertex] + step)
            candidates += (bloom_filter[bit >> 3] >> (bit & 7)) & 1

        # Look their successors up.
        for candidate in shortlist[:candidates]:
            found = table[find_slot(table, keys, keys[candidate] + step)]
            successors[candidate] = found if found >= 0 else sentinel
            has_predecessor[successors[candidate]] = 1

        # Narrow the list to the vertices that start a chain.
        chain_count = link_count = 0
        for candidate in shortlist[:candidates]:
            has_successor = successors[candidate] != sentinel
            shortlist[chain_count] = candidate
            chain_count += has_successor & (has_predecessor[candidate] == 0)
            link_count += has_successor
        shortlist[chain_count] = sentinel

        # Write out the chains, and then the sentinel.
        chain = 0
        current = shortlist[0]
        end = length + chain_count + link_count
        for i in range(length, end):
            chain_ends = successors[current] == sentinel
            chains[i] = current
            linked[i] = not chain_ends
            chain += chain_ends
            current = shortlist[chain] if chain_ends else successors[current]
        chains[end], linked[end] = sentinel, 0
        length = end + 1
    return chains[:length], linked[: length - 1]
