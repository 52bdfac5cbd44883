"""How each segment lies to those near it: the geometry of the entangled tests (thesis, 4.3.3)."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array, Scalar, UInt8Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.region_statistics import RegionStatistics
from semseg_ros.segments.regions import POINT

NEIGHBORS = 32  # One bit each in a test's mask.
MAX_DISTANCE = 1.0  # Metres to a neighbour, as in equations 4.2 and 4.3.
RELATIONS = (
    "plane distance",  # Along the segment's normal, to the neighbour's closest point; signed.
    "inverse plane distance",  # Along the neighbour's normal, to the segment's closest point.
    "distance",
    "horizontal angle",
    "vertical angle",
    "angle to the ground",  # Of the neighbour.
)
PLANE, INVERSE_PLANE, DISTANCE, HORIZONTAL, VERTICAL, TO_GROUND = range(len(RELATIONS))
# Relations are bytes. This range spans +-MAX_DISTANCE or +-pi, and 0 marks a spare slot.
MIN_BYTE, ZERO_BYTE, MAX_BYTE = 1, 128, 255
STEPS_PER_METER = (MAX_BYTE - ZERO_BYTE) / MAX_DISTANCE
STEPS_PER_RADIAN = (MAX_BYTE - ZERO_BYTE) / np.pi

# The search for the cost below which a segment has NEIGHBORS neighbours.
_MAX_COST = np.float32(8)
_BISECTIONS = 10
_VECTOR = 64  # Costs are padded to a multiple of this, which leaves a vectorised loop no slow rest.


class Pairs(NamedTuple):
    neighbors: Int32Array  # S x NEIGHBORS. Spare slots come last, and name the segment itself.
    relations: UInt8Array  # S x RELATIONS x NEIGHBORS


# For a forest that has unary tests only.
NO_PAIRS = Pairs(
    neighbors=np.empty((0, NEIGHBORS), np.int32),
    relations=np.empty((0, len(RELATIONS), NEIGHBORS), np.uint8),
)


def relate_segments(regions: RegionStatistics) -> Pairs:
    """Each segment's most telling neighbours within MAX_DISTANCE: the near and the large ones."""
    segments = regions.segments
    count = segments.count  # The first regions are the segments themselves.
    centers = regions.center[:, :count].copy()
    normals = regions.facing[:, :count].copy()
    supervoxels = regions.transform_to_room(
        segments.supervoxel_means[:, POINT : POINT + 3]
    ).T.copy()

    distances, closest = _closest_supervoxels(supervoxels, segments.supervoxel_segments, count)
    cost_per_meter = 1 / np.sqrt(np.sqrt(regions.area[:count]))
    neighbors = _choose_neighbors(distances, cost_per_meter)
    azimuths = np.arctan2(normals[1], normals[0])
    tilts = np.arccos(np.clip(normals[2], -1, 1))
    relations = _relate(
        neighbors, distances, closest, supervoxels, centers, normals, azimuths, tilts
    )
    return Pairs(neighbors=neighbors, relations=relations)


@kernel
def _closest_supervoxels(
    supervoxels: Float32Array, supervoxel_segments: Int32Array, count: int
) -> tuple[Float32Array, Int32Array]:
    """SxS: the least distance between two segments' supervoxels (3xP), and the second's one."""
    distances = np.full((count, count), np.inf, np.float32)
    closest = np.zeros((count, count), np.int32)
    total = supervoxel_segments.size
    from_origin = np.empty(total, np.float32)
    for origin in range(total):
        segment = np.uint32(supervoxel_segments[origin])
        x, y, z = supervoxels[0, origin], supervoxels[1, origin], supervoxels[2, origin]
        for other in range(total):
            dx, dy, dz = (
                supervoxels[0, other] - x,
                supervoxels[1, other] - y,
                supervoxels[2, other] - z,
            )
            from_origin[other] = np.sqrt(dx * dx + dy * dy + dz * dz)
        for other in range(total):
            neighbor = np.uint32(supervoxel_segments[other])
            if from_origin[other] < distances[segment, neighbor]:
                distances[segment, neighbor] = from_origin[other]
                closest[segment, neighbor] = other
    return distances, closest


@kernel
def _choose_neighbors(distances: Float32Array, cost_per_meter: Float32Array) -> Int32Array:
    """`Pairs.neighbors`: the first ones under a cut-off for the cost of their distance."""
    count = len(distances)
    neighbors = np.empty((count, NEIGHBORS), np.int32)
    costs = np.full(-(-count // _VECTOR) * _VECTOR, np.inf, np.float32)
    chosen = np.empty(count + 1, np.int32)
    for segment in range(count):
        for i in range(count):
            cost = distances[segment, i] * cost_per_meter[i]
            costs[i] = cost if distances[segment, i] <= MAX_DISTANCE else np.float32(np.inf)
        costs[segment] = np.inf

        # Bisecting for the cut-off vectorises, which sorting does not.
        low, high = np.float32(0), _MAX_COST
        for _ in range(_BISECTIONS):
            middle = np.float32(0.5) * (low + high)
            cheaper = np.float32(0)
            for i in range(costs.size):
                cheaper += np.float32(1) if costs[i] < middle else np.float32(0)
            low, high = (middle, high) if cheaper < NEIGHBORS else (low, middle)

        found = 0
        for i in range(count):
            chosen[np.uint32(found)] = i
            found += costs[i] < high  # Otherwise the next one overwrites it.
        for slot in range(NEIGHBORS):
            neighbors[segment, slot] = chosen[slot] if slot < found else segment
    return neighbors


@inline
def _byte(steps: Scalar) -> int:
    return int(min(max(steps + (ZERO_BYTE + 0.5), float(MIN_BYTE)), float(MAX_BYTE)))


@kernel
def _relate(
    neighbors: Int32Array,
    distances: Float32Array,
    closest: Int32Array,
    supervoxels: Float32Array,
    centers: Float32Array,
    normals: Float32Array,
    azimuths: Float32Array,
    tilts: Float32Array,
) -> UInt8Array:
    """`Pairs.relations`. As in the thesis, t is the target segment and i its neighbour."""
    relations = np.zeros((len(neighbors), len(RELATIONS), NEIGHBORS), np.uint8)
    for t in range(len(neighbors)):
        for slot in range(NEIGHBORS):
            i = np.uint32(neighbors[t, slot])
            if i == t:
                break
            plane = inverse_plane = np.float32(0)
            for axis in range(3):
                to_neighbor = supervoxels[axis, np.uint32(closest[t, i])] - centers[axis, t]
                to_target = supervoxels[axis, np.uint32(closest[i, t])] - centers[axis, i]
                plane += normals[axis, t] * to_neighbor
                inverse_plane += normals[axis, i] * to_target
            azimuth_difference = abs(azimuths[i] - azimuths[t])
            horizontal_angle = min(azimuth_difference, 2 * np.pi - azimuth_difference)
            relations[t, PLANE, slot] = _byte(plane * STEPS_PER_METER)
            relations[t, INVERSE_PLANE, slot] = _byte(inverse_plane * STEPS_PER_METER)
            relations[t, DISTANCE, slot] = _byte(distances[t, i] * STEPS_PER_METER)
            relations[t, HORIZONTAL, slot] = _byte(horizontal_angle * STEPS_PER_RADIAN)
            relations[t, VERTICAL, slot] = _byte((tilts[i] - tilts[t]) * STEPS_PER_RADIAN)
            relations[t, TO_GROUND, slot] = _byte(tilts[i] * STEPS_PER_RADIAN)
    return relations
