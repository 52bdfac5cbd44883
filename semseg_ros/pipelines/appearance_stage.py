"""The optional stage that looks at the photo through a pretrained backbone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array
from semseg_ros.features.appearance import Patches
from semseg_ros.features.backbone import Backbone
from semseg_ros.frame import Frame
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.mlp.network import Mlp
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.segments.hierarchy import Segments

PATCH_HIDDEN = (128,)  # The hidden layers of the MLP for patches.


class Appearance(NamedTuple):
    of_regions: Float32Array  # RxA features, for the segments' MLP.
    cell_probabilities: Float32Array  # GxC from the photo alone, for the cells without depth.
    patches: Patches  # With all of the backbone's features.


@dataclass(frozen=True)
class AppearanceStage:
    axes: Float32Array  # The principal axes of the backbone's features, as A columns.
    patch_mlp: Mlp

    def extract(
        self, backbone: Backbone, frame: Frame, voxels: VoxelGraph, segments: Segments
    ) -> Appearance:
        full = Patches.of(frame, backbone)
        patches = full.along(self.axes)
        of_segments = patches.pool(voxels, segments)
        of_patches = patches.features.reshape(-1, self.axes.shape[1])
        return Appearance(
            of_regions=segments.region_means(of_segments),
            cell_probabilities=patches.interpolate(self.patch_mlp.predict(of_patches), voxels),
            patches=full,
        )

    def arrays(self) -> dict[str, Array]:
        return {"axes": self.axes} | with_prefix("patch_head", self.patch_mlp.arrays())

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], width: int, components: int, classes: int
    ) -> AppearanceStage:
        """For a backbone that gives `width` features a patch."""
        axes = arrays["axes"].astype(np.float32).reshape(width, components)
        sizes = [components, *PATCH_HIDDEN, classes]
        return cls(axes, Mlp.from_arrays(without_prefix("patch_head", arrays), sizes))
