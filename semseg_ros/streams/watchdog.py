"""Noticing a camera that is blind or frozen, since its depth would look like free space."""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, UInt8Array
from semseg_ros.frame import Frame
from semseg_ros.geometry.registration import register_depth
from semseg_ros.messages.cdr import SECOND

MIN_READINGS = 0.1  # of the pixels; with fewer, the camera is blind
STRIDE = 4  # pixels between those that are compared
# Some drivers repeat depth to match the colour's rate, so a short repeat is no fault.
MIN_REPEAT, MIN_REPEATED_FRAMES = SECOND // 2, 15  # Either is enough, as stamps may freeze too.
COMPARE_WITHIN = 3 * SECOND  # Over longer, drifting odometry would pass for motion.
MIN_MOTION = 0.03  # m or rad
CHANGED_DEPTH, CHANGED_SHARE = 0.02, 0.1  # by this share of itself, in this share of the pixels
ROUGH_BEND, ROUGH_SHARE = 0.002, 0.4  # 1/m between three readings, at this share of them
ROUGH_ANGLE = 0.016  # rad between those readings: half the width of a stereo camera's waves
MIN_ROUGH_DEPTH = 1.0  # m; nearer, whole millimetres bend a plane as much
SAME_PHOTO = 0.9  # A correlation, so that a change of light alone does not count.
PHOTO_NOISE = 200  # grey levels squared; a photo with much less variance shows nothing


class _Snapshot(NamedTuple):
    depth: Float32Array
    rgb: UInt8Array
    pose: Float64Array | None
    stamp: int


class Watchdog:
    """A repeated depth image is a fault only if the view must have changed.

    A simulator's camera that stands still repeats its image exactly.
    """

    def __init__(self) -> None:
        self._first: _Snapshot | None = None  # of the frames that have the present depth
        self._repeats = 0
        self._is_frozen = False

    def check(self, frame: Frame, pose: Float64Array | None, stamp: int) -> str:
        """What is wrong with the camera, or "". `pose` is the optical frame's, in a fixed frame."""
        grid = np.s_[::STRIDE, ::STRIDE]
        now = _Snapshot(frame.depth[grid].copy(), frame.rgb[grid], pose, stamp)
        readings = np.count_nonzero(now.depth > 0) / now.depth.size
        if readings < MIN_READINGS:
            return (
                f"the camera is blind: only {readings:.0%} of its pixels have depth; uncover the "
                "lens, or move whatever is inside its minimum range"
            )
        first = self._first
        if first is None or not np.array_equal(now.depth, first.depth):
            self._first, self._repeats, self._is_frozen = now, 0, False
            return ""

        self._repeats += 1
        has_lasted = stamp - first.stamp >= MIN_REPEAT or self._repeats >= MIN_REPEATED_FRAMES
        if has_lasted and not self._is_frozen:
            self._is_frozen = _view_has_changed(frame, first, now)
        if not 0 <= stamp - first.stamp <= COMPARE_WITHIN:
            self._first = now
        if self._is_frozen:
            return (
                "the camera is frozen: its depth repeats while the view changes; restart its driver"
            )
        return ""


def _view_has_changed(frame: Frame, first: _Snapshot, now: _Snapshot) -> bool:
    if first.pose is not None and now.pose is not None:
        motion = np.linalg.inv(now.pose) @ first.pose
        if np.abs(motion - np.eye(4)).max() > MIN_MOTION:
            if _is_rough(now.depth[:, :: max(round(ROUGH_ANGLE * frame.camera.fx / STRIDE), 1)]):
                return True
            # Along a bare corridor or over a bare floor, the depth may rightly stay the same.
            camera, (height, width) = frame.camera.decimated(STRIDE), now.depth.shape
            expected = register_depth(first.depth, camera, camera, (width, height), motion)
            differs = np.abs(expected - now.depth) > CHANGED_DEPTH * now.depth
            return bool(np.mean(differs & (now.depth > 0) & (expected > 0)) > CHANGED_SHARE)
    return _correlation(first.rgb, now.rgb) < SAME_PHOTO


def _is_rough(depth: Float32Array) -> bool:
    """Whether the image holds a real sensor's noise, which no two readings share."""
    inverse_depth = np.reciprocal(np.where(depth > MIN_ROUGH_DEPTH, depth, np.float32(np.nan)))
    bends = np.abs(np.diff(inverse_depth, n=2))
    readings = max(float(np.isfinite(bends).sum()), MIN_READINGS * bends.size)
    return bool(np.count_nonzero(bends > ROUGH_BEND) > ROUGH_SHARE * readings)


def _correlation(first: UInt8Array, second: UInt8Array) -> float:
    """Of the green channels. It is near 1 for photos that show nothing but noise."""
    a, b = (photo[..., 1] - photo[..., 1].mean() for photo in (first, second))
    return float((np.mean(a * b) + PHOTO_NOISE) / (a.std() * b.std() + PHOTO_NOISE))
