"""The entry point: a frame in, labels out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from semseg_ros.common.jit import announce_compiling
from semseg_ros.common.timing import Stopwatch
from semseg_ros.common.workers import Workers, silence_thread_pools
from semseg_ros.errors import ModelError, SettingsError
from semseg_ros.features.appearance import Patches
from semseg_ros.features.extraction import SegmentFeatures, extract_features
from semseg_ros.forest.forest import NO_PRUNING, Pruning
from semseg_ros.frame import Camera, Frame, Ground
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.quarter_turns import (
    turns_to_upright,
    upright_frame,
)
from semseg_ros.geometry.voxel_graph import VoxelGraph, build_voxel_graph
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.classifier_input import NO_MLP, ClassifierInput
from semseg_ros.pipelines.lessons import apply_lessons
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.pipelines.pixel_labels import calibrated, pixel_probabilities
from semseg_ros.pipelines.second_look import Crops, SegmentedPhoto
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.segments.hierarchy import Segments, build_segments


@dataclass(frozen=True, eq=False)
class PreparedFrame:
    """A frame's geometry. A stream replaces `ground` by one that it has tracked over time."""

    frame: Frame
    voxels: VoxelGraph
    ground: Ground
    timings: Mapping[str, float]


class Segmenter:
    """Labels RGB-D frames with one model. Several threads may call `segment` at once."""

    def __init__(
        self,
        model: Model,
        name: str,
        *,
        threads: int = 2,
        backbone: Path | str | None = None,
        pruning: Pruning = NO_PRUNING,
    ) -> None:
        if not 1 <= threads <= 256:
            raise SettingsError(f"threads is {threads}: give 1 to 256")
        self.model = model
        self.name = name
        self.pruning = pruning
        self.classes = model.card.classes
        self.colors = np.array(model.card.colors, np.uint8)
        appearance = model.card.recipe.appearance
        # Without a backbone, a second thread would save under a fifth of the time, for more CPU.
        self._workers = Workers(threads if appearance else 1)
        self.backbone = appearance.backbone(threads, backbone) if appearance else None
        silence_thread_pools()

    @classmethod
    def load(
        cls,
        model: str | Path = "3def",
        threads: int = 2,
        backbone: Path | str | None = None,
        *,
        pruning: Pruning = NO_PRUNING,
    ) -> Segmenter:
        """Load a shipped model by name, or a model file.

        `backbone` is a folder with the pretrained weights, for robots that cannot download them.
        """
        path = find_model(model)
        return cls(Model.load(path), path.stem, threads=threads, backbone=backbone, pruning=pruning)

    def segment(self, frame: Frame | PreparedFrame) -> Segmentation:
        """Label every pixel of a frame."""
        # Filter the depth, link it into a voxel graph, and find the ground.
        prepared = frame if isinstance(frame, PreparedFrame) else self.prepare(frame)
        frame, voxels = prepared.frame, prepared.voxels
        model, watch = self.model, Stopwatch(prepared.timings)

        # The models have only seen upright rooms.
        if turns := turns_to_upright(prepared.ground.up):
            return self._segment_turned(prepared, turns)

        # Grow supervoxels, and merge them into larger regions.
        segments = build_segments(voxels, model.card.recipe.segments)
        watch.lap("segments")
        if not segments.count:
            return self._result(prepared, self._no_labels(frame), watch)

        # Measure each segment and region.
        features = self._extract_features(prepared, segments)
        watch.lap("features")

        # Look at the photo through DINOv2.
        appearance = None
        if model.appearance and self.backbone:
            appearance = model.appearance.extract(self.backbone, frame, voxels, segments)
            watch.lap("backbone")

        # Give each segment class probabilities.
        mlp_probabilities = NO_MLP
        if model.mlp:
            of_regions = appearance.of_regions if appearance else None
            mlp_probabilities = model.mlp.predict(features, of_regions)
            watch.lap("head")

        # Classify in context: by the 3DEF, by a random forest and a dense CRF, or by the stack.
        inputs = ClassifierInput(features, mlp_probabilities)
        by_voxel = model.classifier.predict(voxels, inputs, self.pruning, self._workers)
        watch.lap("classifier")
        by_voxel = calibrated(by_voxel, model.card.sharpness)

        # Look again at the likeliest small things, each in a crop of its own.
        if model.second_look:
            by_voxel = self._look_again(SegmentedPhoto(frame.rgb, voxels, segments), by_voxel)
            watch.lap("crops")

        # Recognise what `semseg teach` has shown the model.
        if model.lessons and appearance:
            of_segments = appearance.patches.pool(voxels, segments)
            by_voxel = apply_lessons(model.lessons, by_voxel, segments, of_segments)
            watch.lap("lessons")

        # Carry the probabilities from voxels to pixels.
        by_pixel = pixel_probabilities(by_voxel, voxels, frame.depth, appearance)
        watch.lap("pixels")
        return self._result(prepared, by_pixel, watch, appearance.patches if appearance else None)

    def prepare(self, frame: Frame) -> PreparedFrame:
        """The first step of `segment`, for a caller that has a say in the ground."""
        watch = Stopwatch()
        voxels = build_voxel_graph(frame)
        watch.lap("voxels")
        usual_height = self.model.card.usual_height
        ground = frame.ground or estimate_ground(voxels, frame.camera_height, usual_height)
        watch.lap("ground")
        return PreparedFrame(frame=frame, voxels=voxels, ground=ground, timings=watch.laps)

    def warm_up(self, say: Callable[[str], object] = lambda _: None) -> None:
        """Run every kernel once. If they must be compiled first, `say` is told so."""
        with announce_compiling(say):
            self.segment(warm_up_frame())

    def _segment_turned(self, prepared: PreparedFrame, turns: int) -> Segmentation:
        """Label the images turned upright, and turn the labels back."""
        result = self.segment(upright_frame(prepared.frame, prepared.ground))
        by_pixel = Prediction(np.ascontiguousarray(np.rot90(result.rows, -turns)), result.table)
        timings = Counter(prepared.timings)
        timings.update(result.timings)
        return self._result(prepared, by_pixel, Stopwatch(timings))

    def _extract_features(self, prepared: PreparedFrame, segments: Segments) -> SegmentFeatures:
        card = self.model.card
        features = extract_features(
            prepared.voxels,
            segments,
            prepared.ground,
            card.recipe.features,
            with_pairs=card.recipe.entangled,
            with_surroundings=card.recipe.surroundings,
        )
        if features.names != card.features:
            raise ModelError(f"{self.name} is damaged: its features are not those of its recipe")
        return features

    def _look_again(self, photo: SegmentedPhoto, by_segment: Prediction) -> Prediction:
        stage, settings = self.model.second_look, self.model.card.recipe.second_look
        assert stage
        assert settings
        assert self.backbone
        trained = self.classes[: self.model.card.trained_classes]
        crops = Crops.of(self.backbone, settings, trained, photo, by_segment.table)
        return Prediction(by_segment.rows, stage.revise(by_segment.table, crops))

    def _no_labels(self, frame: Frame) -> Prediction:
        rows = np.full(frame.depth.shape, -1, np.int32)
        return Prediction(rows, np.zeros((0, len(self.classes)), np.float32))

    def _result(
        self,
        prepared: PreparedFrame,
        by_pixel: Prediction,
        watch: Stopwatch,
        patches: Patches | None = None,
    ) -> Segmentation:
        return Segmentation(
            frame=prepared.frame,
            ground=prepared.ground,
            classes=self.classes,
            colors=self.colors,
            rows=by_pixel.rows,
            table=by_pixel.table,
            timings=watch.laps,
            patches=patches,
        )


def warm_up_frame() -> Frame:
    """A small frame that takes every path through the kernels: a floor that ends at a wall."""
    camera, wall_distance = Camera(130, 130, 79.5, 59.5), 3
    below_horizon = np.maximum(np.arange(120) - camera.cy, 1)
    depth_of_row = np.minimum(camera.fy / below_horizon, wall_distance)
    depth = np.repeat(depth_of_row[:, None], 160, axis=1)
    return Frame(np.full((120, 160, 3), 128, np.uint8), depth, camera)
