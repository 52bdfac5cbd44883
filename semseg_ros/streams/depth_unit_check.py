"""Watching a stream's first frames for a depth unit that is several times off."""

from semseg_ros.frame import Frame, Ground
from semseg_ros.geometry.plausibility import depth_unit_doubt
from semseg_ros.streams.diagnostics import Diagnostics

ENOUGH_FRAMES = 20  # more sound than doubtful ones, after which the unit is trusted
_FIX = (
    "check depth_unit, which is 0.001 for millimetres, 0.0002 for TUM RGB-D's files and 0.0001 "
    "for a RealSense D405; float depth must be in metres"
)


class DepthUnitCheck:
    """A unit never changes, so a doubt counts only while most frames so far have raised it."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._lead = 0  # of the sound frames over the doubtful ones

    def see(self, frame: Frame, ground: Ground) -> None:
        if self._lead >= ENOUGH_FRAMES or not frame.median_depth:
            return
        doubt = depth_unit_doubt(frame, ground)
        self._lead = max(self._lead + (-1 if doubt else 1), -ENOUGH_FRAMES)
        if doubt and self._lead < 0:
            self._diagnostics.problem("depth unit", f"{doubt}; {_FIX}")
