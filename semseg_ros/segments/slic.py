"""SLIC superpixels: k-means over colour and image position, each centre searching near itself."""

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Float32Array, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.regions import connected_segments

# The columns of the cluster centres. The colour spans three.
_LAB, _ROW, _COLUMN, _COUNT = 0, 3, 4, 5


class SlicSettings(Settings):
    spacing: int = Field(default=7, ge=3, le=64)  # Voxels between centres.
    compactness: float = Field(default=10, gt=0, le=100)  # The Lab distance of one spacing.
    iterations: int = Field(default=4, ge=1, le=20)


def superpixels(voxels: VoxelGraph, settings: SlicSettings) -> tuple[Int32Array, int]:
    """Each voxel's superpixel (-1 for none), and their count. None spans a depth edge."""
    lab = voxels.lab.reshape(*voxels.shape, 3)
    clusters, count = _square_clusters(voxels.shape, settings.spacing)
    position_weight = (settings.compactness / settings.spacing) ** 2
    for _ in range(settings.iterations):
        centers = _cluster_centers(lab, clusters, count)
        _assign_cells(lab, centers, settings.spacing, position_weight, clusters)
    return connected_segments(clusters.reshape(-1), voxels)


def _square_clusters(shape: tuple[int, int], spacing: int) -> tuple[Int32Array, int]:
    rows, columns = (np.arange(cells, dtype=np.int32) // spacing for cells in shape)
    per_row = columns[-1] + 1
    clusters = rows[:, None] * per_row + columns
    return clusters, int(clusters[-1, -1]) + 1


@kernel
def _cluster_centers(lab: Float32Array, clusters: Int32Array, count: int) -> Float32Array:
    centers = np.zeros((count, _COUNT + 1), np.float32)
    for v in range(clusters.shape[0]):
        for u in range(clusters.shape[1]):
            s = clusters[v, u]
            for channel in range(3):
                centers[s, _LAB + channel] += lab[v, u, channel]
            centers[s, _ROW] += v
            centers[s, _COLUMN] += u
            centers[s, _COUNT] += 1
    for s in range(count):
        if centers[s, _COUNT] > 0:
            for column in range(_COUNT):
                centers[s, column] /= centers[s, _COUNT]
    return centers


@kernel
def _assign_cells(
    lab: Float32Array,
    centers: Float32Array,
    spacing: int,
    position_weight: float,
    clusters: Int32Array,
) -> None:
    """Move each cell to the most similar centre within one spacing of it."""
    rows, columns = clusters.shape
    lowest_cost = np.full((rows, columns), np.inf, np.float32)
    for s in range(len(centers)):
        if centers[s, _COUNT] == 0:
            continue
        row, column = int(centers[s, _ROW]), int(centers[s, _COLUMN])
        for v in range(max(row - spacing, 0), min(row + spacing + 1, rows)):
            for u in range(max(column - spacing, 0), min(column + spacing + 1, columns)):
                squared = (v - centers[s, _ROW]) ** 2 + (u - centers[s, _COLUMN]) ** 2
                cost = position_weight * squared
                for channel in range(3):
                    cost += (lab[v, u, channel] - centers[s, _LAB + channel]) ** 2
                if cost < lowest_cost[v, u]:
                    lowest_cost[v, u] = cost
                    clusters[v, u] = s
