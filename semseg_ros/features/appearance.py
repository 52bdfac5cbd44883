"""Pretrained appearance features, pooled from the backbone's patches over each segment."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.features.backbone import Backbone
from semseg_ros.frame import Frame
from semseg_ros.geometry.depth_filter import CELL, RADIUS
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.hierarchy import Segments
from semseg_ros.segments.regions import COUNT

MAX_MARGIN = 0.1  # The share of each side of the photo that may be left out for want of depth.


class AppearanceSettings(Settings):
    patches: int = Field(default=391, ge=16, le=4096)  # 391 is 322x238 pixels for a 4:3 image.
    taps: tuple[int, ...] = Field(default=(12,), min_length=1, max_length=4)  # Blocks, from 1.
    int8: bool = True
    sha256: str | None = None  # Of the weights. Training fills it in.

    def backbone(self, threads: int, folder: Path | str | None = None) -> Backbone:
        return Backbone(
            patches=self.patches,
            taps=self.taps,
            int8=self.int8,
            threads=threads,
            folder=Path(folder) if folder else None,
            sha256=self.sha256,
        )


@dataclass(frozen=True)
class Patches:
    """The backbone's features, and the spans of the photo's height and width that they cover."""

    features: Array  # float32 rows x columns x A
    spans: tuple[tuple[float, float], ...]  # From 0 to 1.

    @classmethod
    def of(cls, frame: Frame, backbone: Backbone) -> Patches:
        """Registered depth seldom fills the photo, and patches are best spent where it does."""
        depth = frame.depth[::CELL, ::CELL]
        spans = _span(depth.max(axis=1) > 0), _span(depth.max(axis=0) > 0)
        rows, columns = (
            slice(round(first * pixels), round(last * pixels))
            for (first, last), pixels in zip(spans, frame.depth.shape, strict=True)
        )
        return cls(backbone.features(frame.rgb[rows, columns]), spans)

    def along(self, axes: Array) -> Patches:
        """The features' components along the columns of `axes`."""
        components = self.features.reshape(-1, len(axes)) @ axes
        return Patches(components.reshape(*self.features.shape[:2], -1), self.spans)

    def pool(self, voxels: VoxelGraph, segments: Segments) -> Array:
        """float32 SxA: the mean over each segment of the interpolated features."""
        of_cell = segments.of_voxel.reshape(voxels.shape)
        return _pool(self.features, *self._places(voxels), of_cell, segments.count)

    def interpolate(self, values: Array, voxels: VoxelGraph) -> Array:
        """From float32 PxK values of the patches to GxK values of the voxel grid's cells."""
        down, across = (
            np.maximum(1 - np.abs(places[:, None] - np.arange(count, dtype=np.float32)), 0)
            for places, count in zip(self._places(voxels), self.features.shape[:2], strict=True)
        )
        rows = down @ values.reshape(len(self.features), -1)
        return (across @ rows.reshape(len(down), -1, values.shape[1])).reshape(-1, values.shape[1])

    def _places(self, voxels: VoxelGraph) -> tuple[Array, Array]:
        """Where the grid's rows, and its columns, lie among the patches."""

        def places(axis: int) -> Array:
            (first, last), cells = self.spans[axis], voxels.shape[axis]
            shares = (np.arange(cells, dtype=np.float32) + 0.5 - RADIUS) / (cells - 2 * RADIUS)
            count = self.features.shape[axis]
            return np.clip((shares - first) * (count / (last - first)) - 0.5, 0, count - 1)

        return places(0), places(1)


def over_regions(appearance: Array, segments: Segments) -> Array:
    """From each segment's appearance (float32 SxA) to each region's (RxA)."""
    sizes = segments.means[:, COUNT].copy()
    return _region_means(appearance, sizes, segments.levels, segments.regions)


@kernel
def _region_means(values: Array, sizes: Array, levels: Array, regions: int) -> Array:
    totals = np.zeros(regions, np.float32)
    for s in range(len(levels)):
        for region in levels[s]:
            totals[region] += sizes[s]
    means = np.zeros((regions, values.shape[1]), np.float32)
    for s in range(len(levels)):
        for region in levels[s]:
            share = sizes[s] / totals[region]
            for k in range(values.shape[1]):
                means[region, k] += share * values[s, k]
    return means


def _span(measured: Array) -> tuple[float, float]:
    before, after = (int(line.argmax()) / len(line) for line in (measured, measured[::-1]))
    return min(before, MAX_MARGIN), 1 - min(after, MAX_MARGIN)


@kernel
def _pool(patches: Array, ys: Array, xs: Array, of_cell: Array, count: int) -> Array:
    rows, columns, width = patches.shape
    # One spare row and column take the zero weights at the far edges.
    weights = np.zeros((count, rows + 1, columns + 1), np.float32)
    sizes = np.zeros(count, np.float32)
    for v in range(len(of_cell)):
        for u in range(of_cell.shape[1]):
            s = of_cell[v, u]
            if s >= 0:
                row, column = int(ys[v]), int(xs[u])
                low, far = ys[v] - row, xs[u] - column
                weights[s, row, column] += (1 - low) * (1 - far)
                weights[s, row, column + 1] += (1 - low) * far
                weights[s, row + 1, column] += low * (1 - far)
                weights[s, row + 1, column + 1] += low * far
                sizes[s] += 1
    pooled = np.zeros((count, width), np.float32)
    for s in range(count):
        for row in range(rows):
            for column in range(columns):
                if weights[s, row, column] > 0:
                    share = weights[s, row, column] / sizes[s]
                    for k in range(width):
                        pooled[s, k] += share * patches[row, column, k]
    return pooled
