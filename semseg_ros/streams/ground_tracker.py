"""The ground pose over time: from TF, else from parameters, else estimated and held steady."""

import math

import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.errors import SemsegError
from semseg_ros.frame import Ground
from semseg_ros.geometry.transforms import up_from_pitch
from semseg_ros.messages.cdr import SECOND
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.tf_buffer import TransformBuffer

JITTER = (0.03, math.radians(1.5))  # Changes of height and tilt under these are smoothed.
SMOOTHING = 0.3
MAX_STEP = 0.25  # Metres. A larger change of height is taken for a wrong plane until it lasts:
LOWER_FLOOR_DELAY = SECOND // 5
HIGHER_FLOOR_DELAY = 30 * SECOND  # That is what a table looks like while it hides the floor.
DISAGREEMENT = (0.1, math.radians(5))
DISAGREEING_FRAMES = 5


def known_ground(
    settings: StreamSettings,
    transforms: TransformBuffer,
    frame_id: str,
    axes: Float32Array,
    stamp: int,
) -> tuple[Ground | None, str]:
    """The pose from TF or the parameters, if any, and why TF gave none.

    `axes` (3x3) takes the optical frame to `frame_id`.
    """
    reason = "base_frame is empty"
    if settings.base_frame:
        try:
            pose = transforms.lookup(settings.base_frame, frame_id, stamp)
            return Ground(pose[2, :3] @ axes, pose[2, 3] + settings.base_height, "tf"), ""
        except SemsegError as error:
            reason = str(error)
    if settings.camera_pitch is None or settings.camera_height is None:
        return None, reason
    up = up_from_pitch(settings.camera_pitch, settings.camera_roll)
    return Ground(up, settings.camera_height), reason


class GroundTracker:
    """Chooses each frame's ground from what is known and what was seen."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._held: Ground | None = None
        self._doubted_since: tuple[int, bool] | None = None
        self._disagreements = 0

    def choose(self, known: Ground | None, estimate: Ground, stamp: int) -> Ground:
        if known is not None:
            self._compare(known, estimate)
            self._held = known
            return known
        if self._held is None:
            self._held = estimate if estimate.source == "floor" else None
            return estimate
        if estimate.source != "floor" or self._is_doubted(
            estimate.height - self._held.height, stamp
        ):
            return Ground(estimate.up, self._held.height, "held")
        self._held = _smoothed(self._held, estimate)
        return self._held

    def _is_doubted(self, step: float, stamp: int) -> bool:
        if abs(step) > MAX_STEP:
            lower = step > 0
            if self._doubted_since is None or self._doubted_since[1] != lower:
                self._doubted_since = (stamp, lower)
            if stamp - self._doubted_since[0] < (
                LOWER_FLOOR_DELAY if lower else HIGHER_FLOOR_DELAY
            ):
                return True
        self._doubted_since = None
        return False

    def _compare(self, known: Ground, estimate: Ground) -> None:
        if estimate.source != "floor":
            return
        height, angle = _difference(known, estimate)
        agree = height < DISAGREEMENT[0] and angle < DISAGREEMENT[1]
        self._disagreements = 0 if agree else self._disagreements + 1
        if self._disagreements >= DISAGREEING_FRAMES:
            origin, fix = "TF", "the camera's transform, base_frame and base_height"
            if known.source != "tf":
                origin, fix = "the parameters", "camera_height, camera_pitch and camera_roll"
            self._diagnostics.problem(
                "floor",
                f"{origin} and the visible floor disagree: the camera is {known.height:.2f} m up, "
                f"but {estimate.height:.2f} m above the lowest plane in view, which tilts by "
                f"{math.degrees(angle):.0f} degrees; if that is the floor, check {fix}",
            )


def _difference(one: Ground, other: Ground) -> tuple[float, float]:
    chord = float(np.linalg.norm(one.up - other.up))
    return abs(one.height - other.height), 2 * math.asin(min(chord / 2, 1))


def _smoothed(held: Ground, seen: Ground) -> Ground:
    """Jitter is damped, while a real move is followed at once."""
    height, angle = _difference(held, seen)
    if height >= JITTER[0] or angle >= JITTER[1] or height == angle == 0:
        return seen
    up = held.up + SMOOTHING * (seen.up - held.up)
    return Ground(up, held.height + SMOOTHING * (seen.height - held.height), "floor")
