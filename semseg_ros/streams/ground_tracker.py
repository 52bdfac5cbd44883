"""The ground pose over time: anchored at the robot, and corrected by the floor in view.

The anchor is TF, or else the parameters, or else the first floor that was seen. The camera's
height never jumps from it to another plane, so no table, bed or platform can become the floor.
"""

import math
from collections.abc import Callable

import numpy as np

from semseg_ros.errors import FrameError
from semseg_ros.frame import Ground
from semseg_ros.geometry.floor_fit import MAX_HEIGHT_ERROR, MAX_TILT_ERROR, FloorFit, fit_floor
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.quarter_turns import turns_to_upright
from semseg_ros.geometry.transforms import pitch_and_roll, up_from_pitch
from semseg_ros.messages.cdr import SECOND
from semseg_ros.segmenter import PreparedFrame
from semseg_ros.streams.camera_tf import CameraTf
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics

MEMORY = 0.1  # The weight of a new frame in what is remembered.
JITTER_HEIGHT, JITTER_ANGLE = 0.01, math.radians(0.3)  # Smaller changes are smoothed,
SMOOTHING = 0.3  # with this weight for the new frame.
SAME_HEIGHT, SAME_ANGLE = 0.0005, math.radians(0.02)  # So a repeated frame gives the same result.
MAX_TILT_FROM_WALLS = math.radians(7)  # On a ramp, the floor is not square to the walls.
MAX_HINT_ERROR = 0.15  # m between `camera_height` and a plane that can be the floor
# With no height given, a small plane may prove to be a table, once a far lower one is seen.
LARGER_THAN_A_TABLE = 1.5  # m2
LOWEST_TABLE = 0.3  # m
NEW_FLOOR_DELAY = SECOND // 5
DISAGREEING_FRAMES = 5


def known_ground(settings: StreamSettings, camera: CameraTf) -> tuple[Ground | None, str]:
    """The pose from TF or the parameters, if any, and why TF gave none."""
    pose, reason = None, "base_frame is empty"
    if settings.base_frame:
        pose, reason = camera.pose_in(settings.base_frame)
    if pose is not None:
        try:
            return Ground(pose[2, :3], pose[2, 3] + settings.base_height, "tf"), ""
        except FrameError as error:  # It is under the floor, or absurdly high.
            reason = str(error)
    if settings.camera_pitch is None or settings.camera_height is None:
        return None, reason
    up = up_from_pitch(settings.camera_pitch, settings.camera_roll)
    return Ground(up, settings.camera_height), reason


class GroundTracker:
    """`is_upright` is asked before a floor that nothing else vouches for is first believed."""

    def __init__(
        self, diagnostics: Diagnostics, is_upright: Callable[[PreparedFrame], bool]
    ) -> None:
        self._diagnostics = diagnostics
        self._is_upright = is_upright
        # With TF or the parameters: what the floor has added to their up and their height.
        self._up_correction = np.zeros(3)
        self._height_correction = 0.0
        self._corrected_frames = 0
        self._disagreements = 0
        # Without them:
        self._last: Ground | None = None
        self._anchor_height = 0.0
        self._is_settled = False  # The anchor is surely no table.
        self._rival_since: int | None = None

    def choose(self, known: Ground | None, prepared: PreparedFrame, stamp: int) -> Ground:
        """`prepared.ground` is what that frame alone suggests."""
        if known is None:
            return self._follow(prepared, stamp)
        ground = self._correct(known, prepared)
        self._last, self._anchor_height, self._is_settled = ground, ground.height, True
        return ground

    def _correct(self, known: Ground, prepared: PreparedFrame) -> Ground:
        height = max(known.height + self._height_correction, 0)
        expected = Ground(known.up + self._up_correction, height, known.source)
        fit = fit_floor(prepared.voxels, expected)
        if self._corrected_frames and not (fit and _is_close(fit.ground, known)):
            fit = fit_floor(prepared.voxels, known)
        if fit is None:
            estimate = prepared.ground
            if turns_to_upright(known.up):  # On its own, the frame takes a wall for the floor.
                estimate = estimate_ground(prepared.voxels, None, known.height, known.up)
            self._report_disagreement(known, estimate)
            return expected

        self._disagreements = 0
        self._corrected_frames += 1
        weight = max(1 / self._corrected_frames, MEMORY)
        self._up_correction += weight * (fit.ground.up - expected.up)
        self._height_correction += weight * (fit.ground.height - expected.height)
        self._report_correction(known)
        return fit.ground

    def _follow(self, prepared: PreparedFrame, stamp: int) -> Ground:
        if self._last is None or self._is_replaced(prepared, stamp):
            return self._acquire(prepared)
        estimate, anchor = prepared.ground, self._anchor_height
        fit = fit_floor(prepared.voxels, Ground(self._last.up, anchor, "floor"))
        if fit is None:  # The camera may have tilted.
            prior = Ground(estimate.up, anchor, "floor")
            fit = fit_floor(prepared.voxels, prior, MAX_TILT_FROM_WALLS)
        if fit is None:
            # A camera on a robot keeps its tilt, and walls tell that less well than the floor did.
            has_tilted = _angle(estimate, self._last) > MAX_TILT_FROM_WALLS
            held = Ground(estimate.up if has_tilted else self._last.up, anchor, "held")
            self._report_disagreement(held, estimate)
            return held
        self._disagreements = 0
        self._anchor_height += MEMORY * (fit.ground.height - anchor)
        self._settle(fit)
        self._last = _smoothed(self._last, fit.ground)
        return self._last

    def _acquire(self, prepared: PreparedFrame) -> Ground:
        """Anchor the ground at this frame's floor. If it shows none, the ground is a guess."""
        estimate, hint = prepared.ground, prepared.frame.camera_height
        if estimate.is_guess:
            return self._guess(prepared, "no floor is in view")
        if hint is not None and abs(estimate.height - hint) > MAX_HINT_ERROR:
            return self._guess(
                prepared, f"the plane in view is {estimate.height:.2f} m down, not {hint:.2f} m"
            )
        if not self._is_upright(prepared):
            return self._guess(prepared, "the camera seems to be on its side or upside down")
        fit = fit_floor(prepared.voxels, estimate)
        self._last = fit.ground if fit else estimate
        self._anchor_height, self._is_settled, self._rival_since = self._last.height, False, None
        if fit:
            self._settle(fit)
        return self._last

    def _guess(self, prepared: PreparedFrame, reason: str) -> Ground:
        self._diagnostics.problem(
            "ground",
            f"the ground is unknown, so every point counts as an obstacle: {reason}; publish TF to "
            "base_frame, or set camera_height, camera_pitch and camera_roll",
        )
        estimate, hint = prepared.ground, prepared.frame.camera_height
        if hint is None:
            return Ground(estimate.up, estimate.height, "assumed")
        return Ground(estimate.up, hint, "rough")

    def _settle(self, fit: FloorFit) -> None:
        self._is_settled |= fit.area > LARGER_THAN_A_TABLE

    def _is_replaced(self, prepared: PreparedFrame, stamp: int) -> bool:
        """Whether a better floor than the anchor has been in view for a while."""
        estimate, hint = prepared.ground, prepared.frame.camera_height
        if estimate.is_guess:
            is_better = False
        elif hint is None:
            is_far_lower = estimate.height > self._anchor_height + LOWEST_TABLE
            is_better = is_far_lower and not self._is_settled
        else:
            gain = abs(self._anchor_height - hint) - abs(estimate.height - hint)
            is_better = gain > MAX_HEIGHT_ERROR and abs(estimate.height - hint) < MAX_HEIGHT_ERROR
        if not is_better:
            self._rival_since = None
        elif self._rival_since is None:
            self._rival_since = stamp
        return self._rival_since is not None and stamp - self._rival_since >= NEW_FLOOR_DELAY

    def _report_correction(self, known: Ground) -> None:
        corrected = Ground(known.up + self._up_correction, 0)
        pitch, roll = np.subtract(pitch_and_roll(corrected.up), pitch_and_roll(known.up))
        self._diagnostics.facts["ground correction"] = (
            f"pitch {pitch:+.3f} rad, roll {math.remainder(roll, math.tau):+.3f} rad, "
            f"height {self._height_correction:+.3f} m"
        )

    def _report_disagreement(self, used: Ground, estimate: Ground) -> None:
        if estimate.is_guess:
            return
        may_be_a_ramp = MAX_TILT_ERROR < _angle(used, estimate) < MAX_TILT_FROM_WALLS
        agrees = may_be_a_ramp or _is_close(used, estimate)
        self._disagreements = 0 if agrees else self._disagreements + 1
        if self._disagreements < DISAGREEING_FRAMES:
            return
        origin, fix = {
            "tf": ("TF", "check the camera's transform, base_frame and base_height"),
            "given": ("the parameters", "check camera_height, camera_pitch and camera_roll"),
            "held": ("earlier frames", "publish TF to base_frame, or set camera_height"),
        }[used.source]
        self._diagnostics.problem(
            "floor",
            f"{origin} and the visible floor disagree: the camera is {used.height:.2f} m up, but "
            f"{estimate.height:.2f} m above the lowest plane in view, which tilts by "
            f"{math.degrees(_angle(used, estimate)):.0f} degrees; if that is the floor, {fix}",
        )


def _angle(first: Ground, second: Ground) -> float:
    chord = float(np.linalg.norm(first.up - second.up))
    return 2 * math.asin(min(chord / 2, 1))


def _is_close(first: Ground, second: Ground) -> bool:
    same_height = abs(first.height - second.height) <= MAX_HEIGHT_ERROR
    return same_height and _angle(first, second) <= MAX_TILT_ERROR


def _smoothed(last: Ground, seen: Ground) -> Ground:
    """Jitter is damped, while a real move is followed at once."""
    rise, angle = abs(last.height - seen.height), _angle(last, seen)
    if rise >= JITTER_HEIGHT or angle >= JITTER_ANGLE:
        return seen
    if rise < SAME_HEIGHT and angle < SAME_ANGLE:
        return last
    up = last.up + SMOOTHING * (seen.up - last.up)
    return Ground(up, last.height + SMOOTHING * (seen.height - last.height), "floor")
