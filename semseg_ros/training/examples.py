"""Turning a dataset's frames into training examples, through a cache on disk."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.augment import vary
from semseg_ros.datasets.class_table import NO_LABEL, LabelSet
from semseg_ros.datasets.folder import Dataset, LabelledFrame
from semseg_ros.features.appearance import Patches
from semseg_ros.features.extraction import FrontEndSettings, SegmentFeatures, extract_features
from semseg_ros.frame import UNLABELLED
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example
from semseg_ros.segments.hierarchy import build_segments
from semseg_ros.training.cache import Cache

FALLBACK_HEIGHT = 1.2  # For a dataset that gives none and never shows a floor.


class ExampleSource:
    def __init__(
        self,
        dataset: Dataset,
        label_set: LabelSet,
        recipe: Recipe,
        cache: Cache,
        backbone: Path | None = None,
    ) -> None:
        self.dataset, self.label_set, self.recipe = dataset, label_set, recipe
        self.usual_height = dataset.settings.camera_height or _median_height(dataset)
        self.backbone = recipe.appearance.backbone(1, backbone) if recipe.appearance else None
        self._front_end = FrontEndSettings(segments=recipe.segments, features=recipe.features)
        self._cache = cache

    def examples(self, names: Sequence[str], workers: Workers) -> list[Example]:
        """All variants of these frames that hold a labelled segment."""
        with Progress("features", len(names)) as progress:
            frames = workers.map(
                lambda index: progress.step(self._variants(index, names[index])), range(len(names))
            )
        return [example for variants in frames for example in variants if example.truth.any()]

    def identity(self, name: str) -> object:
        """All that a frame's features depend on, besides the code."""
        files = [path.resolve() for path in self.dataset.files(name)]
        stamps = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        recipe = self.recipe
        data = stamps, self.dataset.settings, self.usual_height
        return data, recipe.seed, recipe.zoom, self._front_end, recipe.appearance

    def _variants(self, index: int, name: str) -> list[Example]:
        recipe, classes = self.recipe, len(self.label_set.classes)
        original: list[LabelledFrame] = []

        def varied(variant: int) -> LabelledFrame:
            original[:] = original or [self.dataset.read(name)]
            return self._vary(original[0], name, variant)

        examples, identity = [], self.identity(name)
        for variant in range(recipe.variants + recipe.head_variants):
            description, raw_ids = self._cache.get(
                (identity, variant), partial(self._describe, varied, variant)
            )
            of_voxel, labels = description.segments.of_voxel, self.label_set.lookup[raw_ids]
            known = (of_voxel >= 0) & (labels != UNLABELLED)
            truth = np.bincount(
                of_voxel[known] * classes + labels[known], None, description.count * classes
            )
            description.segments = replace(description.segments, of_voxel=np.empty(0, np.int32))
            if not recipe.entangled or variant >= recipe.variants:
                description.pairs = None
            truth = truth.reshape(-1, classes).astype(np.float32)
            examples.append(
                Example(
                    index, variant, description, truth, partial(self._with_voxels, name, variant)
                )
            )
        return examples

    def _vary(self, original: LabelledFrame, name: str, variant: int) -> LabelledFrame:
        rng = np.random.default_rng([self.recipe.seed, zlib.crc32(name.encode()), variant])
        return vary(original, variant, rng, self.recipe.zoom)

    def _describe(
        self, varied: Callable[[int], LabelledFrame], variant: int
    ) -> tuple[SegmentFeatures, Array]:
        """A description that is small enough to keep, and each voxel's raw id."""
        labelled = varied(variant)
        description = extract_features(labelled.frame, self._front_end, self.usual_height)
        voxels, description.voxels = description.voxels, None
        assert voxels
        description.features = description.features.astype(np.float16)
        if self.backbone:
            pooled = Patches.of(labelled.frame, self.backbone).pool(voxels, description.segments)
            description.appearance = pooled.astype(np.float16)
        return description, voxels.sample(labelled.labels, NO_LABEL)

    def _with_voxels(
        self, name: str, variant: int, description: SegmentFeatures
    ) -> tuple[SegmentFeatures, Array]:
        frame, labels = self._vary(self.dataset.read(name), name, variant)
        voxels = build_voxel_graph(frame)
        segments = build_segments(voxels, self.recipe.segments)
        truth = self.label_set.lookup[voxels.sample(labels, NO_LABEL)]
        return replace(description, voxels=voxels, segments=segments), truth


def _median_height(dataset: Dataset) -> float:
    frames = (dataset.read(name).frame for name in dataset.split("train", 40))
    grounds = [estimate_ground(build_voxel_graph(frame), None, FALLBACK_HEIGHT) for frame in frames]
    heights = [ground.height for ground in grounds if ground.source == "floor"]
    return round(float(np.median(heights or FALLBACK_HEIGHT)), 2)
