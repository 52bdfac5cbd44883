"""Whether a camera's frame id has optical axes (z forward) or those of a link (x forward)."""

from contextlib import suppress

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.errors import StreamError
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL, SAME_AXES
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.inputs import Inputs

_AZURE_KINECT_FRAME = "rgb_camera_link"  # optical, whatever its name says
_SAME_CAMERA = 0.1  # m between two frames of one camera
_SAME_ROTATION = 0.2  # in any entry of the matrix
# How unusual each way to mount a camera is, against 1 for lying on its side.
_UPSIDE_DOWN, _SIDEWAYS, _STRAIGHT_DOWN, _STRAIGHT_UP = 0.5, 0.5, 0.5, 1.5
_AGAINST_ITS_NAME = 0.75
_FIX = "set frame_axes to link or optical, or optical_frame to the camera's optical frame"


class FrameAxes:
    """Settles each frame id once, so that no later tilt of the camera can change the answer."""

    def __init__(self, inputs: Inputs, diagnostics: Diagnostics) -> None:
        self._inputs, self._diagnostics = inputs, diagnostics
        self._frame_id = ""
        self._is_link: bool | None = None  # None until it is settled
        self._doubt = ""

    def of(self, frame_id: str, *, cloud_is_x_forward: bool | None = None) -> Float32Array:
        """3x3, from the optical frame to `frame_id`. Until TF is known, the name decides."""
        if frame_id != self._frame_id:
            self._frame_id, self._is_link = frame_id, None
        if self._is_link is None:
            self._is_link, self._doubt = self._settle(cloud_is_x_forward)
        is_link, doubt = self._is_link, self._doubt
        if is_link is None and cloud_is_x_forward is not None:
            is_link = cloud_is_x_forward  # The points then stay as they came.
        elif is_link is None and _is_named_like_a_link(frame_id):
            is_link = True
            doubt = f"the images' frame {frame_id} is taken for an x-forward link by its name alone"
        if doubt:
            self._diagnostics.problem("axes", f"{doubt}: {_FIX}")
        self._diagnostics.facts["frame axes"] = "link" if is_link else "optical"
        return LINK_FROM_OPTICAL if is_link else SAME_AXES

    def _settle(self, cloud_is_x_forward: bool | None) -> tuple[bool | None, str]:
        """Whether the frame is a link, if that can be told yet, and any doubt about it."""
        frame_id, parameter = self._frame_id, self._inputs.settings.frame_axes
        if parameter != "auto":
            return parameter == "link", ""
        if "optical" in frame_id.lower():
            return False, ""
        if (is_link := self._by_an_optical_frame()) is not None:
            return is_link, ""
        mounting = self._mounting()
        if mounting is None:
            return None, ""
        seems_link = _is_named_like_a_link(frame_id) or bool(cloud_is_x_forward)
        bias = _AGAINST_ITS_NAME if seems_link else -_AGAINST_ITS_NAME
        is_link = _oddness(mounting @ LINK_FROM_OPTICAL) < _oddness(mounting) + bias
        if is_link == seems_link:
            return is_link, ""
        kind = "an x-forward link" if is_link else "optical"
        return is_link, f"TF shows that the images' frame {frame_id} is {kind}, unlike its name"

    def _by_an_optical_frame(self) -> bool | None:
        """Most robots have a frame for the same camera whose name says that it is optical."""
        for optical_frame in sorted(self._inputs.optical_frames):
            with suppress(StreamError):
                pose = self._inputs.transforms.lookup(self._frame_id, optical_frame, 0)
                for axes in (SAME_AXES, LINK_FROM_OPTICAL):
                    is_near = np.linalg.norm(pose[:3, 3]) < _SAME_CAMERA
                    if is_near and np.abs(pose[:3, :3] - axes).max() < _SAME_ROTATION:
                        return axes is LINK_FROM_OPTICAL
        return None

    def _mounting(self) -> Float64Array | None:
        """The frame's rotation in a frame whose z is up."""
        settings = self._inputs.settings
        for base in filter(None, (settings.base_frame, "base_link", settings.map_frame)):
            with suppress(StreamError):
                return self._inputs.transforms.lookup(base, self._frame_id, 0)[:3, :3]
        return None


def _is_named_like_a_link(frame_id: str) -> bool:
    """Gazebo's own names are model/link/sensor."""
    return "link" in frame_id.lower() and not frame_id.endswith(_AZURE_KINECT_FRAME)


def _oddness(rotation: Float64Array) -> float:
    """How unusual it would be for a robot's camera to have its optical frame turned like this."""
    right, down, forward = rotation.T
    return float(
        abs(right[2])
        + _UPSIDE_DOWN * max(down[2], 0)
        + _SIDEWAYS * abs(forward[1])
        + _STRAIGHT_DOWN * min(forward[2], 0) ** 2
        + _STRAIGHT_UP * max(forward[2], 0)
    )
