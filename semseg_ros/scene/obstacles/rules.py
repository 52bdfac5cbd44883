"""What a user can set about obstacles."""

from collections.abc import Collection
from dataclasses import dataclass

from semseg_ros.common.robot_size import ROBOT_HEIGHT


@dataclass(frozen=True)
class ObstacleRules:
    """In metres. The node has a parameter of the same name for each."""

    min_obstacle_height: float = 0.02
    min_drop_depth: float = 0.1
    obstacle_clearance: float = 0.08  # From here on, noise excuses only what may be floor.
    robot_height: float = ROBOT_HEIGHT  # Above this, only labels decide.
    max_range: float = 8.0
    free_classes: Collection[str] = ("floor", "floor mat", "rug", "carpet", "ceiling")
