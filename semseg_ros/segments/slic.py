"""SLIC superpixels: k-means over colour and image position, each centre searching near itself."""

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.regions import connected_parts


class SlicSettings(Settings):
    spacing: int = Field(default=7, ge=3, le=64)  # Voxels between centres.
    compactness: float = Field(default=10, gt=0, le=100)  # The Lab distance of one spacing.
    iterations: int = Field(default=4, ge=1, le=20)


def superpixels(voxels: VoxelGraph, settings: SlicSettings) -> tuple[Array, int]:
    """Each voxel's superpixel (int32 G, -1 for none), and their number. None spans a depth edge."""
    lab = voxels.lab.reshape(*voxels.shape, 3)
    groups = _cluster(lab, settings.spacing, settings.compactness, settings.iterations)
    return connected_parts(
        groups.reshape(-1), voxels.inverse_depth, voxels.right, voxels.down, voxels.width
    )


@kernel
def _cluster(lab: Array, spacing: int, compactness: float, iterations: int) -> Array:
    rows, columns = lab.shape[:2]
    per_row = (columns - 1) // spacing + 1
    count = ((rows - 1) // spacing + 1) * per_row
    owner = np.empty((rows, columns), np.int32)
    for v in range(rows):
        for u in range(columns):
            owner[v, u] = v // spacing * per_row + u // spacing
    weight = (compactness / spacing) ** 2
    for _ in range(iterations):
        sums = np.zeros((count, 6), np.float32)
        for v in range(rows):
            for u in range(columns):
                for k, value in enumerate((lab[v, u, 0], lab[v, u, 1], lab[v, u, 2])):
                    sums[owner[v, u], k] += value
                sums[owner[v, u], 3] += v
                sums[owner[v, u], 4] += u
                sums[owner[v, u], 5] += 1
        least = np.full((rows, columns), np.inf, np.float32)
        for s in range(count):
            if sums[s, 5] == 0:
                continue
            for k in range(5):
                sums[s, k] /= sums[s, 5]
            row, column = int(sums[s, 3]), int(sums[s, 4])
            for v in range(max(row - spacing, 0), min(row + spacing + 1, rows)):
                for u in range(max(column - spacing, 0), min(column + spacing + 1, columns)):
                    cost = weight * ((v - sums[s, 3]) ** 2 + (u - sums[s, 4]) ** 2)
                    for k in range(3):
                        cost += (lab[v, u, k] - sums[s, k]) ** 2
                    if cost < least[v, u]:
                        least[v, u], owner[v, u] = cost, s
    return owner
