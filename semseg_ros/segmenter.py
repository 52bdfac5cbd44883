"""The entry point: a frame in, labels out."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba.core import event

from semseg_ros.common.array_types import Array
from semseg_ros.common.timing import Stopwatch
from semseg_ros.common.workers import Workers, silence_thread_pools
from semseg_ros.errors import ModelError, SettingsError
from semseg_ros.features.appearance import Patches, over_regions
from semseg_ros.features.extraction import SegmentFeatures, extract_features
from semseg_ros.forest.forest import WHOLE, Pruning
from semseg_ros.frame import Camera, Frame, Ground
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.segments.regions import adopt_outliers


class Segmenter:
    """Labels RGB-D frames with one model. Several threads may call `segment` at once."""

    def __init__(
        self,
        model: Model,
        name: str,
        *,
        threads: int = 2,
        backbone: Path | str | None = None,
        pruning: Pruning = WHOLE,
    ) -> None:
        if not 1 <= threads <= 256:
            raise SettingsError(f"threads is {threads}: give 1 to 256")
        self.model, self.name, self.pruning = model, name, pruning
        self.classes = model.card.classes
        self.colors = np.array(model.card.colors, np.uint8)
        self._recipe = recipe = model.card.recipe
        self._workers = Workers(threads)
        self._backbone = (
            recipe.appearance.backbone(threads, backbone) if recipe.appearance else None
        )
        silence_thread_pools()

    @classmethod
    def load(
        cls,
        model: str | Path = "3def",
        threads: int = 2,
        backbone: Path | str | None = None,
        *,
        pruning: Pruning = WHOLE,
    ) -> Segmenter:
        """Load a shipped model by name, or a model file.

        `backbone` is a folder with the pretrained weights, for robots that cannot download them.
        """
        path = find_model(model)
        return cls(Model.load(path), path.stem, threads=threads, backbone=backbone, pruning=pruning)

    def segment(
        self, frame: Frame, adjust_ground: Callable[[Ground], Ground] | None = None
    ) -> Segmentation:
        """Label a frame. `adjust_ground` may replace an estimated ground pose before it is used."""
        watch = Stopwatch()
        description = extract_features(
            frame,
            self._recipe,
            self.model.card.usual_height,
            with_pairs=self._recipe.entangled,
            adjust_ground=adjust_ground,
            workers=self._workers,
            watch=watch,
        )
        if description.count:
            rows, table = self._classify(frame, description, watch)
        else:
            rows = np.full(frame.depth.shape, -1, np.int32)
            table = np.zeros((0, len(self.classes)), np.float32)
        result = Segmentation(frame, description.ground, self.classes, self.colors, rows, table)
        watch.lap("pixels")
        result.timings = watch.laps
        return result

    def warm_up(self, on_compile: Callable[[], object] | None = None) -> None:
        """Run every kernel once. Calls `on_compile` once if they are not yet in numba's cache."""
        with event.install_listener("numba:compile", _FirstCompile(on_compile)):
            # A floor that ends at a wall.
            depth = np.minimum(3, 130 / np.maximum(np.arange(120) - 59.5, 1))
            depth = np.repeat(depth[:, None], 160, axis=1)
            rgb = np.full((120, 160, 3), 128, np.uint8)
            self.segment(Frame(rgb, depth, Camera(130, 130, 79.5, 59.5)))

    def _classify(self, frame: Frame, description: SegmentFeatures, watch: Stopwatch) -> Prediction:
        """Each pixel's row, and the rows' calibrated probabilities."""
        model, voxels = self.model, description.voxels
        assert voxels
        if description.names != model.card.features:
            raise ModelError(f"{self.name} is damaged: its features are not those of its recipe")
        patches = None
        if self._backbone:
            assert model.beliefs
            assert model.beliefs.axes is not None
            patches = Patches.of(frame, self._backbone).along(model.beliefs.axes)
            pooled = patches.pool(voxels, description.segments)
            description.appearance = over_regions(pooled, description.segments)
            watch.lap("backbone")
        if model.beliefs:
            description.beliefs = model.beliefs.predict(description)
            watch.lap("head")
        rows, table = model.classifier.predict(description, self.pruning, self._workers)
        watch.lap("classifier")

        table = temperature_scale(table, model.card.sharpness)
        rows = adopt_outliers(rows, voxels.inverse_depth, voxels.width)
        if patches is not None:
            rows, table = self._fill_holes(Prediction(rows, table), patches, voxels)
        return Prediction(voxels.spread(rows, frame.depth, over_holes=patches is not None), table)

    def _fill_holes(
        self, prediction: Prediction, patches: Patches, voxels: VoxelGraph
    ) -> Prediction:
        """Label the cells without a voxel by their appearance alone."""
        assert self.model.beliefs
        assert self.model.beliefs.patch_head
        rows, table = prediction
        features = patches.features.reshape(-1, patches.features.shape[2])
        guesses = patches.interpolate(self.model.beliefs.patch_head.predict(features), voxels)
        holes = np.flatnonzero(rows < 0)
        rows[holes] = len(table) + np.arange(len(holes))
        return Prediction(rows, np.vstack([table, guesses[holes]]))


def temperature_scale(probabilities: Array, sharpness: float) -> Array:
    """Rows of probabilities raised to a power, which changes confidence but no label."""
    odds = np.exp(np.float32(sharpness) * np.log(probabilities + np.float32(1e-20)))
    odds /= odds @ np.ones((odds.shape[1], 1), np.float32)
    return odds


class _FirstCompile(event.Listener):
    def __init__(self, callback: Callable[[], object] | None) -> None:
        self._callback = callback

    def on_start(self, _: object) -> None:
        callback, self._callback = self._callback, None
        if callback:
            callback()

    def on_end(self, _: object) -> None:
        pass
