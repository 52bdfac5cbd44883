"""From a pair to a registered pinhole frame."""

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, Float64Array, UInt8Array
from semseg_ros.errors import FrameError, StreamError
from semseg_ros.frame import Camera, Frame
from semseg_ros.geometry.organized_cloud import OrganizedCloud
from semseg_ros.geometry.rectification import Rectifier, rectifier_for
from semseg_ros.geometry.registration import register_depth
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL, SAME_AXES, pose_matrix
from semseg_ros.messages.cdr import frame_of
from semseg_ros.messages.images import decode_color, decode_depth
from semseg_ros.messages.point_clouds import decode_points
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.inputs import FILE_PARAMETERS, Inputs, MessagePair

_SAME_POSE = 1e-3  # m or rad that two cameras may be apart
_SAME_VIEW = 0.004  # rad that the edges of their views may be apart
_ALIGN_IN_DRIVER = (
    "or have the driver align them (realsense: align_depth.enable; openni2 and orbbec: "
    "depth_registration; Azure Kinect: the depth_to_rgb topic)"
)


class FrameBuilder:
    """Decodes, undistorts and, where needed, registers."""

    def __init__(self, settings: StreamSettings, inputs: Inputs, diagnostics: Diagnostics) -> None:
        self._settings, self._inputs, self._diagnostics = settings, inputs, diagnostics

    def build(self, pair: MessagePair) -> tuple[Frame, Float32Array]:
        """The frame, and the 3x3 matrix from its optical axes to those of its frame id."""
        height = self._settings.camera_height
        if self._settings.input == "points":
            cloud = OrganizedCloud(*decode_points(pair.depth), camera_height=height)
            return cloud, LINK_FROM_OPTICAL if cloud.x_forward else self._axes(pair)
        axes = self._axes(pair)
        rgb = decode_color(pair.rgb)
        depth = decode_depth(pair.depth, self._settings.depth_unit)
        rectifier = self._rectifier(topics.RGB_INFO, topics.RGB, rgb)
        depth = self._aligned_depth(pair, depth, rgb, rectifier, axes)
        return Frame(rectifier.undistort(rgb), depth, rectifier.camera, camera_height=height), axes

    def _axes(self, pair: MessagePair) -> Float32Array:
        if self._settings.frame_axes != "auto":
            return LINK_FROM_OPTICAL if self._settings.frame_axes == "link" else SAME_AXES
        frame_id = self._inputs.frame_id(pair)
        fix = "set frame_axes to link or optical, or optical_frame to the camera's optical frame"
        for base in filter(None, (self._settings.base_frame, "base_link")):
            try:
                _, y, z = self._inputs.transforms.lookup(base, frame_id, 0)[2, :3]
            except StreamError:
                continue
            # Up is along -y or -z in an optical frame, unless the camera is on its side.
            if z < 0.3 or abs(y) > 0.25:
                return SAME_AXES
            self._diagnostics.problem(
                "axes",
                f"TF shows that the images' frame {frame_id} is an x-forward link, so the points "
                f"are turned to fit it: {fix}",
            )
            return LINK_FROM_OPTICAL
        if frame_id.endswith("link") and "optical" not in frame_id:
            self._diagnostics.problem(
                "axes",
                f"the images' frame {frame_id} is named like an x-forward link, and without TF "
                f"it is taken to be optical: {fix}",
            )
        return SAME_AXES

    def _rectifier(self, info: str, topic: str, image: Array) -> Rectifier:
        mode = self._settings.rectified
        rectified = mode == "on" or (mode == "auto" and is_rectified(self._inputs.names[topic]))
        try:
            return rectifier_for(self._inputs.calibration(info), image, rectified=rectified)
        except FrameError as error:
            raise StreamError(
                f"{self._inputs.names[topic]}: {error}, on {self._inputs.names[info]} or in a "
                f"file named by the parameter {FILE_PARAMETERS[info]}"
            ) from error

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
        rectifier = (
            self._rectifier(topics.DEPTH_INFO, topics.DEPTH, depth)
            if has_own_camera
            else color_rectifier
        )
        pose = None if mode == "off" else self._depth_pose(pair, axes)
        moved = pose is not None and np.abs(pose - np.eye(4)).max() > _SAME_POSE
        same_view = _same_view(rectifier.camera, depth, color_rectifier.camera, rgb)
        if mode != "on" and same_size and same_view and not moved:
            self._diagnostics.facts["registration"] = "by the driver"
            return color_rectifier.undistort(depth)
        if pose is None and not same_view:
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


def is_rectified(topic: str) -> bool:
    """Whether a topic is named as image_pipeline names rectified images."""
    return "rect" in topic.replace("/", "_").split("_")


def _same_view(first: Camera, image: Array, second: Camera, second_image: Array) -> bool:
    """Whether two cameras have the same field of view, whatever their resolutions."""

    def edges(camera: Camera, pixels: Array) -> Array:
        rows, columns = (np.array([-0.5, length - 0.5]) for length in pixels.shape[:2])
        return np.concatenate(camera.rays(rows, columns))

    return bool(np.abs(edges(first, image) - edges(second, second_image)).max() < _SAME_VIEW)
