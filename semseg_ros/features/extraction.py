"""Measuring segments. All pipelines share this, in training and at inference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator

from semseg_ros.common.array_types import Float32Array, FloatArray, Int32Array
from semseg_ros.features import layout, offset, texture, unary
from semseg_ros.features.pairwise import Pairs, relate_segments
from semseg_ros.features.region_statistics import Features, RegionStatistics
from semseg_ros.features.surroundings import surrounding_features
from semseg_ros.frame import Ground
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.hierarchy import Segments

# By the names that recipes use.
FEATURE_GROUPS: dict[str, Callable[[RegionStatistics], Features]] = {
    "colour": unary.color,
    "tilt": unary.tilt,
    "height": unary.height,
    "centroid": unary.centroid,
    "spectral": unary.spectral,
    "box": unary.box,
    "surface": unary.surface,
    "relative_colour": unary.relative_color,
    "layout": layout.layout,
    "height_profile": layout.height_profile,
    "outline": layout.outline,
    "texture": texture.texture,
    "colour_histogram": texture.color_histogram,
    "offsets": offset.offsets,
}


def _known_group(name: str) -> str:
    if name.lower() not in FEATURE_GROUPS:
        raise ValueError(f"choose from {', '.join(FEATURE_GROUPS)}")
    return name.lower()


GroupName = Annotated[str, AfterValidator(_known_group)]


@dataclass(frozen=True)
class SegmentFeatures:
    """F features for each of a frame's R regions: its S segments, then their parents.

    If the recipe has `surroundings`, the rows of those follow.
    """

    segments: Segments
    names: tuple[str, ...]  # F
    values: FloatArray  # RxF
    centers: Float32Array  # Sx3, in the room's axes
    pairs: Pairs | None  # For the entangled tests, if the recipe has any.

    @property
    def levels(self) -> Int32Array:
        """For each segment, the rows of `values` that describe it, its parents and its places."""
        segments = self.segments
        places = np.arange(segments.region_count, len(self.values), dtype=np.int32)
        return np.hstack([segments.levels, places.reshape(-1, segments.count).T])


def extract_features(
    voxels: VoxelGraph,
    segments: Segments,
    ground: Ground,
    groups: Sequence[str],
    *,
    with_pairs: bool,
    with_surroundings: bool = False,
) -> SegmentFeatures:
    """The unary features of these groups and the pairwise ones (thesis, 3.3 and 4.3).

    There must be at least one segment.
    """
    regions = RegionStatistics(voxels, segments, ground)
    names, values = _tabulate([FEATURE_GROUPS[name](regions) for name in groups])
    pairs = relate_segments(regions) if with_pairs else None
    centers = regions.center[:, : segments.count].T.copy()
    if with_surroundings:
        places = surrounding_features(values[: segments.count], centers, segments.sizes)
        values = np.vstack([values, places])
    return SegmentFeatures(
        segments=segments, names=names, values=values, centers=centers, pairs=pairs
    )


def _tabulate(groups: list[Features]) -> tuple[tuple[str, ...], Float32Array]:
    """The name of each feature, and the RxF table of them all."""
    names: list[str] = []
    blocks = []
    for group in groups:
        for name, rows in group.items():
            blocks.append(rows.reshape(-1, rows.shape[-1]))
            names += [name] * len(blocks[-1])
    return tuple(names), cv2.transpose(np.concatenate(blocks, dtype=np.float32))
