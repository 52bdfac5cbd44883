"""The front end that all pipelines share, in training and at inference: frame in, features out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.settings import Settings
from semseg_ros.common.timing import Stopwatch
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.features import layout, offset, texture, unary
from semseg_ros.features.pairwise import Pairs, relate_segments
from semseg_ros.features.region_statistics import Features, RegionStatistics
from semseg_ros.frame import Frame, Ground
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import VoxelGraph, build_voxel_graph
from semseg_ros.segments.hierarchy import Segments, SegmentSettings, build_segments

GROUPS: dict[str, Callable[[RegionStatistics], Features]] = {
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
    if name.lower() not in GROUPS:
        raise ValueError(f"choose from {', '.join(GROUPS)}")
    return name.lower()


class FrontEndSettings(Settings):
    segments: SegmentSettings = Field(default_factory=SegmentSettings)
    features: tuple[Annotated[str, AfterValidator(_known_group)], ...] = Field(
        ("colour", "tilt", "height", "box"), min_length=1, max_length=len(GROUPS)
    )


@dataclass
class SegmentFeatures:
    """A frame as the classifiers see it: S segments in R regions."""

    ground: Ground
    segments: Segments
    names: tuple[str, ...]  # Of the F features.
    features: Array  # RxF, a row for each region. The segments' own rows come first.
    centers: Array  # float32 Sx3, in the room's axes.
    pairs: Pairs | None
    voxels: VoxelGraph | None  # Training drops these where the pipeline can do without.
    appearance: Array | None = None  # RxA, from the backbone; SxA until training has reduced it.
    beliefs: Array | None = None  # SxC, from the head.

    @property
    def count(self) -> int:
        return self.segments.count


def extract_features(
    frame: Frame,
    settings: FrontEndSettings,
    usual_height: float,
    *,
    with_pairs: bool = True,
    adjust_ground: Callable[[Ground], Ground] | None = None,
    workers: Workers = SERIAL,
    watch: Stopwatch | None = None,
) -> SegmentFeatures:
    """Filter, oversegment and measure a frame. One with no surface has no segments."""
    watch = watch or Stopwatch()
    voxels = build_voxel_graph(frame, workers)
    watch.lap("voxels")

    segments, ground = workers.both(
        lambda: build_segments(voxels, settings.segments),
        lambda: frame.ground or estimate_ground(voxels, frame.camera_height, usual_height),
    )
    if adjust_ground and not frame.ground:
        ground = adjust_ground(ground)
    watch.lap("segments and ground")
    if not segments.count:
        return SegmentFeatures(
            ground, segments, (), np.empty((0, 0)), np.empty((0, 3)), None, voxels
        )

    regions = RegionStatistics(voxels, segments, ground)
    table, pairs = workers.both(
        lambda: _tabulate([GROUPS[name](regions) for name in settings.features]),
        lambda: relate_segments(regions) if with_pairs else None,
    )
    centers = regions.center[:, : segments.count].T.copy()
    watch.lap("features")
    return SegmentFeatures(ground, segments, *table, centers, pairs, voxels)


def _tabulate(groups: list[Features]) -> tuple[tuple[str, ...], Array]:
    named = [(name, np.atleast_2d(rows)) for group in groups for name, rows in group.items()]
    table = np.concatenate([rows for _, rows in named], dtype=np.float32)
    return tuple(name for name, rows in named for _ in range(len(rows))), table.T.copy()
