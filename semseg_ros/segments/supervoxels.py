"""Voxel cloud connectivity segmentation (VCCS): seeded in 3D, grown along adjacency."""

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.common.settings import Settings
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.regions import COUNT, LAB, NORMAL, POINT, connected_parts, segment_means

MIN_SEED_VOXELS = 10
BUCKETS = 256  # Costs are sorted to 1/128, which makes the queue a plain array.


class SupervoxelSettings(Settings):
    seed_size: float = Field(default=0.3, ge=0.03, le=2)  # Metres; radians when projective.
    projective: bool = False  # Seed by angle, so that near things get as many segments as far ones.
    colour: float = Field(default=0.6, ge=0, le=10)
    normal: float = Field(default=1.0, ge=0, le=10)
    distance: float = Field(default=0.3, ge=0, le=10)
    refinements: int = Field(default=1, ge=0, le=5)


def supervoxels(voxels: VoxelGraph, settings: SupervoxelSettings) -> tuple[Array, int]:
    """Each voxel's supervoxel (int32 G, -1 for none), and their number. Each one is connected."""
    surface = (voxels.points, voxels.normals, voxels.lab)
    graph = (voxels.right, voxels.down, voxels.width)
    weights = np.array([settings.distance, settings.normal, settings.colour / 100], np.float32)
    weights[0] /= settings.seed_size
    groups, count = _seed_cells(voxels, settings)
    for _ in range(1 + settings.refinements):
        centers = segment_means(groups, count, *surface)
        groups = _grow(groups, centers, *surface, *graph, weights, settings.projective)
    # What no seed reached becomes supervoxels of its own.
    return connected_parts(groups, voxels.inverse_depth, *graph)


def _seed_cells(voxels: VoxelGraph, settings: SupervoxelSettings) -> tuple[Array, int]:
    occupied = voxels.occupied()
    positions = voxels.points.take(occupied, 0)
    if settings.projective:
        inverse_depth = voxels.inverse_depth.take(occupied)
        positions[:, 0] *= inverse_depth
        positions[:, 1] *= inverse_depth
        positions[:, 2] = 0.5 * np.log(inverse_depth)
    groups = np.full(voxels.inverse_depth.size, -1, np.int32)
    groups[occupied], count = number_cells(positions, settings.seed_size)
    return groups, count


@inline
def _cost(centers: Array, s: int, points: Array, normals: Array, lab: Array, i: int) -> float:
    """How unlike centre s voxel i is. The centre's weights stand in its last three columns."""
    distance = alignment = colour = np.float32(0)
    for axis in range(3):
        offset, shade = (
            points[i, axis] - centers[s, POINT + axis],
            lab[i, axis] - centers[s, LAB + axis],
        )
        distance += offset * offset
        colour += shade * shade
        alignment += normals[i, axis] * centers[s, NORMAL + axis]
    return (
        centers[s, COUNT] * np.sqrt(distance)
        + centers[s, COUNT + 1] * (np.float32(1) - abs(alignment))
        + centers[s, COUNT + 2] * np.sqrt(colour)
    )


@kernel
def _grow(
    groups: Array,
    means: Array,
    points: Array,
    normals: Array,
    lab: Array,
    right: Array,
    down: Array,
    width: int,
    weights: Array,
    projective: bool,
) -> Array:
    """Regrow each group from its most typical voxel, always taking the cheapest voxel next."""
    centers = np.empty((len(means), COUNT + 3), np.float32)
    for s in range(len(means)):
        length = np.sqrt(means[s, 3] ** 2 + means[s, 4] ** 2 + means[s, 5] ** 2) + 1e-6
        for column in range(COUNT):
            centers[s, column] = means[s, column] / (length if NORMAL <= column < LAB else 1)
        for k in range(3):
            centers[s, COUNT + k] = weights[k]
        if projective:
            centers[s, COUNT] /= max(means[s, POINT + 2], 0.1)

    seeds, least = np.full(len(means), -1, np.int32), np.full(len(means), np.inf, np.float32)
    for i in range(groups.size - width):
        s = groups[i]
        if s >= 0 and right[i] and down[i] and means[s, COUNT] >= MIN_SEED_VOXELS:
            cost = _cost(centers, s, points, normals, lab, i)
            if cost < least[s]:
                seeds[s], least[s] = i, cost

    # A stack of offers for each cost. `offered` is a voxel's best offer, or -1 once it is taken.
    owner, offered = np.full(groups.size, -1, np.int32), np.full(groups.size, BUCKETS, np.int32)
    tops, offers = np.full(BUCKETS, -1, np.int32), np.empty((5 * groups.size, 2), np.int32)
    count = 0
    for s in range(len(seeds)):
        if seeds[s] >= 0:
            owner[seeds[s]], offered[seeds[s]] = s, 0
            offers[count, 0], offers[count, 1], tops[0] = seeds[s], tops[0], count
            count += 1
    bucket = 0
    while bucket < BUCKETS:
        top = tops[bucket]
        if top < 0:
            bucket += 1
            continue
        i, tops[bucket] = offers[top, 0], offers[top, 1]
        if offered[i] < 0:
            continue
        s, offered[i] = owner[i], -1
        for j, linked in (
            (i + 1, right[i]),
            (i - 1, right[i - 1]),
            (i + width, down[i]),
            (i - width, down[i - width]),
        ):
            if linked and offered[j] >= 0 and owner[j] != s:
                cost = _cost(centers, s, points, normals, lab, j)
                price = min(max(int(cost * np.float32(BUCKETS / 2)), bucket), BUCKETS - 1)
                if price < offered[j]:
                    owner[j], offered[j] = s, price
                    offers[count, 0], offers[count, 1], tops[price] = j, tops[price], count
                    count += 1
    return owner
