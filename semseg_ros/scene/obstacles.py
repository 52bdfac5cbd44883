"""Which points a costmap should mark."""

from collections.abc import Collection, Sequence

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.frame import UNLABELLED, Ground


def find_obstacles(
    points: Array,
    labels: Array,
    ground: Ground,
    classes: Sequence[str],
    *,
    free_classes: Collection[str] = ("floor", "ceiling"),
    clearance: float = 0.08,
    robot_height: float = 2.0,
) -> Array:
    """A mask over `labels`, whose `points` (one more axis of 3; NaN in holes) are in metres.

    Between `clearance` and `robot_height` above the ground every point is an obstacle, so a wrong
    label hides nothing. Below and above that band the label decides. If the camera's height is
    a guess, so is the band, and every point is kept.
    """
    heights = points @ ground.up + ground.height
    measured = ~np.isnan(heights)
    if ground.source in ("assumed", "rough"):
        return measured
    free_names = {name.casefold() for name in free_classes}
    free = np.zeros(UNLABELLED + 1, bool)
    free[: len(classes)] = [name.casefold() in free_names for name in classes]
    # A model that knows no floor gives it some other class, so only heights can tell.
    free |= not (free_names - {"ceiling"}) & {name.casefold() for name in classes}
    free[UNLABELLED] = True
    return ((heights > clearance) & (heights <= robot_height)) | (measured & ~free[labels])
