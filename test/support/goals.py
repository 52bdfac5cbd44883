"""Tours of rendered rooms, and judging goals against the true furniture."""

import math

import numpy as np

from semseg_ros.render.room import camera_pose
from semseg_ros.scene.map import SemanticMap


def tour(height=1.0):
    """Poses that look round from three places which `random_room` leaves free."""
    places = ((-2.0, -1.2), (-2.0, 1.2), (1.7, 0.0))
    turns = np.arange(9) * 2 * math.pi / 9
    return [camera_pose(x, y, height, yaw, 0.35) for x, y in places for yaw in turns]


def mapped(room, poses, label=lambda view: view.truth(), size=(128, 96), semantic_map=None):
    for pose in poses:
        result = label(room.render(pose, size))
        if semantic_map is None:
            semantic_map = SemanticMap(result.classes, result.colors)
        semantic_map.fuse(result, pose)
    return semantic_map


def distance_to(piece, point):
    """From (x, y) to the footprint of a piece's true box."""
    along_axes = abs((np.asarray(point)[:2] - piece.center[:2]) @ piece.pose()[:2, :2])
    return float(np.linalg.norm(np.maximum(along_axes - piece.size[:2] / 2, 0)))


def fault_of(goal, room, name, robot, radius=0.3):
    """What is wrong with a goal; empty if nothing is."""
    place = goal.position
    if abs(place[2]) > 0.05 or (abs(place[:2]) > np.array(room.size[:2]) / 2 - radius).any():
        return "off the floor"
    if min(distance_to(piece, place) for piece in room.furniture) < radius:
        return "no room"
    named = [piece for piece in room.furniture if piece.name == name]
    least = min(distance_to(piece, robot) for piece in named)
    nearest = [piece for piece in named if distance_to(piece, robot) < least + 0.15]
    close = [piece for piece in nearest if distance_to(piece, place) <= 1]
    if not close:
        return "too far"
    bearings = [math.atan2(*(piece.center - place)[1::-1]) for piece in close]
    is_facing = any(math.cos(bearing - goal.yaw) > math.cos(math.pi / 6) for bearing in bearings)
    return "" if is_facing else "facing away"
