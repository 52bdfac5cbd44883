"""Voxel cloud connectivity segmentation (VCCS; thesis, section 3.1).

Supervoxels are seeded on a grid in 3D and grow along the links of the voxel graph.
"""

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Float32Array, Int32Array, Scalar, UInt8Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.common.settings import Settings
from semseg_ros.frame import MAX_DEPTH
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.regions import (
    COUNT,
    LAB,
    NORMAL,
    POINT,
    connected_segments,
    segment_means,
)

MIN_SEED_VOXELS = 10
_LAB_RANGE = 100  # From black to white.
_MIN_CENTER_DEPTH = 0.1  # m
_LOG_DEPTH_SCALE = 0.5  # A projective seed cell is twice as deep as it is wide.

# A centre has the POINT, NORMAL and LAB columns of `segment_means`, and then the weights that the
# thesis calls w_g, w_n and w_c.
_DISTANCE_WEIGHT, _NORMAL_WEIGHT, _COLOR_WEIGHT, _CENTER_COLUMNS = range(COUNT, COUNT + 4)

# Costs are rounded down to buckets, which makes the priority queue a plain array of stacks.
_BUCKETS = 256
_BUCKETS_PER_COST = 128
_VOXEL, _BELOW = 0, 1  # The columns of a queue entry: its voxel, and the next entry in its stack.
_ENTRIES_PER_VOXEL = 5  # At most one as a seed, and one from each neighbour.
_SETTLED = -1  # In place of the bucket of a voxel that has left the queue.


class SupervoxelSettings(Settings):
    seed_size: float = Field(default=0.3, ge=0.03, le=2)  # Metres; radians when projective.
    projective: bool = False  # Seed by angle, so that near things get as many segments as far ones.
    colour: float = Field(default=0.6, ge=0, le=10)
    normal: float = Field(default=1.0, ge=0, le=10)
    distance: float = Field(default=0.3, ge=0, le=10)
    refinements: int = Field(default=1, ge=0, le=5)


def supervoxels(voxels: VoxelGraph, settings: SupervoxelSettings) -> tuple[Int32Array, int]:
    """Each voxel's supervoxel (-1 for none), and their count. Each one is connected."""
    surface = (voxels.points, voxels.normals, voxels.lab)
    links = (voxels.right, voxels.down, voxels.width)
    groups, count = _seed_cells(voxels, settings)
    for _ in range(1 + settings.refinements):
        means = segment_means(groups, count, *surface)
        centers = _centers(means, settings)
        seeds = _choose_seeds(groups, means, centers, *surface, *links)
        groups = _grow(seeds, centers, *surface, *links)
    # Voxels that no seed reached form supervoxels of their own.
    return connected_segments(groups, voxels)


def _seed_cells(voxels: VoxelGraph, settings: SupervoxelSettings) -> tuple[Int32Array, int]:
    """Group the voxels by their cell in the seed grid."""
    inverse_depth, positions = voxels.inverse_depth, voxels.points
    is_voxel = inverse_depth > 0
    if settings.projective:
        positions = np.empty_like(positions)
        positions[:, 0] = voxels.points[:, 0] * inverse_depth
        positions[:, 1] = voxels.points[:, 1] * inverse_depth
        positions[:, 2] = _LOG_DEPTH_SCALE * np.log(np.maximum(inverse_depth, 1 / MAX_DEPTH))
    return number_cells(positions, settings.seed_size, is_voxel)


def _centers(means: Float32Array, settings: SupervoxelSettings) -> Float32Array:
    centers = np.empty((len(means), _CENTER_COLUMNS), np.float32)
    centers[:, :COUNT] = means[:, :COUNT]
    centers[:, _DISTANCE_WEIGHT] = np.float32(settings.distance) / np.float32(settings.seed_size)
    centers[:, _NORMAL_WEIGHT] = settings.normal
    centers[:, _COLOR_WEIGHT] = settings.colour / _LAB_RANGE
    if settings.projective:  # Distances then count as angles.
        centers[:, _DISTANCE_WEIGHT] /= np.maximum(means[:, POINT + 2], _MIN_CENTER_DEPTH)
    _normalize_normals(centers)
    return centers


@kernel(allocates=False)
def _normalize_normals(centers: Float32Array) -> None:
    for s in range(len(centers)):
        x, y, z = centers[s, NORMAL], centers[s, NORMAL + 1], centers[s, NORMAL + 2]
        length = np.sqrt(x**2 + y**2 + z**2) + 1e-6
        for axis in range(3):
            centers[s, NORMAL + axis] /= length


@inline
def _cost(
    centers: Float32Array,
    s: Scalar,
    points: Float32Array,
    normals: Float32Array,
    lab: Float32Array,
    i: Scalar,
) -> float:
    """How much voxel i differs from centre s, in position, normal and colour."""
    distance_squared = cosine = color_squared = np.float32(0)
    for axis in range(3):
        offset = points[i, axis] - centers[s, POINT + axis]
        color_step = lab[i, axis] - centers[s, LAB + axis]
        distance_squared += offset * offset
        color_squared += color_step * color_step
        cosine += normals[i, axis] * centers[s, NORMAL + axis]
    return (
        centers[s, _DISTANCE_WEIGHT] * np.sqrt(distance_squared)
        + centers[s, _NORMAL_WEIGHT] * (np.float32(1) - abs(cosine))
        + centers[s, _COLOR_WEIGHT] * np.sqrt(color_squared)
    )


@kernel
def _choose_seeds(
    groups: Int32Array,
    means: Float32Array,
    centers: Float32Array,
    points: Float32Array,
    normals: Float32Array,
    lab: Float32Array,
    right: UInt8Array,
    down: UInt8Array,
    width: int,
) -> Int32Array:
    """The linked voxel that is most like each group's centre. Small groups get -1."""
    seeds = np.full(len(means), -1, np.int32)
    lowest_cost = np.full(len(means), np.inf, np.float32)
    for i in range(groups.size - width):
        s = np.uint32(groups[i])
        if groups[i] >= 0 and right[i] and down[i] and means[s, COUNT] >= MIN_SEED_VOXELS:
            cost = _cost(centers, s, points, normals, lab, i)
            if cost < lowest_cost[s]:
                lowest_cost[s] = cost
                seeds[s] = i
    return seeds


@inline
def _push(
    entries: Int32Array, tops: Int32Array, entry: Scalar, voxel: Scalar, bucket: Scalar
) -> None:
    entries[entry, _VOXEL] = voxel
    entries[entry, _BELOW] = tops[bucket]
    tops[bucket] = entry


@kernel
def _grow(
    seeds: Int32Array,
    centers: Float32Array,
    points: Float32Array,
    normals: Float32Array,
    lab: Float32Array,
    right: UInt8Array,
    down: UInt8Array,
    width: int,
) -> Int32Array:
    """Grow all groups from their seeds at once, always settling the cheapest voxel next."""
    groups = np.full(len(points), -1, np.int32)
    best_bucket = np.full(len(points), _BUCKETS, np.int32)
    tops = np.full(_BUCKETS, -1, np.int32)
    entries = np.empty((_ENTRIES_PER_VOXEL * len(points), 2), np.int32)
    claimable = np.empty(4, np.uint32)
    entry_count = 0
    for s in range(len(seeds)):
        if seeds[s] >= 0:
            groups[seeds[s]] = s
            best_bucket[seeds[s]] = 0
            _push(entries, tops, entry_count, seeds[s], 0)
            entry_count += 1

    current = 0
    while current < _BUCKETS:
        top = tops[np.uint32(current)]
        if top < 0:
            current += 1
            continue
        i = np.uint32(entries[np.uint32(top), _VOXEL])
        tops[np.uint32(current)] = entries[np.uint32(top), _BELOW]
        if best_bucket[i] < 0:  # It was settled from a cheaper entry.
            continue
        best_bucket[i] = _SETTLED
        s = groups[i]

        # Branches would be mispredicted. So list the neighbours that the group may claim, writing
        # each one and counting only those.
        left, above = np.uint32(i - 1), np.uint32(i - width)
        count = 0
        for j, linked in (
            (np.uint32(i + 1), right[i]),
            (left, right[left]),
            (np.uint32(i + width), down[i]),
            (above, down[above]),
        ):
            claimable[np.uint32(count)] = j
            count += linked & (best_bucket[j] >= 0) & (groups[j] != s)

        for k in range(count):
            j = claimable[k]
            cost = _cost(centers, np.uint32(s), points, normals, lab, j)
            bucket = int(cost * np.float32(_BUCKETS_PER_COST))
            bucket = min(max(bucket, current), _BUCKETS - 1)
            if bucket < best_bucket[j]:
                groups[j] = s
                best_bucket[j] = bucket
                _push(entries, tops, np.uint32(entry_count), j, np.uint32(bucket))
                entry_count += 1
    return groups
