"""Turning a dataset's frames into training examples, through a cache on disk."""

import mmap
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array, Float16Array, Float32Array, UInt8Array, UInt16Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.augment import vary, vary_sensors
from semseg_ros.datasets.class_table import NO_LABEL, LabelSet
from semseg_ros.datasets.folder import Dataset, LabelledFrame
from semseg_ros.datasets.rendered_rooms import render_low_view
from semseg_ros.features.appearance import Patches
from semseg_ros.features.extraction import SegmentFeatures, extract_features
from semseg_ros.frame import UNLABELLED
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import LabelledVoxels, Truth
from semseg_ros.render.palette import NYU13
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
        self._rendered_lookup = _rendered_lookup(label_set)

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
        annotations = self.dataset.annotations  # Their raw ids depend on the other frames too.
        data = stamps, self.dataset.settings, self.usual_height, annotations and annotations.names
        recipe = self.recipe
        variation = recipe.seed, recipe.zoom, recipe.augmentation
        features = recipe.features, recipe.surroundings, recipe.appearance
        return data, variation, recipe.segments, features

    def _variants(self, index: int, name: str) -> list[MlpExample]:
        recipe, key = self.recipe, self.cache_key(name)
        read = cache(partial(self.dataset.read, name))  # At most once, and only on a cache miss.

        def extract_variant(variant: int) -> _Extracted | None:
            return self._extract(self._vary(read(), name, variant))

        examples = []
        for variant in range(recipe.variants + recipe.head_variants):
            extracted = self._cache.get((key, variant), partial(extract_variant, variant))
            if extracted is None:
                continue
            truth = Truth(
                frame=index,
                variant=variant,
                class_counts=self._class_counts(extracted, self.label_set.lookup),
                load_voxels=partial(self._load_voxels, name, variant),
            )
            needs_pairs = recipe.entangled and variant < recipe.variants
            features = _slimmed(extracted.features, keep_pairs=needs_pairs)
            examples.append(MlpExample(features, extracted.appearance, truth))
        return examples + self._rendered_rooms(index, name)

    def _rendered_rooms(self, index: int, name: str) -> list[MlpExample]:
        """More variants for the MLP alone, each of which shows a new room from a low mount."""
        recipe, key = self.recipe, self.cache_key(name)

        def extract_room(number: int) -> _Extracted | None:
            rng = np.random.default_rng([recipe.seed, zlib.crc32(name.encode()), number, 1])
            return self._extract(vary_sensors(render_low_view(rng), rng, recipe.augmentation))

        examples = []
        for number in range(recipe.rendered_rooms):
            extracted = self._cache.get((key, "room", number), partial(extract_room, number))
            if extracted is None:
                continue
            truth = Truth(
                frame=index,
                variant=recipe.variants + recipe.head_variants + number,
                class_counts=self._class_counts(extracted, self._rendered_lookup),
                load_voxels=_no_voxels,
            )
            features = _slimmed(extracted.features, keep_pairs=False)
            examples.append(MlpExample(features, extracted.appearance, truth))
        return examples

    def _vary(self, original: LabelledFrame, name: str, variant: int) -> LabelledFrame:
        rng = np.random.default_rng([self.recipe.seed, zlib.crc32(name.encode()), variant])
        return vary(original, variant, rng, self.recipe.zoom, self.recipe.augmentation)

    def _extract(self, example: LabelledFrame) -> _Extracted | None:
        """The steps of `Segmenter.segment` up to the MLP. None for a frame with no surface."""
        frame, raw_ids = example
        voxels = build_voxel_graph(frame)
        ground = frame.ground or estimate_ground(voxels, frame.camera_height, self.usual_height)
        segments = build_segments(voxels, self.recipe.segments)
        if not segments.count:
            return None
        features = extract_features(
            voxels,
            segments,
            ground,
            self.recipe.features,
            with_pairs=True,
            with_surroundings=self.recipe.surroundings,
        )
        appearance = np.empty((segments.count, 0), np.float32)
        if self.backbone:
            appearance = Patches.of(frame, self.backbone).pool(voxels, segments)
        return _Extracted(
            features=replace(features, values=features.values.astype(np.float16)),
            appearance=appearance.astype(np.float16),
            raw_ids=voxels.sample(raw_ids, NO_LABEL),
        )

    def _class_counts(self, extracted: _Extracted, lookup: UInt8Array) -> Float32Array:
        segments, classes = extracted.features.segments, len(self.label_set.classes)
        labels = lookup[extracted.raw_ids]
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


def _rendered_lookup(label_set: LabelSet) -> UInt8Array:
    """The class of each raw id of a rendered room. What the label set does not name is void."""
    lookup = np.full(NO_LABEL + 1, UNLABELLED, np.uint8)
    for raw_id, name in enumerate(NYU13, 1):
        if name in label_set.classes:
            lookup[raw_id] = label_set.classes.index(name)
    return lookup


def _no_voxels() -> LabelledVoxels:
    raise AssertionError("rendered rooms train the MLP alone, which reads no voxels")


def _slimmed(features: SegmentFeatures, *, keep_pairs: bool) -> SegmentFeatures:
    """Without the large arrays that training does not read."""
    segments = replace(features.segments, of_voxel=np.empty(0, np.int32))
    pairs = features.pairs if keep_pairs else None
    return replace(features, segments=segments, values=_releasable(features.values), pairs=pairs)


def _releasable(array: Array) -> Array:
    """A copy in pages of its own, which go back to the system as soon as it is freed.

    malloc would keep them, and so joining all examples into one table would double the memory.
    """
    pages = mmap.mmap(-1, max(array.nbytes, 1), flags=mmap.MAP_PRIVATE)
    copy = np.frombuffer(pages, array.dtype, array.size).reshape(array.shape)
    copy[:] = array
    return copy


def _median_height(dataset: Dataset) -> float:
    frames = (dataset.read(name).frame for name in dataset.split("train", HEIGHT_SAMPLE))
    grounds = [estimate_ground(build_voxel_graph(f), None, FALLBACK_HEIGHT) for f in frames]
    heights = [ground.height for ground in grounds if ground.source == "floor"]
    return round(float(np.median(heights or FALLBACK_HEIGHT)), 2)
