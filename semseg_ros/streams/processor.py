"""From input messages to output messages. The node and `semseg bag` are both wiring around this."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.files import user_path
from semseg_ros.errors import SemsegError, SettingsError
from semseg_ros.forest.forest import Pruning
from semseg_ros.frame import Camera, Frame, Ground
from semseg_ros.geometry.registration import register_depth
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.messages.cdr import header, serialize
from semseg_ros.messages.detections import label_info
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.scene.map.semantic_map import warm_up as warm_up_map
from semseg_ros.segmenter import Segmenter
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import MAX_AT_ONCE, StreamSettings
from semseg_ros.streams.diagnostics import ERROR, Diagnostics
from semseg_ros.streams.frame_builder import FrameBuilder
from semseg_ros.streams.ground_tracker import GroundTracker, known_ground
from semseg_ros.streams.inputs import Inputs, MessagePair
from semseg_ros.streams.map_server import MapServer
from semseg_ros.streams.outputs import Outputs
from semseg_ros.streams.tf_buffer import TIME_JUMP
from semseg_ros.streams.turns import Turn

_GROUND_ORIGINS: dict[Any, str] = {
    "tf": "taken from TF",
    "given": "taken from the parameters ({})",
    None: "estimated from the images ({})",
}


@dataclass(frozen=True, eq=False)
class StampedFrame:
    """A decoded capture, and what TF knew of it."""

    frame: Frame
    axes: Array  # 3x3, from the optical frame to `frame_id`
    frame_id: str
    stamp: int
    restarts: bool  # Time has jumped back.
    ground: Ground | None
    why_not_tf: str
    pose: Array | None  # 4x4, from the optical frame to the map's
    why_no_pose: str
    turn: Turn  # at the ground, which is tracked over time


def frames_at_once(settings: StreamSettings, model: Model, *, live: bool) -> int:
    """Threads gain more from a frame each than from sharing one, but each frame takes longer.

    So a live stream overlaps frames only for a backbone, which cannot keep up with a camera.
    """
    usual = (2 if model.card.recipe.appearance else 1) if live else MAX_AT_ONCE
    return min(settings.frames_at_once or usual, settings.threads)


def load_segmenter(settings: StreamSettings, *, live: bool = True) -> Segmenter:
    """The model that the settings name, checked against the classes that they name."""
    path = find_model(settings.model)
    model = Model.load(path)
    segmenter = Segmenter(
        model,
        path.stem,
        # Each frame brings a thread of its own.
        threads=1 + settings.threads - frames_at_once(settings, model, live=live),
        backbone=user_path(settings.backbone) if settings.backbone else None,
        pruning=Pruning(settings.trees or None, settings.tree_depth or None),
    )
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


class StreamProcessor:
    """Give `inputs.add` each message, then `decode`, `segment` and `record` each capture.

    A step returns None, with the reason in `diagnostics`, if the capture cannot be used.
    `names` holds the real topic of each input. `segmenter` may be replaced between frames.
    """

    def __init__(
        self,
        settings: StreamSettings,
        segmenter: Segmenter,
        diagnostics: Diagnostics,
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.segmenter = segmenter
        self.inputs = Inputs(settings, names or {}, diagnostics)
        self.map = None
        if settings.map_frame:
            self.map = MapServer(settings, segmenter.classes, segmenter.colors, diagnostics)
        self._settings, self._diagnostics = settings, diagnostics
        self._frames = FrameBuilder(settings, self.inputs, diagnostics)
        self._ground = GroundTracker(diagnostics)
        self._last_stamp = 0
        self._fused_last = False
        self._last_turn: Turn | None = None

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

    def decode(self, capture: MessagePair) -> StampedFrame | None:
        """Call this in the captures' order. Later shots wait until this one is segmented."""
        start = time.perf_counter()
        stamp, frame_id = capture.stamp, self.inputs.frame_id(capture)
        try:
            frame, axes = self._frames.build(capture)
        except SemsegError as error:
            self._refuse(error)
            return None
        if not frame_id:
            self._diagnostics.problem("frame id", "the images have no frame id: set optical_frame")
        restarts = 0 < stamp < self._last_stamp - TIME_JUMP
        self._last_stamp = stamp or self._last_stamp
        ground = known_ground(self._settings, self.inputs.poses, frame_id, axes, stamp)
        pose = self._pose_in_map(frame_id, axes, stamp)
        self._diagnostics.time({"decode": time.perf_counter() - start})
        self._last_turn = Turn(self._last_turn)
        return StampedFrame(frame, axes, frame_id, stamp, restarts, *ground, *pose, self._last_turn)

    def segment(self, shot: StampedFrame) -> Outputs | None:
        """Several threads may call this at once."""

        def choose(estimate: Ground) -> Ground:
            with shot.turn:
                if shot.restarts:
                    self._ground = GroundTracker(self._diagnostics)
                return self._ground.choose(shot.ground, estimate, shot.stamp or time.monotonic_ns())

        try:
            result = self.segmenter.segment(shot.frame, adjust_ground=choose)
        except SemsegError as error:
            self._refuse(error)
            return None
        finally:
            shot.turn.skip()
        return Outputs(self._settings, result, shot.stamp, shot.frame_id, shot.axes)

    def record(self, shot: StampedFrame, outputs: Outputs) -> None:
        """Enter the frame in the diagnostics and the map. Call this in the captures' order."""
        ground, origin = outputs.result.ground, _GROUND_ORIGINS[shot.ground and shot.ground.source]
        self._diagnostics.time(outputs.result.timings)
        self._diagnostics.facts.update(
            {
                "ground source": ground.source,
                "ground": origin.format(shot.why_not_tf),
                "camera height (m)": f"{ground.height:.2f}",
            }
        )
        if shot.restarts:
            self._diagnostics.count("time jumps")
        if self.map is not None:
            self._fuse(self.map, shot, outputs)
        self._diagnostics.count("frames labelled")

    def label_info(self, stamp: int = 0) -> bytes:
        head = header(stamp or self._last_stamp, "")
        return serialize(label_info(head, self.segmenter.classes))

    def _refuse(self, error: SemsegError) -> None:
        self._diagnostics.count("frames refused")
        self._diagnostics.problem("frame", str(error), ERROR)

    def _pose_in_map(self, frame_id: str, axes: Array, stamp: int) -> tuple[Array | None, str]:
        if self.map is None:
            return None, "map_frame is empty"
        try:
            pose = self.inputs.poses.lookup(self._settings.map_frame, frame_id, stamp)
        except SemsegError as error:
            return None, str(error)
        pose[:3, :3] = pose[:3, :3] @ axes
        return pose, ""

    def _fuse(self, semantic_map: MapServer, shot: StampedFrame, outputs: Outputs) -> None:
        start = time.perf_counter()
        if shot.restarts:
            semantic_map.rewind()
        reason = shot.why_no_pose
        if shot.pose is not None:
            try:
                outputs.remembered = semantic_map.fuse(outputs.result, shot.pose, shot.stamp)
            except SemsegError as error:
                reason = str(error)
        # One miss is usual where a bag loops: TF starts again before the last frame is done.
        if reason and not self._fused_last:
            self._diagnostics.problem("map", f"nothing is fused into the map: {reason}")
        self._fused_last = outputs.remembered is not None
        self._diagnostics.time({"map": time.perf_counter() - start})
