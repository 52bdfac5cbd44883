"""Answering "where?": from a name to objects, and to a place for the robot beside one."""

from semseg_ros.scene.search.goals import Goal, NoGoalError, find_goal

__all__ = ["Goal", "NoGoalError", "find_goal"]
