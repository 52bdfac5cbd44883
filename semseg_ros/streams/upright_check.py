"""Whether a camera of unknown pose is upright.

To a camera on its side, a wall looks like a floor. But the room then makes less sense to the
model than it does with the image turned.
"""

import numpy as np

from semseg_ros.geometry.ground import HIGHEST_CAMERA
from semseg_ros.geometry.quarter_turns import turn_frame
from semseg_ros.segmenter import PreparedFrame, Segmenter

USUAL_MAX_HEIGHT = 1.6  # m
HEIGHT_PENALTY = 0.15  # for each metre above that
FLOOR_BONUS, ENOUGH_FLOOR = 0.2, 0.35  # for each share of the view, up to this share
ON_FLOOR = 0.05  # m
MARGIN = 0.05  # by which a turned image must win


def is_upright(segmenter: Segmenter, prepared: PreparedFrame) -> bool:
    """For a frame that shows a floor."""
    if prepared.frame.camera_height is None and prepared.ground.height > HIGHEST_CAMERA:
        return False
    turned = [segmenter.prepare(turn_frame(prepared.frame, turns)) for turns in (1, 2, 3)]
    rivals = [rival for rival in turned if not rival.ground.is_guess]
    if not rivals:
        return True
    best_rival = max(_plausibility(segmenter, rival) for rival in rivals)
    return best_rival < _plausibility(segmenter, prepared) + MARGIN


def _plausibility(segmenter: Segmenter, prepared: PreparedFrame) -> float:
    """The model's mean confidence, adjusted for what a robot's camera usually sees."""
    frame, ground = prepared.frame, prepared.ground
    confidence = segmenter.segment(prepared).confidence[frame.depth > 0].mean()
    points = prepared.voxels.points[prepared.voxels.occupied()]
    floor_share = np.mean(np.abs(points @ ground.up + ground.height) < ON_FLOOR)
    too_high = max(ground.height - USUAL_MAX_HEIGHT, 0) if frame.camera_height is None else 0
    bonus = FLOOR_BONUS * min(float(floor_share), ENOUGH_FLOOR)
    return float(confidence) + bonus - HEIGHT_PENALTY * too_high
