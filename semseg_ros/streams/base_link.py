"""The ground of a robot with no base_footprint: base_link gives the tilt, and the floor the height.

REP 105 does not say how far base_link is above the floor. It is mostly on it, or at an axle.
"""

from semseg_ros.errors import FrameError
from semseg_ros.frame import Ground
from semseg_ros.geometry.floor_fit import fit_floor
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.segmenter import PreparedFrame
from semseg_ros.streams.camera_tf import CameraTf
from semseg_ros.streams.config.parameters import StreamSettings

BASE_LINK = "base_link"
USUAL_LIFT = 0.25  # m from the floor to base_link: the middle of the range that is searched


def above_base_link(settings: StreamSettings, camera: CameraTf) -> Ground | None:
    """The ground if base_link were on it. None unless `base_frame` is a base_footprint."""
    if not settings.base_frame.endswith("base_footprint"):
        return None
    link = settings.base_frame.removesuffix("base_footprint") + BASE_LINK
    pose, _ = camera.pose_in(link)
    if pose is None:
        return None
    try:
        return Ground(pose[2, :3], max(pose[2, 3], 0), "rough")
    except FrameError:  # No camera is that high.
        return None


class BaseLinkHeight:
    """Measured once, when the floor is first in view, unless `base_height` gives it."""

    def __init__(self, base_height: float) -> None:
        self._lift = base_height or None

    def ground(self, above_link: Ground, prepared: PreparedFrame) -> Ground | None:
        """None until the height is known."""
        if self._lift is None:
            floor = _floor(above_link, prepared)
            if floor is None:
                return None
            self._lift = floor.height - above_link.height
        return Ground(above_link.up, max(above_link.height + self._lift, 0), "tf")


def _floor(above_link: Ground, prepared: PreparedFrame) -> Ground | None:
    # A plane at base_link comes first, as a lower one may be the foot of a step.
    hint = prepared.frame.camera_height
    fit = fit_floor(prepared.voxels, Ground(above_link.up, hint or above_link.height))
    if fit:
        return fit.ground
    rough_height = hint or above_link.height + USUAL_LIFT
    estimate = estimate_ground(prepared.voxels, rough_height, rough_height, above_link.up)
    return None if estimate.is_guess else estimate
