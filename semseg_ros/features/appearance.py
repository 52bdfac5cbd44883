"""Pretrained appearance features, pooled from the backbone's patches over each segment."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.features.backbone import Backbone
from semseg_ros.features.backbone.weights import NETWORKS, Size
from semseg_ros.features.whitening import unit_rows
from semseg_ros.frame import Frame
from semseg_ros.geometry.depth_filter import CELL, RADIUS
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.hierarchy import Segments

MAX_MARGIN = 0.1  # The share of each side of the photo that may be left out for want of depth.
SKETCH_WIDTH = 48  # It divides the width of every backbone.


class AppearanceSettings(Settings):
    size: Size = "small"  # Of DINOv2.
    patches: int = Field(default=391, ge=16, le=4096)  # 391 is 322x238 pixels for a 4:3 image.
    taps: tuple[int, ...] = Field(default=(12,), min_length=1, max_length=4)  # Blocks, from 1.
    int8: bool = True
    sha256: str | None = None  # Of the weights. Training fills it in.

    @property
    def width(self) -> int:
        """The features of a patch."""
        return NETWORKS[self.size].width * len(self.taps)

    def backbone(self, threads: int, folder: Path | str | None = None) -> Backbone:
        return Backbone(
            patches=self.patches,
            taps=self.taps,
            int8=self.int8,
            threads=threads,
            folder=Path(folder) if folder else None,
            sha256=self.sha256,
            size=self.size,
        )


@dataclass(frozen=True)
class Patches:
    """The backbone's features, and the spans of the photo's height and width that they cover."""

    features: Float32Array  # rows x columns x A
    spans: tuple[tuple[float, float], ...]  # From 0 to 1.

    @classmethod
    def of(cls, frame: Frame, backbone: Backbone) -> Patches:
        """Run the backbone on the part of the photo that has depth, which is seldom all of it."""
        depth = frame.depth[::CELL, ::CELL]
        top, bottom = _measured_span(depth.max(axis=1) > 0)
        left, right = _measured_span(depth.max(axis=0) > 0)
        height, width = frame.depth.shape
        rows = slice(round(top * height), round(bottom * height))
        columns = slice(round(left * width), round(right * width))
        features = backbone.features(frame.rgb[rows, columns])
        return cls(features=features, spans=((top, bottom), (left, right)))

    def along(self, axes: Float32Array) -> Patches:
        """The features' components along the columns of `axes`."""
        rows, columns, channels = self.features.shape
        components = self.features.reshape(-1, channels) @ axes
        return Patches(features=components.reshape(rows, columns, -1), spans=self.spans)

    def pool(self, voxels: VoxelGraph, segments: Segments) -> Float32Array:
        """SxA: the mean over each segment of the bilinearly interpolated features."""
        of_cell = segments.of_voxel.reshape(voxels.shape)
        ys, xs = self._coordinates(voxels, axis=0), self._coordinates(voxels, axis=1)
        return _pool(self.features, ys, xs, of_cell, segments.count)

    def interpolate(self, values: Float32Array, voxels: VoxelGraph) -> Float32Array:
        """From PxK values of the patches to GxK values of the voxel grid's cells, bilinearly."""
        patch_rows, patch_columns, _ = self.features.shape
        channels = values.shape[1]
        by_row = self._weights(voxels, axis=0) @ values.reshape(patch_rows, -1)
        by_cell = self._weights(voxels, axis=1) @ by_row.reshape(-1, patch_columns, channels)
        return by_cell.reshape(-1, channels)

    def nearest(self, height: int, width: int) -> Int32Array:
        """The index of the patch under each cell of an even grid over the photo."""
        rows, columns = (
            np.clip(
                ((np.arange(cells) + 0.5) / cells - first) / (last - first) * count, 0, count - 1
            )
            for cells, (first, last), count in zip(
                (height, width), self.spans, self.features.shape[:2], strict=True
            )
        )
        return rows.astype(np.int32)[:, None] * self.features.shape[1] + columns.astype(np.int32)

    def sketch(self) -> Float32Array:
        """A few numbers for each patch. Their squared distance is about 2 for unrelated patches."""
        features = self.features.reshape(-1, self.features.shape[2])
        directions = unit_rows(features - features.mean(axis=0))
        # Summing channels in groups keeps distances, as a random projection would.
        return directions.reshape(len(features), SKETCH_WIDTH, -1).sum(axis=2)

    def _coordinates(self, voxels: VoxelGraph, axis: int) -> Float32Array:
        """Where the grid's rows (axis 0) or columns (axis 1) lie, counted in patches."""
        first, last = self.spans[axis]
        cells, patches = voxels.shape[axis], self.features.shape[axis]
        in_photo = (np.arange(cells, dtype=np.float32) + 0.5 - RADIUS) / (cells - 2 * RADIUS)
        in_patches = (in_photo - first) * (patches / (last - first)) - 0.5
        return np.clip(in_patches, 0, patches - 1)

    def _weights(self, voxels: VoxelGraph, axis: int) -> Float32Array:
        """Cells x patches: the weights of linear interpolation along an axis."""
        patches = np.arange(self.features.shape[axis], dtype=np.float32)
        distances = np.abs(self._coordinates(voxels, axis)[:, None] - patches)
        return np.maximum(1 - distances, 0)


def _measured_span(measured: BoolArray) -> tuple[float, float]:
    """From the first true entry to the last, as shares of the length."""
    margin_before = int(measured.argmax()) / len(measured)
    margin_after = int(measured[::-1].argmax()) / len(measured)
    return min(margin_before, MAX_MARGIN), 1 - min(margin_after, MAX_MARGIN)


@kernel
def _pool(
    patches: Float32Array, ys: Float32Array, xs: Float32Array, of_cell: Int32Array, count: int
) -> Float32Array:
    rows, columns, channels = patches.shape
    # Add up each patch's weight in each segment first, so that its features are read only once
    # for a segment. One spare row and column take the zero weights at the far edges.
    weights = np.zeros((count, rows + 1, columns + 1), np.float32)
    sizes = np.zeros(count, np.float32)
    for v in range(len(of_cell)):
        for u in range(of_cell.shape[1]):
            s = of_cell[v, u]
            if s >= 0:
                row, column = int(ys[v]), int(xs[u])
                dy, dx = ys[v] - row, xs[u] - column
                weights[s, row, column] += (1 - dy) * (1 - dx)
                weights[s, row, column + 1] += (1 - dy) * dx
                weights[s, row + 1, column] += dy * (1 - dx)
                weights[s, row + 1, column + 1] += dy * dx
                sizes[s] += 1
    pooled = np.zeros((count, channels), np.float32)
    for s in range(count):
        for row in range(rows):
            for column in range(columns):
                if weights[s, row, column] > 0:
                    share = weights[s, row, column] / sizes[s]
                    for k in range(channels):
                        pooled[s, k] += share * patches[row, column, k]
    return pooled
