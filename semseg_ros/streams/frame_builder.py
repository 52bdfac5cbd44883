"""From a pair to a registered pinhole frame."""

from contextlib import suppress

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, Float64Array, UInt8Array
from semseg_ros.errors import FrameError, StreamError
from semseg_ros.frame import Camera, Frame
from semseg_ros.geometry.organized_cloud import OrganizedCloud
from semseg_ros.geometry.rectification import Rectifier, rectifier_for
from semseg_ros.geometry.registration import register_depth
from semseg_ros.geometry.transforms import pose_matrix
from semseg_ros.messages.cdr import frame_of
from semseg_ros.messages.images import decode_color, decode_depth, is_float_depth
from semseg_ros.messages.point_clouds import decode_points
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.frame_axes import FrameAxes
from semseg_ros.streams.inputs import FILE_PARAMETERS, Inputs, MessagePair

_SAME_POSE = 1e-3  # m or rad that two cameras may be apart
_SAME_VIEW = 0.004  # rad that the edges of their views may be apart
_USUAL_UNIT = StreamSettings.model_fields["depth_unit"].default
_ALIGN_IN_DRIVER = (
    "or have the driver align them (realsense: align_depth.enable; openni2 and orbbec: "
    "depth_registration; Azure Kinect: the depth_to_rgb topic)"
)


class FrameBuilder:
    """Decodes, undistorts and, where needed, registers."""

    def __init__(self, inputs: Inputs, diagnostics: Diagnostics) -> None:
        self._inputs, self._diagnostics = inputs, diagnostics
        self._axes = FrameAxes(inputs, diagnostics)

    @property
    def _settings(self) -> StreamSettings:
        return self._inputs.settings

    def build(self, pair: MessagePair) -> tuple[Frame, Float32Array]:
        """The frame, and the 3x3 matrix from its optical axes to those of its frame id."""
        height, frame_id = self._settings.camera_height, self._inputs.frame_id(pair)
        if self._settings.input == "points":
            cloud = OrganizedCloud(*decode_points(pair.depth), camera_height=height)
            return cloud, self._axes.of(frame_id, cloud_is_x_forward=cloud.x_forward)
        axes = self._axes.of(frame_id)
        rgb = decode_color(pair.rgb)
        depth = decode_depth(pair.depth, self._settings.depth_unit)
        if self._settings.depth_unit != _USUAL_UNIT and is_float_depth(pair.depth):
            self._diagnostics.problem("unit", "depth_unit is ignored: float depth is in metres")
        rectifier = self._rectifier(topics.RGB_INFO, rgb, topics.RGB)
        depth = self._aligned_depth(pair, depth, rgb, rectifier, axes)
        return Frame(rectifier.undistort(rgb), depth, rectifier.camera, camera_height=height), axes

    def _rectifier(self, info: str, image: Array, *inputs: str) -> Rectifier:
        """For an image that is rectified if the topic of any of these inputs is named so."""
        mode, names = self._settings.rectified, self._inputs.names
        rectified = mode == "on" or (
            mode == "auto" and any(_is_rectified(names[n]) for n in inputs)
        )
        try:
            return rectifier_for(self._inputs.calibration(info), image, rectified=rectified)
        except FrameError as error:
            raise StreamError(
                f"{names[inputs[0]]}: {error}, on {names[info]} or in a file named by the "
                f"parameter {FILE_PARAMETERS[info]}"
            ) from error

    def _depth_rectifier(self, depth: Float32Array, *, has_own_camera: bool) -> Rectifier:
        if has_own_camera:
            return self._rectifier(topics.DEPTH_INFO, depth, topics.DEPTH)
        # Depth that is aligned to rectified colour is rectified too.
        aligned = self._rectifier(topics.RGB_INFO, depth, topics.DEPTH, topics.RGB)
        if topics.DEPTH_INFO in self._inputs.calibrations:
            # With registration off, depth's CameraInfo may still be that of the unaligned image.
            with suppress(StreamError):
                own = self._rectifier(topics.DEPTH_INFO, depth, topics.DEPTH)
                return own if _same_view(own.camera, depth, aligned.camera, depth) else aligned
        return aligned

    def _aligned_depth(
        self,
        pair: MessagePair,
        depth: Float32Array,
        rgb: UInt8Array,
        color_rectifier: Rectifier,
        axes: Float32Array,
    ) -> Float32Array:
        mode, same_size = self._settings.registration, depth.shape == rgb.shape[:2]
        has_own_camera = mode == "on" or (
            mode == "auto" and topics.DEPTH_INFO in self._inputs.calibrations
        )
        if not same_size and not has_own_camera:
            info = self._inputs.names[topics.DEPTH_INFO]
            fix = "set registration to auto" if mode == "off" else f"publish {info}"
            raise StreamError(
                f"colour is {rgb.shape[1]}x{rgb.shape[0]} but depth is {depth.shape[1]}x"
                f"{depth.shape[0]}: {fix} to register them here, {_ALIGN_IN_DRIVER}"
            )
        rectifier = self._depth_rectifier(depth, has_own_camera=has_own_camera)
        pose = None if mode == "off" else self._depth_pose(pair, axes)
        moved = pose is not None and np.abs(pose - np.eye(4)).max() > _SAME_POSE
        same_view = _same_view(rectifier.camera, depth, color_rectifier.camera, rgb)
        if mode != "on" and same_size and same_view and not moved:
            self._diagnostics.facts["registration"] = "by the driver"
            return rectifier.undistort(depth)
        is_one_camera = not has_own_camera or frame_of(pair.depth) == frame_of(pair.rgb) != ""
        if pose is None and not same_view and not is_one_camera:
            self._diagnostics.problem(
                "registration",
                "depth has intrinsics of its own, but nothing says where its camera is, so edges "
                f"will be off: publish TF between the two, set depth_to_color, {_ALIGN_IN_DRIVER}",
            )
        self._diagnostics.facts["registration"] = "here"
        pose = np.eye(4) if pose is None else pose
        size = (rgb.shape[1], rgb.shape[0])
        return register_depth(
            rectifier.undistort(depth), rectifier.camera, color_rectifier.camera, size, pose
        )

    def _depth_pose(self, pair: MessagePair, axes: Float32Array) -> Float64Array | None:
        """From the depth camera's frame to the colour camera's, if that is known."""
        if self._settings.depth_to_color:
            return pose_matrix(self._settings.depth_to_color)
        color_frame = frame_of(pair.rgb) or self._inputs.frame_id(pair)
        if frame_of(pair.depth) == color_frame:
            return None
        try:
            pose = self._inputs.transforms.lookup(color_frame, frame_of(pair.depth), 0)
        except StreamError:
            return None
        if np.trace(pose[:3, :3]) < 2:  # turned by over 60 degrees
            self._diagnostics.problem(
                "depth frame",
                f"TF turns the depth frame {frame_of(pair.depth)} far from the colour frame "
                f"{color_frame}, so one of them is not optical and TF cannot register them: set "
                "depth_to_color, or registration to off",
            )
            return None
        pose[:3, :3] = axes.T @ pose[:3, :3] @ axes
        pose[:3, 3] = axes.T @ pose[:3, 3]
        return pose


def _is_rectified(topic: str) -> bool:
    """Whether a topic is named as image_pipeline names rectified images."""
    return bool({"rect", "rectified"} & set(topic.replace("/", "_").split("_")))


def _same_view(first: Camera, image: Array, second: Camera, second_image: Array) -> bool:
    """Whether two cameras have the same field of view, whatever their resolutions."""

    def edges(camera: Camera, pixels: Array) -> Array:
        rows, columns = (np.array([-0.5, length - 0.5]) for length in pixels.shape[:2])
        return np.concatenate(camera.rays(rows, columns))

    return bool(np.abs(edges(first, image) - edges(second, second_image)).max() < _SAME_VIEW)
