"""The segments that get classified, and the larger regions that each belongs to."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array, Float32Array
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
    of_voxel: Array  # int32 G, -1 for none.
    means: Array  # Sx10, see `segment_means`.
    edges: Array  # Ex3, see `touching_pairs`.
    # int32 SxL: a segment's region at each level. Level 0 is the segment itself, and all levels
    # share one numbering, so a feature is computed for all regions at once.
    levels: Array
    regions: int
    patch_means: Array  # Px10: the supervoxels before merging, which outline their segment.
    patch_segments: Array  # int32 P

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


def build_segments(voxels: VoxelGraph, settings: SegmentSettings) -> Segments:
    """Oversegment the voxel graph, merge if asked to, and find each segment's parents."""

    def summarize(segments: Array, count: int) -> tuple[Array, Array]:
        return (
            segment_means(segments, count, voxels.points, voxels.normals, voxels.lab),
            touching_pairs(segments, count, voxels.right, voxels.down, voxels.width),
        )

    if settings.slic:
        of_voxel, count = superpixels(voxels, settings.slic)
    else:
        of_voxel, count = supervoxels(voxels, settings.supervoxels)
    if count > MAX_SEGMENTS:
        of_voxel, count = _largest(of_voxel, count), MAX_SEGMENTS
    elif np.count_nonzero(of_voxel >= 0) < MIN_SURFACE:
        of_voxel, count = np.full_like(of_voxel, -1), 0
    means, edges = summarize(of_voxel, count)
    patch_means, patch_segments = means, np.arange(count, dtype=np.int32)
    if settings.merge:
        patch_segments, count = merge_segments(means, edges, settings.merge)
        of_voxel = np.append(patch_segments, np.int32(-1)).take(of_voxel)
        means, edges = summarize(of_voxel, count)

    levels, regions = [np.arange(count, dtype=np.int32)], count
    for parent in settings.parents:
        merged, added = merge_segments(means, edges, parent)
        levels.append(merged + np.int32(regions))
        regions += added
    return Segments(
        of_voxel, means, edges, np.column_stack(levels), regions, patch_means, patch_segments
    )


def _largest(of_voxel: Array, count: int) -> Array:
    """Keep the MAX_SEGMENTS largest segments. The others become specks."""
    sizes = np.bincount(of_voxel[of_voxel >= 0], minlength=count)
    numbers = np.full(count + 1, -1, np.int32)
    numbers[np.argsort(-sizes, kind="stable")[:MAX_SEGMENTS]] = np.arange(MAX_SEGMENTS)
    return numbers[of_voxel]
