"""How each segment lies to the segments near it: the geometry of the entangled tests (4.3.3)."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.region_statistics import RegionStatistics

NEIGHBORS = 32  # One bit each in a test's mask.
REACH = 1.0  # Metres.
RELATIONS = (
    "plane distance",  # Along the segment's normal, to the neighbour's closest point; signed.
    "inverse plane distance",  # Along the neighbour's normal, to the segment's closest point.
    "distance",
    "horizontal angle",
    "vertical angle",
    "angle to the ground",  # The neighbour's own.
)
PLANE, INVERSE_PLANE, DISTANCE, HORIZONTAL, VERTICAL, TO_GROUND = range(len(RELATIONS))
# Relations are bytes: 1..255 spans +-REACH or +-pi, and 0 marks an empty place.
STEPS_PER_METER, STEPS_PER_RADIAN = 127 / REACH, 127 / np.pi


class Pairs(NamedTuple):
    neighbors: Array  # int32 S x NEIGHBORS
    relations: Array  # uint8 S x RELATIONS x NEIGHBORS


def relate_segments(regions: RegionStatistics) -> Pairs:
    """Each segment's most telling neighbours within REACH: the near and the large ones."""
    own = slice(regions.segments.count)
    facing = regions.facing[:, own].copy()
    patches = regions.place(regions.segments.patch_means[:, :3]).T.copy()
    gaps, closest = _gaps(patches, regions.segments.patch_segments, regions.segments.count)
    neighbors = _choose(gaps, 1 / np.sqrt(np.sqrt(regions.area[own])))
    angles = np.array([np.arctan2(facing[1], facing[0]), np.arccos(np.clip(facing[2], -1, 1))])
    center = regions.center[:, own].copy()
    return Pairs(neighbors, _relate(neighbors, gaps, closest, patches, center, facing, angles))


@kernel
def _gaps(patches: Array, owners: Array, count: int) -> tuple[Array, Array]:
    """SxS: the least distance between two segments' patches, and the second one's patch there."""
    gaps = np.full((count, count), np.inf, np.float32)
    closest = np.zeros((count, count), np.int32)
    row = np.empty(owners.size, np.float32)
    for p in range(owners.size):
        x, y, z, t = patches[0, p], patches[1, p], patches[2, p], owners[p]
        for q in range(owners.size):
            dx, dy, dz = patches[0, q] - x, patches[1, q] - y, patches[2, q] - z
            row[q] = np.sqrt(dx * dx + dy * dy + dz * dz)
        for q in range(owners.size):
            if row[q] < gaps[t, owners[q]]:
                gaps[t, owners[q]], closest[t, owners[q]] = row[q], q
    return gaps, closest


@kernel
def _choose(gaps: Array, smallness: Array) -> Array:
    """The NEIGHBORS with the least gap for their size. Spare places name the segment itself."""
    neighbors = np.empty((len(gaps), NEIGHBORS), np.int32)
    ranks = np.empty(len(gaps), np.float32)
    for t in range(len(gaps)):
        for i in range(len(gaps)):
            ranks[i] = gaps[t, i] * smallness[i] if gaps[t, i] <= REACH else np.float32(np.inf)
        ranks[t] = np.inf
        # Bisecting for the cut-off vectorises, which sorting does not.
        low, high = np.float32(0), np.float32(8)
        for _ in range(10):
            middle, below = np.float32(0.5) * (low + high), np.float32(0)
            for i in range(len(gaps)):
                below += np.float32(1) if ranks[i] < middle else np.float32(0)
            low, high = (middle, high) if below < NEIGHBORS else (low, middle)
        found = 0
        for i in range(len(gaps)):
            if found < NEIGHBORS:
                neighbors[t, found] = i
                found += ranks[i] < high
        for k in range(found, NEIGHBORS):
            neighbors[t, k] = t
    return neighbors


@inline
def _byte(steps: Scalar) -> int:
    return int(min(max(steps + 128.5, 1.0), 255.0))


@kernel
def _relate(
    neighbors: Array,
    gaps: Array,
    closest: Array,
    patches: Array,
    center: Array,
    facing: Array,
    angles: Array,
) -> Array:
    relations = np.zeros((len(gaps), len(RELATIONS), NEIGHBORS), np.uint8)
    for t in range(len(gaps)):
        for k in range(NEIGHBORS):
            i = neighbors[t, k]
            if i == t:
                break
            ahead = back = np.float32(0)
            for axis in range(3):
                ahead += facing[axis, t] * (patches[axis, closest[t, i]] - center[axis, t])
                back += facing[axis, i] * (patches[axis, closest[i, t]] - center[axis, i])
            turn = abs(angles[0, i] - angles[0, t])
            relations[t, PLANE, k] = _byte(ahead * STEPS_PER_METER)
            relations[t, INVERSE_PLANE, k] = _byte(back * STEPS_PER_METER)
            relations[t, DISTANCE, k] = _byte(gaps[t, i] * STEPS_PER_METER)
            relations[t, HORIZONTAL, k] = _byte(min(turn, 2 * np.pi - turn) * STEPS_PER_RADIAN)
            relations[t, VERTICAL, k] = _byte((angles[1, i] - angles[1, t]) * STEPS_PER_RADIAN)
            relations[t, TO_GROUND, k] = _byte(angles[1, i] * STEPS_PER_RADIAN)
    return relations
