"""From input messages to output messages. The node and `semseg bag` are both wiring around this."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.errors import SemsegError
from semseg_ros.frame import Frame, Ground
from semseg_ros.geometry.self_filter import without_box
from semseg_ros.messages.cdr import SECOND, header, serialize
from semseg_ros.messages.detections import label_info
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.segmenter import PreparedFrame, Segmenter
from semseg_ros.streams.base_link import BaseLinkHeight, above_base_link
from semseg_ros.streams.camera_tf import CameraTf
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.depth_unit_check import DepthUnitCheck
from semseg_ros.streams.diagnostics import ERROR, Diagnostics
from semseg_ros.streams.frame_builder import FrameBuilder
from semseg_ros.streams.ground_tracker import GroundTracker, known_ground
from semseg_ros.streams.inputs import Inputs, MessagePair
from semseg_ros.streams.map_server import MapUpdate
from semseg_ros.streams.ordered_pool import Step
from semseg_ros.streams.outputs import Outputs
from semseg_ros.streams.time_jumps import JumpDetector, Stamp
from semseg_ros.streams.upright_check import is_upright
from semseg_ros.streams.warm_up import warm_up
from semseg_ros.streams.watchdog import Watchdog

USUAL_PERIOD = SECOND // 30


@dataclass(frozen=True, eq=False, kw_only=True)
class StampedFrame:
    """A decoded pair of messages, and what TF knew at its stamp."""

    frame: Frame
    frame_id: str
    axes: Float32Array  # 3x3, from the optical frame to `frame_id`
    stamp: int
    arrival: float  # on the monotonic clock
    time_jumped_back: bool
    time_jumps: int  # so far
    camera_fault: str  # why the camera is blind or frozen; empty if it is sound
    known_ground: Ground | None  # from TF or the parameters
    why_no_tf_ground: str
    above_base_link: Ground | None  # in place of `known_ground`, but for the height
    pose: Float64Array | None  # 4x4, from the optical frame to the map's
    why_no_pose: str


class _Prepared(NamedTuple):
    stamped: StampedFrame
    prepared: PreparedFrame


class Labelled(NamedTuple):
    stamped: StampedFrame
    outputs: Outputs


class StreamProcessor:
    """The path of a frame: `inputs.add` each message, `decode` each pair, run `steps`, `record`.

    A frame that cannot be used gives None, with the reason in `diagnostics`. `names` holds the
    real topic of each input. `segmenter` and `settings` may be replaced between frames.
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
        self.steps = [
            Step(self._prepare),
            Step(self._track_ground, in_order=True),
            Step(self._segment),
        ]
        self.settings = settings
        self._diagnostics = diagnostics
        self._frame_builder = FrameBuilder(self.inputs, diagnostics)
        self._depth_unit_check = DepthUnitCheck(diagnostics)
        self._base_link_height = BaseLinkHeight(settings.base_height)
        self._ground_tracker = self._new_ground_tracker()
        self._watchdog = Watchdog()
        self._last_stamp = 0
        self._jump_detector = JumpDetector()
        self._tracked_frames = 0
        self._fused_last_frame = False

    def warm_up(self, say: Callable[[str], object]) -> None:
        warm_up(self.settings, self.segmenter, say)

    def decode(self, pair: MessagePair) -> StampedFrame | None:
        """Call this in the pairs' order."""
        start = time.perf_counter()
        stamp, frame_id = pair.stamp, self.inputs.frame_id(pair)
        try:
            frame, axes = self._frame_builder.build(pair)
        except SemsegError as error:
            self._refuse(error)
            return None
        if not frame_id:
            self._diagnostics.problem("frame id", "the images have no frame id: set optical_frame")
        order = self._jump_detector.judge(stamp)
        self._last_stamp = stamp or self._last_stamp
        camera = CameraTf(self.inputs.transforms, frame_id, axes, stamp)
        ground, why_no_tf_ground = known_ground(self.settings, camera)
        pose, why_no_pose = self._pose_in_map(camera)
        if order == Stamp.ODD:
            pose, why_no_pose = None, "the frame's stamp lies far behind the last one's"
        camera_fault = self._check_camera(frame, camera)
        if camera_fault:
            pose, why_no_pose = None, "the camera is blind or frozen"
        frame = self._without_body(frame, camera, ground)
        self._diagnostics.time({"decode": time.perf_counter() - start})
        return StampedFrame(
            frame=frame,
            frame_id=frame_id,
            axes=axes,
            stamp=stamp,
            arrival=pair.arrival,
            time_jumped_back=order == Stamp.AFTER_JUMP,
            time_jumps=self._jump_detector.jumps,
            camera_fault=camera_fault,
            known_ground=ground,
            why_no_tf_ground=why_no_tf_ground,
            above_base_link=None if ground else above_base_link(self.settings, camera),
            pose=pose,
            why_no_pose=why_no_pose,
        )

    def _prepare(self, stamped: StampedFrame) -> _Prepared:
        return _Prepared(stamped, self.segmenter.prepare(stamped.frame))

    def _track_ground(self, item: _Prepared) -> _Prepared | None:
        stamped, prepared = item
        if stamped.time_jumped_back:
            self._ground_tracker = self._new_ground_tracker()
        # Without stamps, frames count as a camera's, so that a bag gives one result at any speed.
        self._tracked_frames += 1
        stamp = stamped.stamp or self._tracked_frames * USUAL_PERIOD
        known = stamped.known_ground
        if stamped.above_base_link:
            known = self._base_link_height.ground(stamped.above_base_link, prepared)
            prepared = prepared if known else replace(prepared, ground=stamped.above_base_link)
        try:
            ground = self._ground_tracker.choose(known, prepared, stamp)
        except SemsegError as error:
            self._refuse(error)
            return None
        return _Prepared(stamped, replace(prepared, ground=ground))

    def _segment(self, item: _Prepared) -> Labelled | None:
        stamped, prepared = item
        try:
            result = self.segmenter.segment(prepared)
        except SemsegError as error:
            self._refuse(error)
            return None
        outputs = Outputs(
            settings=self.settings,
            result=result,
            stamp=stamped.stamp,
            frame_id=stamped.frame_id,
            axes=stamped.axes,
            camera_is_faulty=bool(stamped.camera_fault),
        )
        return Labelled(stamped, outputs)

    def record(self, labelled: Labelled) -> Outputs:
        """Enter a frame in the diagnostics. Call this in the pairs' order."""
        stamped, outputs = labelled
        ground = outputs.result.ground
        self._diagnostics.time(outputs.result.timings)
        self._diagnostics.facts["ground source"] = ground.source
        self._diagnostics.facts["ground"] = _ground_origin(stamped)
        self._diagnostics.facts["camera height (m)"] = f"{ground.height:.2f}"
        self._depth_unit_check.see(outputs.result.frame, ground)
        if stamped.time_jumped_back:
            self._diagnostics.count("time jumps")
            text = "time has jumped back, as in a looping bag: pairing and poses start afresh"
            self._diagnostics.problem("time", text)
        self._diagnostics.count("frames labelled")
        return outputs

    def map_update(self, labelled: Labelled) -> MapUpdate | None:
        """What the map takes of a frame, if anything. Call this in the pairs' order."""
        stamped, outputs = labelled
        update, why_not = None, stamped.why_no_pose
        if stamped.pose is not None:
            try:
                frame = MapFrame.of(outputs.result, stamped.pose)
                update = MapUpdate(frame, stamped.stamp, stamped.time_jumps)
            except SemsegError as error:
                why_not = str(error)
        # One miss is usual where a bag loops: TF starts again before the last frame is done.
        if update is None and not self._fused_last_frame:
            self._diagnostics.problem("map", f"nothing is fused into the map: {why_not}")
        self._fused_last_frame = update is not None
        return update

    def label_info(self, stamp: int = 0) -> bytes:
        """The serialised list of the model's classes."""
        return serialize(label_info(header(stamp or self._last_stamp, ""), self.segmenter.classes))

    def _refuse(self, error: SemsegError) -> None:
        self._diagnostics.count("frames refused")
        self._diagnostics.problem("frame", str(error), ERROR)

    def _new_ground_tracker(self) -> GroundTracker:
        return GroundTracker(self._diagnostics, lambda frame: is_upright(self.segmenter, frame))

    def _check_camera(self, frame: Frame, camera: CameraTf) -> str:
        pose, _ = camera.pose_in(camera.transforms.fixed_frame(camera.frame_id))
        fault = self._watchdog.check(frame, pose, camera.stamp)
        if fault:
            self._diagnostics.problem("camera", f"{fault}. The way ahead counts as blocked", ERROR)
        return fault

    def _without_body(self, frame: Frame, camera: CameraTf, ground: Ground | None) -> Frame:
        box = self.settings.robot_body
        if not box:
            return frame
        pose, reason = camera.pose_in(self.settings.base_frame)
        if pose is None and ground:  # The box is then measured from the floor under the camera.
            pose = np.eye(4)
            pose[:3, :3], pose[2, 3] = ground.rotation(), ground.height
        if pose is None:
            self._diagnostics.problem(
                "body",
                f"robot_body is not applied: {reason}; or set camera_height and camera_pitch",
            )
            return frame
        return without_box(frame, box, pose)

    def _pose_in_map(self, camera: CameraTf) -> tuple[Float64Array | None, str]:
        map_frame = self.settings.map_frame
        return camera.pose_in(map_frame) if map_frame else (None, "map_frame is empty")


def _ground_origin(stamped: StampedFrame) -> str:
    if stamped.above_base_link:
        return "taken from TF's base_link for its tilt, and from the floor for its height"
    if stamped.known_ground is None:
        return f"estimated from the images ({stamped.why_no_tf_ground})"
    if stamped.known_ground.source == "given":
        return f"taken from the parameters ({stamped.why_no_tf_ground})"
    return "taken from TF"
