"""A scan thinned in two ways: finely for drawing it, and coarsely for reasoning about it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from semseg_ros.common.array_types import (
    Array,
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
)
from semseg_ros.geometry.spatial_hash import number_cells

_FINE_CELL, _MAX_SURFELS = 0.008, 1_500_000  # m
_COARSE_CELL, _MAX_PATCHES = 0.09, 300_000  # m
_RADIUS_NEIGHBOR = 6  # A disc that reaches so many neighbours leaves almost no gaps.
_MAX_RADIUS_RATIO = 4  # To the median. A stray point must not hide what is behind it.
_NORMAL_NEIGHBORS = 10
_CHUNK = 200_000  # Points whose neighbours are held at once.


class Surfels(NamedTuple):
    """N coloured discs."""

    points: Float32Array
    colors: Float32Array
    radii: Float32Array
    counts: Int64Array  # Of the scan's points.

    @classmethod
    def of(cls, points: Float32Array, rgb: UInt8Array, threads: int) -> tuple[Surfels, Int32Array]:
        """Also returns the surfel of each point."""
        cells, _ = _cells(points, _FINE_CELL, _MAX_SURFELS)
        centers = cell_means(points, cells)
        # Neighbours in space become neighbours in memory, which speeds all that follows.
        order = np.argsort(number_cells(centers, 2 * _COARSE_CELL)[0], kind="stable")
        cells = np.argsort(order).astype(np.int32)[cells]
        centers = centers[order]
        neighbor = min(_RADIUS_NEIGHBOR + 1, len(centers))
        radii = tree_of(centers).query(centers, [neighbor], workers=threads)[0][:, 0]
        radii = np.minimum(radii, _MAX_RADIUS_RATIO * np.median(radii)).astype(np.float32)
        return cls(centers, cell_means(rgb, cells), radii, np.bincount(cells)), cells

    def rotated(self, rotation: Float32Array) -> Surfels:
        return self._replace(points=self.points @ rotation.T)


class SurfacePatches(NamedTuple):
    """N pieces of surface, each about `size` wide. A normal may point to either side."""

    points: Float32Array
    normals: Float32Array
    size: float
    brightness: Float32Array
    counts: Float64Array  # Of the scan's points.

    @classmethod
    def of(cls, surfels: Surfels, threads: int) -> SurfacePatches:
        cells, size = _cells(surfels.points, _COARSE_CELL, _MAX_PATCHES)
        points = cell_means(surfels.points, cells)
        tree, count = tree_of(points), min(_NORMAL_NEIGHBORS, len(points))
        normals = np.empty_like(points)
        for start in range(0, len(points), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            around = points[tree.query(points[chunk], range(1, count + 1), workers=threads)[1]]
            around -= around.mean(axis=1, keepdims=True)
            normals[chunk] = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][..., 0]
        brightness = cell_means(surfels.colors, cells).mean(axis=1)
        return cls(
            points, normals, size, brightness, np.bincount(cells, surfels.counts).astype(float)
        )

    def rotated(self, rotation: Float32Array) -> SurfacePatches:
        return self._replace(points=self.points @ rotation.T, normals=self.normals @ rotation.T)


def tree_of(points: Float32Array) -> cKDTree:
    return cKDTree(points, balanced_tree=False, compact_nodes=False)  # Twice as quick to build.


def cell_means(values: Array, cells: Int32Array) -> Float32Array:
    """The mean row of the NxK values in each cell."""
    counts = np.bincount(cells)
    means = np.empty((len(counts), values.shape[1]), np.float32)
    for column in range(values.shape[1]):
        means[:, column] = np.bincount(cells, values[:, column]) / counts
    return means


def _cells(points: Float32Array, size: float, most: int) -> tuple[Int32Array, float]:
    """The cell of each point, in a grid of this size or as much larger as it takes; its size."""
    cells, count = number_cells(points, size)
    while count > most:
        size *= 1.1 * math.sqrt(count / most)
        cells, count = number_cells(points, size)
    return cells, size
