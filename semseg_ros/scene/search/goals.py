"""A place on seen, free floor from which a robot faces the nearest object of a class."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from semseg_ros.common.array_types import BoolArray, Float64Array, FloatArray
from semseg_ros.common.robot_size import ROBOT_HEIGHT, ROBOT_RADIUS
from semseg_ros.errors import SemsegError, SettingsError
from semseg_ros.geometry import transforms
from semseg_ros.scene.objects.scene_object import SceneObject
from semseg_ros.scene.search.floor_grid import CELL, FLOOR_TOLERANCE, FloorGrid, clearance
from semseg_ros.scene.search.names import matching_classes

_MAX_RADIUS = 2.0  # m
_MAX_NAME = 100  # Characters.
_MAX_TRIED = 20  # Objects.
_MAX_GAP = 1.5  # m between the robot's edge and the object's box.
_CLOSE = 0.95  # m from the robot's centre to the box. Any place this near beats all others.
_MIN_MARGIN = 0.05  # m around the robot.
_GOOD_MARGIN = 0.15  # m. A planner finds its way into this much room easily.
_MIN_RELATIVE_WEIGHT = 0.2  # Of the class's most convincing object. Less is likely a wrong label.
_DOUBTFUL_SCORE = 0.6
_FULL_SIZE = 0.8  # m. Beyond this, size makes an object no more convincing.
_OWN_WALL = 0.1  # m around a box in which something tall is the object itself, or carries it.
_SIGHT_STEPS = 64
# The cost of a place, in metres from the object's centre.
_TRAVEL_COST = 0.1  # For each metre from the robot.
_TIGHTNESS_COST = 3.0  # For each metre that the margin is short of a good one.
_FAR_COST, _CUT_OFF_COST = 2.0, 1.0


class NoGoalError(SemsegError):
    """No object has the name, or there is no place for the robot near one."""


@dataclass(frozen=True, eq=False)
class Goal:
    """A point of the floor. The columns of `rotation` are forward, left and up."""

    target: SceneObject
    position: Float64Array
    rotation: Float64Array
    passed_over: int = 0  # Nearer objects that have no free floor beside them.

    @property
    def quaternion(self) -> Float64Array:
        """`rotation` as x, y, z, w."""
        return np.array(transforms.quaternion(self.rotation))

    @property
    def yaw(self) -> float:
        """The heading about z, in radians."""
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def __str__(self) -> str:
        target = self.target
        text = (
            f"{target.name} {target.id} is at {_numbers(target.center)}; "
            f"the goal is {_numbers(self.position)}, yaw {self.yaw:.2f}"
        )
        if self.passed_over:
            text += f" ({self.passed_over} nearer had no free floor in sight)"
        return text


def find_goal(
    name: str,
    objects: Sequence[SceneObject],
    points: FloatArray,
    position: ArrayLike = (0, 0, 0),
    *,
    classes: Sequence[str] = (),
    floors: float | Mapping[int, float] = 0.0,
    upright: FloatArray = transforms.SAME_AXES,
    robot_radius: float = ROBOT_RADIUS,
    robot_height: float = ROBOT_HEIGHT,
) -> Goal:
    """Where a robot that is at `position` should go. Raises NoGoalError with the reason.

    `points` (Nx3) are all measured surfaces, in the objects' frame, and `upright` turns that frame
    so that z is up. `floors` is the rough z of the floor then: one for all objects, or one by id.
    `classes` are the model's.
    """
    if not 0 < robot_radius <= _MAX_RADIUS:
        raise SettingsError(f"the robot's radius is {robot_radius} m: give up to {_MAX_RADIUS:g} m")
    robot = upright @ _checked_position(position)
    to_level = np.eye(4)
    to_level[:3, :3] = upright
    level = {found.id: found.transformed(to_level) for found in objects}
    named = _named(name, objects, classes)
    matches = _convincing([found for found in named if not _is_misread(found, objects)] or named)
    matches.sort(key=lambda found: float(_distance_to_box(robot[:2], level[found.id])))
    points = points @ upright.T

    for passed_over, target in enumerate(matches[:_MAX_TRIED]):
        box = level[target.id]
        floor = floors[target.id] if isinstance(floors, Mapping) else floors
        reach = math.hypot(*box.size[:2]) / 2 + _MAX_GAP + 2 * robot_radius + _GOOD_MARGIN
        grid = FloorGrid.around(box.center[:2], reach, points, floor, robot_height)
        blocked = grid.blocked | _footprints(grid, list(level.values()), robot_height)
        place = _best_place(grid, blocked, box, robot[:2], robot_radius)
        if place is not None:
            x, y = (box.center[:2] - place) / math.dist(box.center[:2], place)
            rotation = np.array([[x, -y, 0], [y, x, 0], [0, 0, 1]])
            place = upright.T @ np.append(place, grid.floor)
            return Goal(target, place, upright.T @ rotation, passed_over)
    nearest = matches[0]
    raise NoGoalError(
        f"{nearest.name} {nearest.id} is at {_numbers(nearest.center)}, but no free floor has been "
        f"seen near it for a robot of radius {robot_radius:g} m: look at the floor around it"
    )


def _checked_position(position: ArrayLike) -> Float64Array:
    values = np.asarray(position, np.float64)
    if values.shape not in ((2,), (3,)) or not np.isfinite(values).all():
        raise SettingsError(f"the robot's position is {position!r}: give x y, or x y z, in metres")
    return np.append(values, 0)[:3]


def _named(name: str, objects: Sequence[SceneObject], classes: Sequence[str]) -> list[SceneObject]:
    present = sorted({found.name for found in objects})
    name = name[:_MAX_NAME]
    wanted = matching_classes(name, classes or present)
    if matches := [found for found in objects if found.name in wanted]:
        return matches
    known = f"known objects: {', '.join(present) or 'none yet'}"
    if wanted or not classes:
        raise NoGoalError(f"no {name.strip()!r} has been seen; {known}")
    raise NoGoalError(f"{name.strip()!r} is no class of the model; {known}")


def _is_misread(found: SceneObject, objects: Sequence[SceneObject]) -> bool:
    """Whether a doubtful object fills much of a surer one, as a sofa's base called furniture."""
    return found.score < _DOUBTFUL_SCORE and any(
        other.score > found.score
        and other.name != found.name
        and found.size[0] > other.size[0] / 2
        and other.contains(found.center)
        for other in objects
    )


def _convincing(objects: list[SceneObject]) -> list[SceneObject]:
    """Without the scraps that are far smaller and less certain than others of their class."""
    weights = [
        found.score**2 * np.minimum(found.size[:2], _FULL_SIZE).sum() ** 2 for found in objects
    ]
    least = _MIN_RELATIVE_WEIGHT * max(weights)
    return [found for found, weight in zip(objects, weights, strict=True) if weight >= least]


def _distance_to_box(places: FloatArray, box: SceneObject) -> Float64Array:
    """From each (x, y) to the box's footprint."""
    along_axes = np.abs((places - box.center[:2]) @ box.rotation[:2, :2])
    return np.asarray(np.linalg.norm(np.maximum(along_axes - box.size[:2] / 2, 0), axis=-1))


def _footprints(grid: FloorGrid, boxes: list[SceneObject], robot_height: float) -> BoolArray:
    """The cells under boxes, which also cover the parts of objects that were not seen."""
    covered = np.zeros_like(grid.seen)
    middle, reach = grid.centers.mean(axis=(0, 1)), len(covered) * CELL
    for box in boxes:
        bottom, top = box.center[2] - grid.floor + np.array([-0.5, 0.5]) * box.size[2]
        is_in_the_way = bottom < robot_height and top > -FLOOR_TOLERANCE
        if is_in_the_way and math.dist(box.center[:2], middle) < reach + box.size[0]:
            covered |= _distance_to_box(grid.centers, box) == 0
    return covered


def _best_place(
    grid: FloorGrid, blocked: BoolArray, box: SceneObject, robot: FloatArray, radius: float
) -> Float64Array | None:
    margins = clearance(blocked) - radius
    distances = _distance_to_box(grid.centers, box)
    fits = (margins >= _MIN_MARGIN) & (clearance(~grid.seen) >= radius)
    candidates = fits & (distances <= radius + _MAX_GAP)
    places = grid.centers[candidates]

    costs = np.linalg.norm(places - box.center[:2], axis=1)
    costs += _TRAVEL_COST * np.linalg.norm(places - robot, axis=1)
    costs += _TIGHTNESS_COST * np.maximum(_GOOD_MARGIN - margins[candidates], 0)
    costs += _FAR_COST * (distances[candidates] > _CLOSE)
    costs += _CUT_OFF_COST * ~_connected(grid, margins >= 0, robot)[candidates]
    costs[_is_behind_a_wall(grid, places, box, distances)] = np.inf
    return places[costs.argmin()] if np.isfinite(costs).any() else None


def _connected(grid: FloorGrid, passable: BoolArray, robot: FloatArray) -> BoolArray:
    """The cells that the robot can drive to, as far as the grid shows."""
    regions, _ = ndimage.label(passable)
    distances = np.where(passable, np.linalg.norm(grid.centers - robot, axis=-1), np.inf)
    return np.asarray(regions == regions.flat[distances.argmin()])


def _is_behind_a_wall(
    grid: FloorGrid, places: Float64Array, box: SceneObject, distances: Float64Array
) -> BoolArray:
    """Whether something tall stands between each place and the object's centre."""
    walls = grid.tall & (distances > _OWN_WALL)
    # A wall that the object touches also parts it from the next room.
    touched = grid.tall & (distances > 0) & ~walls
    shares = np.linspace(0, 1, _SIGHT_STEPS)[:, None, None]
    cells = grid.cell_of(places + shares * (box.center[:2] - places))
    is_behind = walls[cells].any(axis=0)
    crosses_touched = touched[cells].any(axis=0)
    if (~is_behind & ~crosses_touched).any():
        is_behind |= crosses_touched
    return np.asarray(is_behind)


def _numbers(point: FloatArray) -> str:
    return "(" + ", ".join(f"{value:.2f}" for value in np.round(point, 2) + 0.0) + ")"
