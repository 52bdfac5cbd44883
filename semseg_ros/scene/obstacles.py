"""Which points a costmap should mark."""

from collections.abc import Collection, Sequence

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, UInt8Array
from semseg_ros.common.class_names import label_mask
from semseg_ros.frame import UNLABELLED, Ground


def find_obstacles(
    points: Float32Array,
    labels: UInt8Array,
    ground: Ground,
    classes: Sequence[str],
    *,
    free_classes: Collection[str],
    clearance: float,
    robot_height: float,
) -> BoolArray:
    """A mask over `labels`, whose `points` (one more axis of 3; NaN in holes) are in metres.

    Between `clearance` and `robot_height` above the ground every point is an obstacle, so a wrong
    label hides nothing. Below and above that band the label decides. If the camera's height is
    a guess, so is the band, and every point is kept.
    """
    heights = points @ ground.up + ground.height
    measured = ~np.isnan(heights)
    if ground.source in ("assumed", "rough"):
        return measured
    in_band = (heights > clearance) & (heights <= robot_height)
    floor_classes = [name for name in free_classes if name.casefold() != "ceiling"]
    knows_floor = label_mask(classes, floor_classes).any()
    if not knows_floor:  # The floor then has some other class, so only heights can tell.
        return in_band
    is_free = label_mask(classes, free_classes)
    is_free[UNLABELLED] = True
    return in_band | (measured & ~is_free[labels])
