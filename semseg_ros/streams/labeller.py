"""From input messages to output messages. The node and `semseg bag` are both wiring around this."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from semseg_ros.errors import SemsegError, SettingsError
from semseg_ros.files import user_path
from semseg_ros.forest.forest import Pruning
from semseg_ros.frame import Camera, Frame, Ground
from semseg_ros.geometry.registration import register_depth
from semseg_ros.scene.map import warm_up as warm_up_map
from semseg_ros.segmenter import Segmenter
from semseg_ros.streams import packing, topics
from semseg_ros.streams.frames import SAME_AXES, FrameBuilder
from semseg_ros.streams.ground import GroundTracker, known_ground
from semseg_ros.streams.health import ERROR, Health
from semseg_ros.streams.inputs import Capture, Inputs
from semseg_ros.streams.mapping import MapKeeper
from semseg_ros.streams.messages import header, serialize
from semseg_ros.streams.outputs import Outputs
from semseg_ros.streams.poses import TIME_JUMP
from semseg_ros.streams.settings import StreamSettings

_GROUND_ORIGINS: dict[Any, str] = {
    "tf": "taken from TF",
    "given": "taken from the parameters ({})",
    None: "estimated from the images ({})",
}


def load_segmenter(settings: StreamSettings) -> Segmenter:
    """The model that the settings name, checked against the classes that they name."""
    backbone = user_path(settings.backbone) if settings.backbone else None
    pruning = Pruning(settings.trees or None, settings.tree_depth or None)
    segmenter = Segmenter.load(settings.model, settings.threads, backbone, pruning=pruning)
    known = {name.casefold() for name in segmenter.classes}
    lists = {f"class_groups.{group}": names for group, names in settings.class_groups.items()}
    if settings.free_classes != StreamSettings.model_fields["free_classes"].default:
        lists["free_classes"] = settings.free_classes
    for parameter, names in lists.items():
        if unknown := [name for name in names if name.casefold() not in known]:
            raise SettingsError(
                f"{parameter} names {unknown}, but the classes of {settings.model} are "
                f"{list(segmenter.classes)}"
            )
    return segmenter


class Labeller:
    """Give `inputs.add` each message, `label` the captures that come back, and pack the outputs.

    `names` holds the real topic of each input. `segmenter` may be replaced between frames.
    """

    def __init__(
        self,
        settings: StreamSettings,
        segmenter: Segmenter,
        health: Health,
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.segmenter = segmenter
        self.inputs = Inputs(settings, names or {}, health)
        self.map = None
        if settings.map_frame:
            self.map = MapKeeper(settings, segmenter.classes, segmenter.colors, health)
        self._settings, self._health = settings, health
        self._frames = FrameBuilder(settings, self.inputs, health)
        self._ground = GroundTracker(health)
        self._last_stamp = 0
        self._fused_last = False

    def warm_up(self, on_compile: Callable[[], object] | None = None) -> None:
        """Run every kernel once, so that the first frame is as quick as the rest."""
        segmenter, camera = self.segmenter, Camera(30, 30, 16, 12)
        segmenter.warm_up(on_compile)
        depth = register_depth(np.ones((24, 32), np.float32), camera, camera, (32, 24), np.eye(4))
        result = segmenter.segment(Frame(np.zeros((24, 32, 3), np.uint8), depth, camera))
        outputs = Outputs(self._settings, result, 0, "", SAME_AXES)
        for topic in topics.outputs(self._settings).keys() - topics.LATCHED:
            outputs.pack(topic)
        if self.map is not None:
            warm_up_map()

    def label(self, capture: Capture) -> Outputs | None:
        """None, with the reason in `health`, if the capture cannot be used."""
        try:
            outputs = self._label(capture)
        except SemsegError as error:
            self._health.count("frames refused")
            self._health.problem("frame", str(error), ERROR)
            return None
        self._health.count("frames labelled")
        return outputs

    def label_info(self) -> bytes:
        return serialize(packing.label_info(header(self._last_stamp, ""), self.segmenter.classes))

    def _label(self, capture: Capture) -> Outputs:
        start = time.perf_counter()
        stamp, frame_id = capture.stamp, self.inputs.frame_id(capture)
        frame, axes = self._frames.build(capture)
        if not frame_id:
            self._health.problem("frame id", "the images have no frame id: set optical_frame")
        if stamp:
            self._follow_time(stamp)
        known, why_not_tf = known_ground(self._settings, self.inputs.poses, frame_id, axes, stamp)
        decoded = time.perf_counter()

        def choose(estimate: Ground) -> Ground:
            return self._ground.choose(known, estimate, stamp or time.monotonic_ns())

        result = self.segmenter.segment(frame, adjust_ground=choose)
        self._health.time({"decode": decoded - start, **result.timings})
        self._health.facts.update(
            {
                "ground source": result.ground.source,
                "ground": _GROUND_ORIGINS[known and known.source].format(why_not_tf),
                "camera height (m)": f"{result.ground.height:.2f}",
            }
        )
        outputs = Outputs(self._settings, result, stamp, frame_id, axes)
        if self.map is not None:
            self._fuse(self.map, outputs)
        return outputs

    def _follow_time(self, stamp: int) -> None:
        last, self._last_stamp = self._last_stamp, stamp
        if stamp < last - TIME_JUMP:
            self._health.count("time jumps")
            self._ground = GroundTracker(self._health)
            if self.map is not None:
                self.map.rewind()

    def _fuse(self, semantic_map: MapKeeper, outputs: Outputs) -> None:
        start = time.perf_counter()
        try:
            pose = self.inputs.poses.lookup(
                self._settings.map_frame, outputs.frame_id, outputs.stamp
            )
            pose[:3, :3] = pose[:3, :3] @ outputs.axes
            outputs.remembered = semantic_map.fuse(outputs.result, pose, outputs.stamp)
        except SemsegError as error:
            # One miss is usual where a bag loops: TF starts again before the last frame is done.
            if not self._fused_last:
                self._health.problem("map", f"nothing is fused into the map: {error}")
        self._fused_last = outputs.remembered is not None
        self._health.time({"map": time.perf_counter() - start})
