"""The optional stage that looks again at the likeliest small things, each in a crop of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array, BoolArray, Float32Array, UInt8Array
from semseg_ros.common.class_names import find_labels
from semseg_ros.common.settings import Settings
from semseg_ros.common.softmax import softmax
from semseg_ros.features.backbone import Backbone
from semseg_ros.features.crops import describe_crops, find_candidates
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.segments.hierarchy import Segments

MIN_PROBABILITY = 1e-6  # Keeps logarithms finite.


class SecondLookSettings(Settings):
    classes: tuple[str, ...] = Field(min_length=1)  # Those not in the label set are passed over.
    crops: int = Field(default=10, ge=1, le=64)  # A frame, at most.
    patches: int = Field(default=64, ge=16, le=1024)  # Of a crop.
    min_probability: float = Field(default=0.03, gt=0, lt=1)  # For a thing to get a crop.
    penalty: float = Field(default=1000, gt=0)  # On the squared weights.


class Crops(NamedTuple):
    things: list[BoolArray]  # Each marks its segments.
    descriptors: Float32Array

    @classmethod
    def of(
        cls,
        backbone: Backbone,
        settings: SecondLookSettings,
        classes: Sequence[str],
        view: SegmentedPhoto,
        probabilities: Float32Array,
    ) -> Crops:
        """Around the things that the SxC `probabilities` suggest."""
        scores = probabilities[:, find_labels(classes, settings.classes)]
        things = find_candidates(view.segments, scores, settings.crops, settings.min_probability)
        segment_of_cell = view.segments.of_voxel.reshape(view.voxels.shape)
        descriptors = describe_crops(backbone, view.rgb, segment_of_cell, things, settings.patches)
        return cls(things, descriptors)


class SegmentedPhoto(NamedTuple):
    rgb: UInt8Array
    voxels: VoxelGraph
    segments: Segments


@dataclass(frozen=True)
class SecondLook:
    """A logistic regression on a crop's descriptor and on the first look's log probabilities."""

    weights: Float32Array  # DxC
    biases: Float32Array  # C
    trust: float  # The weight of the first look.

    def revise(self, probabilities: Float32Array, crops: Crops) -> Float32Array:
        """SxC. Segments in no crop keep their probabilities."""
        revised = probabilities.copy()
        evidence = crops.descriptors @ self.weights + self.biases
        for members, of_crop in zip(crops.things, evidence, strict=True):
            first_look = np.log(probabilities[members] + np.float32(MIN_PROBABILITY))
            revised[members] = softmax(np.float32(self.trust) * first_look + of_crop)
        return revised

    def arrays(self) -> dict[str, Array]:
        own = {"weights": self.weights, "biases": self.biases, "trust": np.array(self.trust)}
        return with_prefix("second_look", own)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], width: int, classes: int) -> SecondLook:
        """For a backbone that gives `width` features a patch."""
        own = without_prefix("second_look", arrays)
        return cls(
            weights=own["weights"].astype(np.float32).reshape(2 * width, classes),
            biases=own["biases"].astype(np.float32).reshape(classes),
            trust=float(own["trust"].reshape(())),
        )
