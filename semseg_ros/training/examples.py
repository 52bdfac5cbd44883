"""Turning a dataset's frames into training examples, through a cache on disk."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float16Array, Float32Array, UInt16Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.augment import vary
from semseg_ros.datasets.class_table import NO_LABEL, LabelSet
from semseg_ros.datasets.folder import Dataset, LabelledFrame
from semseg_ros.features.appearance import Patches
from semseg_ros.features.extraction import SegmentFeatures, extract_features
from semseg_ros.frame import UNLABELLED
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import LabelledVoxels, Truth
from semseg_ros.segments.hierarchy import build_segments
from semseg_ros.training.cache import Cache
from semseg_ros.training.mlp_folds import MlpExample

FALLBACK_HEIGHT = 1.2  # m, for a dataset that gives none and never shows a floor
HEIGHT_SAMPLE = 40  # frames


class _Extracted(NamedTuple):
    """What the cache keeps of a variant. It does not depend on the label set."""

    features: SegmentFeatures
    appearance: Float16Array
    raw_ids: UInt16Array  # of each voxel


class ExampleSource:
    def __init__(
        self,
        dataset: Dataset,
        label_set: LabelSet,
        recipe: Recipe,
        cache: Cache,
        backbone: Path | None = None,
    ) -> None:
        self.dataset = dataset
        self.label_set = label_set
        self.recipe = recipe
        self.usual_height = dataset.settings.camera_height or _median_height(dataset)
        self.backbone = recipe.appearance.backbone(1, backbone) if recipe.appearance else None
        self._cache = cache

    def examples(self, names: Sequence[str], workers: Workers) -> list[MlpExample]:
        """All variants of these frames that hold a labelled segment."""
        with Progress("features", len(names)) as progress:
            frames = workers.map(
                lambda index: progress.step(self._variants(index, names[index])), range(len(names))
            )
        return [e for variants in frames for e in variants if e.truth.class_counts.any()]

    def cache_key(self, name: str) -> object:
        """All that a frame's features depend on, besides the code."""
        files = [path.resolve() for path in self.dataset.files(name)]
        stamps = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        data = stamps, self.dataset.settings, self.usual_height
        recipe = self.recipe
        return data, recipe.seed, recipe.zoom, recipe.segments, recipe.features, recipe.appearance

    def _variants(self, index: int, name: str) -> list[MlpExample]:
        recipe, key = self.recipe, self.cache_key(name)
        read = cache(partial(self.dataset.read, name))  # At most once, and only on a cache miss.
        examples = []
        for variant in range(recipe.variants + recipe.head_variants):
            extracted = self._cache.get((key, variant), partial(self._extract, read, name, variant))
            if extracted is None:
                continue
            truth = Truth(
                frame=index,
                variant=variant,
                class_counts=self._class_counts(extracted),
                load_voxels=partial(self._load_voxels, name, variant),
            )
            needs_pairs = recipe.entangled and variant < recipe.variants
            features = _slimmed(extracted.features, keep_pairs=needs_pairs)
            examples.append(MlpExample(features, extracted.appearance, truth))
        return examples

    def _vary(self, original: LabelledFrame, name: str, variant: int) -> LabelledFrame:
        rng = np.random.default_rng([self.recipe.seed, zlib.crc32(name.encode()), variant])
        return vary(original, variant, rng, self.recipe.zoom)

    def _extract(
        self, read: Callable[[], LabelledFrame], name: str, variant: int
    ) -> _Extracted | None:
        """The steps of `Segmenter.segment` up to the MLP. None for a frame with no surface."""
        frame, raw_ids = self._vary(read(), name, variant)
        voxels = build_voxel_graph(frame)
        ground = frame.ground or estimate_ground(voxels, frame.camera_height, self.usual_height)
        segments = build_segments(voxels, self.recipe.segments)
        if not segments.count:
            return None
        features = extract_features(voxels, segments, ground, self.recipe.features, with_pairs=True)
        appearance = np.empty((segments.count, 0), np.float32)
        if self.backbone:
            appearance = Patches.of(frame, self.backbone).pool(voxels, segments)
        return _Extracted(
            features=replace(features, values=features.values.astype(np.float16)),
            appearance=appearance.astype(np.float16),
            raw_ids=voxels.sample(raw_ids, NO_LABEL),
        )

    def _class_counts(self, extracted: _Extracted) -> Float32Array:
        segments, classes = extracted.features.segments, len(self.label_set.classes)
        labels = self.label_set.lookup[extracted.raw_ids]
        known = (segments.of_voxel >= 0) & (labels != UNLABELLED)
        bins = segments.of_voxel[known] * classes + labels[known]
        counts = np.bincount(bins, minlength=segments.count * classes)
        return counts.reshape(-1, classes).astype(np.float32)

    def _load_voxels(self, name: str, variant: int) -> LabelledVoxels:
        frame, raw_ids = self._vary(self.dataset.read(name), name, variant)
        voxels = build_voxel_graph(frame)
        return LabelledVoxels(
            voxels=voxels,
            segments=build_segments(voxels, self.recipe.segments),
            labels=self.label_set.lookup[voxels.sample(raw_ids, NO_LABEL)],
        )


def _slimmed(features: SegmentFeatures, *, keep_pairs: bool) -> SegmentFeatures:
    """Without the large arrays that training does not read."""
    segments = replace(features.segments, of_voxel=np.empty(0, np.int32))
    return replace(features, segments=segments, pairs=features.pairs if keep_pairs else None)


def _median_height(dataset: Dataset) -> float:
    frames = (dataset.read(name).frame for name in dataset.split("train", HEIGHT_SAMPLE))
    grounds = [estimate_ground(build_voxel_graph(f), None, FALLBACK_HEIGHT) for f in frames]
    heights = [ground.height for ground in grounds if ground.source == "floor"]
    return round(float(np.median(heights or FALLBACK_HEIGHT)), 2)
