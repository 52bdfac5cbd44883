"""Pretrained appearance features, pooled from the backbone's patches over each segment."""

from pathlib import Path

import cv2
import numpy as np
from pydantic import Field

from semseg_ros.features.backbone import Backbone
from semseg_ros.features.room import pool_sums
from semseg_ros.geometry.depth_filter import RADIUS
from semseg_ros.geometry.voxels import Voxels
from semseg_ros.kernels import Array, kernel
from semseg_ros.segments.hierarchy import Segments
from semseg_ros.segments.regions import COUNT
from semseg_ros.settings import Settings


class AppearanceSettings(Settings):
    patches: int = Field(default=391, ge=16, le=4096)  # 391 is 322x238 pixels for a 4:3 image.
    taps: tuple[int, ...] = Field(
        default=(12,), min_length=1, max_length=4
    )  # Blocks, counted from 1.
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


def pool_patches(patches: Array, voxels: Voxels, segments: Segments) -> Array:
    """float32 SxA: the mean over each segment of the interpolated rows x columns x A `patches`."""
    return _pool(patches, segments.of_voxel.reshape(voxels.shape), segments.count)


def over_regions(appearance: Array, segments: Segments) -> Array:
    """From each segment's appearance (SxA) to each region's (RxA), in the same number type."""
    sizes = segments.means[:, COUNT, None].astype(float)
    sums = pool_sums(np.hstack([appearance * sizes, sizes]), segments.levels, segments.regions)
    return np.ascontiguousarray((sums[:-1] / sums[-1]).T, appearance.dtype)


def patches_at_cells(patches: Array, voxels: Voxels, cells: Array) -> Array:
    """The interpolated rows x columns x K `patches` at the given cells of the voxel grid."""
    rows, columns = (side - 2 * RADIUS for side in voxels.shape)
    row, column = np.divmod(cells, voxels.width)
    spread = cv2.resize(patches, (columns, rows))
    return spread[np.clip(row - RADIUS, 0, rows - 1), np.clip(column - RADIUS, 0, columns - 1)]


@kernel
def _pool(patches: Array, of_cell: Array, count: int) -> Array:
    rows, columns, width = patches.shape
    # One spare row and column take the zero weights at the far edges.
    weights = np.zeros((count, rows + 1, columns + 1), np.float32)
    sizes = np.zeros(count, np.float32)
    scale_v, scale_u = rows / (len(of_cell) - 2 * RADIUS), columns / (of_cell.shape[1] - 2 * RADIUS)
    for v in range(len(of_cell)):
        y = min(max((v - RADIUS + 0.5) * scale_v - 0.5, 0.0), rows - 1.0)
        for u in range(of_cell.shape[1]):
            s = of_cell[v, u]
            if s >= 0:
                x = min(max((u - RADIUS + 0.5) * scale_u - 0.5, 0.0), columns - 1.0)
                row, column = int(y), int(x)
                low, far = y - row, x - column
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
