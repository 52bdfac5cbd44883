"""A frame's voxels and segments in the room's axes: x and y along its walls, z from its floor."""

from functools import cached_property

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Ground
from semseg_ros.geometry.ground import room_axes
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.hierarchy import Segments

# Named rows, with one column for each region. A name may cover several rows.
Features = dict[str, Array]

DIRECTIONS = 8  # Horizontal extents are measured this many ways over half a turn.
_ANGLES = np.arange(2 * DIRECTIONS) * np.pi / DIRECTIONS
# 3xK unit vectors: round the horizon, then up and down.
_WAYS = np.hstack(
    [[np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], [[0, 0], [0, 0], [1, -1]]]
).astype(np.float32)


class RegionStatistics:
    """What feature groups work from. Statistics have one column for each of the R regions."""

    def __init__(self, voxels: VoxelGraph, segments: Segments, ground: Ground) -> None:
        self.voxels, self.segments, self.ground = voxels, segments, ground
        self._axes = np.ascontiguousarray(room_axes(voxels, ground).T)
        self.points = self.place(voxels.points)
        self.normals = self.turn(voxels.normals)
        sums = _moments(segments.of_voxel, segments.count, self.points, self.normals, voxels.lab)
        extremes = _extremes(segments.of_voxel, segments.count, self.points)
        totals = pool_sums(sums, segments.levels, segments.regions)
        extremes = _pool_maxima(extremes, segments.levels, segments.regions)
        self.size = totals[0].astype(np.float32)  # In voxels.
        means = totals / totals[0]
        self.center, self.normal, self.lab, spread = (
            means[1:13].astype(np.float32).reshape(4, 3, -1)
        )
        self.tilt_sine, self.alignment, self.range = spread
        self.lab_deviation = np.sqrt(np.maximum(means[13:16] - means[7:10] ** 2, 0))
        self.covariance = means[16:22] - means[[1, 2, 3, 1, 1, 2]] * means[[1, 2, 3, 2, 3, 3]]
        self.area = (totals[22] / (voxels.camera.fx * voxels.camera.fy)).astype(np.float32)
        self.extents = extremes[:DIRECTIONS] + extremes[DIRECTIONS : 2 * DIRECTIONS]
        self.top, self.bottom = extremes[-2], -extremes[-1]

    def turn(self, vectors: Array) -> Array:
        """Nx3 optical-frame directions in the room's axes."""
        return vectors @ self._axes

    def place(self, points: Array) -> Array:
        """Nx3 optical-frame points in the room's axes; the camera is above the origin."""
        placed = self.turn(points)
        placed[:, 2] += self.ground.height
        return placed

    def mean(self, sums: Array) -> Array:
        """From sums over each segment's voxels (float64 SxK) to each region's means (KxR)."""
        return pool_sums(sums, self.segments.levels, self.segments.regions) / self.size

    @cached_property
    def facing(self) -> Array:
        """3xR unit normals."""
        return self.normal / (np.linalg.norm(self.normal, axis=0) + np.float32(1e-6))

    @cached_property
    def eigenvalues(self) -> Array:
        """3xR, ascending, of each region's scatter matrix."""
        # Cardano's formula: LAPACK spends a microsecond on each small matrix.
        xx, yy, zz, xy, xz, yz = self.covariance
        mean = (xx + yy + zz) / 3
        xx, yy, zz = xx - mean, yy - mean, zz - mean
        scale = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
        determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - 2 * xz * yz) - yy * xz * xz
        angle = np.arccos(np.clip(determinant / (2 * scale * scale * scale + 1e-30), -1, 1)) / 3
        turns = np.array([[2], [4], [0]]) * np.pi / 3
        return np.maximum(mean + 2 * scale * np.cos(angle + turns), 0)


@kernel
def _moments(of_voxel: Array, count: int, points: Array, normals: Array, lab: Array) -> Array:
    """Sums over each segment's voxels, in the order that `RegionStatistics` unpacks them."""
    sums = np.zeros((count, 23))
    for i in range(of_voxel.size):
        if of_voxel[i] < 0:
            continue
        s = np.uint32(of_voxel[i])
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        reach = np.float32(x * x + y * y)
        sums[s, 0] += 1
        for axis in range(3):
            sums[s, 1 + axis] += points[i, axis]
            sums[s, 4 + axis] += normals[i, axis]
            sums[s, 7 + axis] += lab[i, axis]
            sums[s, 13 + axis] += lab[i, axis] * lab[i, axis]
        sums[s, 10] += np.sqrt(nx * nx + ny * ny)
        sums[s, 11] += max(abs(nx), abs(ny), abs(nz))
        sums[s, 12] += np.sqrt(reach)
        sums[s, 16] += x * x
        sums[s, 17] += y * y
        sums[s, 18] += z * z
        sums[s, 19] += x * y
        sums[s, 20] += x * z
        sums[s, 21] += y * z
        sums[s, 22] += reach + 0.5
    return sums


@kernel
def _extremes(of_voxel: Array, count: int, points: Array) -> Array:
    """Each segment's farthest reach along each of the _WAYS."""
    extremes = np.full((count, _WAYS.shape[1]), -np.inf, np.float32)
    for i in range(1, of_voxel.size - 1):
        s = of_voxel[i]
        # Inside a run along a row, a few voxels tell as much as all.
        if s >= 0 and (of_voxel[i - 1] != s or of_voxel[i + 1] != s or i % 4 == 0):
            x, y, z, reaches = points[i, 0], points[i, 1], points[i, 2], extremes[s]
            for k in range(_WAYS.shape[1]):
                along = _WAYS[0, k] * x + _WAYS[1, k] * y + _WAYS[2, k] * z
                reaches[k] = along if along > reaches[k] else reaches[k]
    return extremes


@kernel
def pool_sums(sums: Array, levels: Array, regions: int) -> Array:
    """From float64 SxK sums over segments to KxR sums over regions."""
    pooled = np.zeros((sums.shape[1], regions))
    for k in range(sums.shape[1]):
        for s in range(len(levels)):
            for level in range(levels.shape[1]):
                pooled[k, levels[s, level]] += sums[s, k]
    return pooled


@kernel
def _pool_maxima(maxima: Array, levels: Array, regions: int) -> Array:
    pooled = np.full((maxima.shape[1], regions), -np.inf, np.float32)
    for k in range(maxima.shape[1]):
        for s in range(len(levels)):
            for level in range(levels.shape[1]):
                pooled[k, levels[s, level]] = max(pooled[k, levels[s, level]], maxima[s, k])
    return pooled
