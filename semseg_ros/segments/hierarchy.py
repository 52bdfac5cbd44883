"""The segments that get classified, and the larger regions that each belongs to."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Float32Array, Float64Array, FloatArray, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.merging import MergeSettings, merge_segments
from semseg_ros.segments.regions import COUNT, POINT, segment_means, touching_pairs
from semseg_ros.segments.slic import SlicSettings, superpixels
from semseg_ros.segments.supervoxels import SupervoxelSettings, supervoxels

MAX_SEGMENTS = 2000  # Relating segments is quadratic. Only shattered depth gives this many.
MIN_SURFACE = 16  # Voxels in a whole frame. Fewer are stray readings.


class SegmentSettings(Settings):
    supervoxels: SupervoxelSettings = Field(default_factory=SupervoxelSettings)
    slic: SlicSettings | None = None  # Replaces the supervoxels.
    merge: MergeSettings | None = None
    parents: tuple[MergeSettings, ...] = Field(default=(), max_length=8)


@dataclass(frozen=True)
class Segments:
    """S segments over the G cells of a voxel graph, in R regions on L levels."""

    of_voxel: Int32Array  # G, -1 for none.
    means: Float32Array  # Sx10, see `segment_means`.
    edges: Int32Array  # Ex3, see `touching_pairs`.
    # SxL: a segment's region at each level. Level 0 is the segment itself, and all levels
    # share one numbering, so a feature is computed for all regions at once.
    levels: Int32Array
    region_count: int
    supervoxel_means: Float32Array  # Px10, from before merging. They outline their segment.
    supervoxel_segments: Int32Array  # P

    @property
    def count(self) -> int:
        return len(self.means)

    @property
    def centers(self) -> Float32Array:
        """Sx3, in the optical frame."""
        return self.means[:, POINT : POINT + 3]

    @property
    def sizes(self) -> Float32Array:
        """The number of voxels in each segment."""
        return self.means[:, COUNT]

    def region_sums(self, values: FloatArray) -> Float64Array:
        """From SxK values of the segments to their RxK sums over each region."""
        return _region_sums(
            np.ascontiguousarray(values, np.float64), self.levels, self.region_count
        )

    def region_means(self, values: FloatArray) -> Float32Array:
        """From SxK values of the segments to their RxK means over each region's voxels."""
        sizes = self.sizes[:, None]
        means = self.region_sums(values * sizes)
        means /= self.region_sums(sizes)
        return means.astype(np.float32)

    def region_maxima(self, values: Float32Array) -> Float32Array:
        """From SxK values of the segments to their RxK maxima over each region."""
        return _region_maxima(values, self.levels, self.region_count)


def build_segments(voxels: VoxelGraph, settings: SegmentSettings) -> Segments:
    """Oversegment the voxels, merge if asked to, and find parents (thesis, sections 3.1, 4.2)."""
    of_voxel, count = _oversegment(voxels, settings)
    means, edges = _means_and_edges(of_voxel, count, voxels)
    supervoxel_means = means
    supervoxel_segments = np.arange(count, dtype=np.int32)
    if settings.merge:
        supervoxel_segments, count = merge_segments(means, edges, settings.merge)
        of_voxel = _renumbered(of_voxel, supervoxel_segments)
        means, edges = _means_and_edges(of_voxel, count, voxels)

    levels = [np.arange(count, dtype=np.int32)]
    region_count = count
    for parent_settings in settings.parents:
        parents, parent_count = merge_segments(means, edges, parent_settings)
        levels.append(parents + np.int32(region_count))
        region_count += parent_count
    return Segments(
        of_voxel=of_voxel,
        means=means,
        edges=edges,
        levels=np.column_stack(levels),
        region_count=region_count,
        supervoxel_means=supervoxel_means,
        supervoxel_segments=supervoxel_segments,
    )


def _oversegment(voxels: VoxelGraph, settings: SegmentSettings) -> tuple[Int32Array, int]:
    if settings.slic:
        of_voxel, count = superpixels(voxels, settings.slic)
    else:
        of_voxel, count = supervoxels(voxels, settings.supervoxels)
    if count > MAX_SEGMENTS:
        return _keep_largest(of_voxel, count), MAX_SEGMENTS
    if np.count_nonzero(of_voxel >= 0) < MIN_SURFACE:
        return np.full_like(of_voxel, -1), 0
    return of_voxel, count


def _means_and_edges(
    of_voxel: Int32Array, count: int, voxels: VoxelGraph
) -> tuple[Float32Array, Int32Array]:
    means = segment_means(of_voxel, count, voxels.points, voxels.normals, voxels.lab)
    edges = touching_pairs(of_voxel, count, voxels.right, voxels.down, voxels.width)
    return means, edges


def _keep_largest(of_voxel: Int32Array, count: int) -> Int32Array:
    """Keep the MAX_SEGMENTS largest segments. The others become outliers."""
    sizes = np.bincount(of_voxel[of_voxel >= 0], minlength=count)
    largest = np.argsort(-sizes, kind="stable")[:MAX_SEGMENTS]
    numbers = np.full(count, -1, np.int32)
    numbers[largest] = np.arange(MAX_SEGMENTS)
    return _renumbered(of_voxel, numbers)


def _renumbered(of_voxel: Int32Array, numbers: Int32Array) -> Int32Array:
    # Voxels in no segment index the appended entry, so they stay at -1.
    return np.append(numbers, np.int32(-1)).take(of_voxel)


@kernel
def _region_sums(values: Float64Array, levels: Int32Array, regions: int) -> Float64Array:
    sums = np.zeros((regions, values.shape[1]))
    for s in range(len(levels)):
        for region in levels[s]:
            for k in range(values.shape[1]):
                sums[region, k] += values[s, k]
    return sums


@kernel
def _region_maxima(values: Float32Array, levels: Int32Array, regions: int) -> Float32Array:
    maxima = np.full((regions, values.shape[1]), -np.inf, np.float32)
    for s in range(len(levels)):
        for region in levels[s]:
            for k in range(values.shape[1]):
                maxima[region, k] = max(maxima[region, k], values[s, k])
    return maxima
