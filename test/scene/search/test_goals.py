import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.goals import distance_to, fault_of, mapped, tour
from support.rooms import random_room

from semseg_ros.errors import SettingsError
from semseg_ros.render import furniture
from semseg_ros.render.furniture import Block, Piece
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.scene.map import SemanticMap
from semseg_ros.scene.search import NoGoalError, find_goal

TABLES = Room([furniture.table(0.2, 1.5), furniture.table(0.2, -1.5)], (6, 5, 2.6))


@pytest.fixture(scope="module")
def two_tables():
    return mapped(TABLES, tour())


def test_goals_lie_on_free_floor_near_the_right_object_and_face_it():
    faults = []
    for seed in range(200, 206):
        room, pose = random_room(seed)
        semantic_map, robot = mapped(room, tour()), pose[:2, 3]
        for name in ("table", "chair", "sofa", "furniture", "tv", "bookshelf"):
            faults.append(fault_of(semantic_map.find(name, robot), room, name, robot))
    assert faults.count("") >= 0.95 * len(faults), faults


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("radius", [0.15, 0.55])
def test_the_nearest_object_is_chosen_and_the_robot_fits(two_tables, side, radius):
    goal = two_tables.find("Desks", (-2, side), robot_radius=radius)
    assert goal.target.center[1] == pytest.approx(1.5 * side, abs=0.1)
    assert not fault_of(goal, TABLES, "table", (-2, side), radius)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sofa", "no 'sofa' has been seen; known objects: table"),
        ("unicorn", "'unicorn' is no class"),
        ("", "'' is no class"),
    ],
)
def test_no_match_names_what_there_is(two_tables, name, message):
    with pytest.raises(NoGoalError, match=message):
        two_tables.find(name)


def test_scraps_and_misread_parts_do_not_count_while_there_is_a_better_match(two_tables):
    far, near = sorted(two_tables.objects(), key=lambda found: found.center[1])
    points, robot = two_tables.cloud()[0], (-2, 2)
    scrap = replace(near, size=np.array([0.15, 0.1, 0.7]))
    part, whole = replace(near, score=0.5), replace(near, id=99, name="bed")
    for objects in ([far, scrap], [far, part, whole]):
        assert find_goal("table", objects, points, robot).target is far
    assert find_goal("table", [part, whole], points, robot).target is part


def test_a_bad_robot_is_refused(two_tables):
    with pytest.raises(SettingsError, match="radius is -1"):
        two_tables.find("table", robot_radius=-1)
    with pytest.raises(SettingsError, match="position"):
        two_tables.find("table", (np.nan, 0))


def test_floor_that_was_never_seen_is_no_goal():
    room = Room([furniture.picture(2.8, 0, math.pi)])
    with pytest.raises(NoGoalError, match="no free floor has been seen"):
        mapped(room, [camera_pose(1, pitch=-0.1)]).find("decoration")


@pytest.mark.parametrize(
    "piece", [furniture.cabinet(-0.3, 0, math.pi), furniture.picture(-0.05, 0, math.pi)]
)
def test_the_goal_is_on_the_objects_side_of_a_wall(piece):
    wall = Piece("wall", (0, 0, 0), 0, (Block((-0.05, 0.05), (-2.5, 1.5), (0, 2.6), (200,) * 3),))
    poses = [camera_pose(2.6 * side, 0, 1.2, (side + 1) * math.pi / 2, pitch)
             for side in (1, -1) for pitch in (0, 0.5)]  # fmt: skip
    goal = mapped(Room([wall, piece], (6, 5, 2.6)), poses).find(piece.name, (2, 0))
    assert goal.position[0] < -0.3


def test_a_map_whose_z_is_not_up_gives_the_same_goal():
    world = np.eye(4)
    world[:3, :3] = Rotation.from_euler("xy", (1.5, 0.4)).as_matrix()
    table = furniture.table(0.5, 0)
    result = Room([table]).render(camera_pose(pitch=0.45), (128, 96)).truth()
    semantic_map = SemanticMap(result.classes, result.colors)
    semantic_map.fuse(result, world @ camera_pose(pitch=0.45))
    goal = semantic_map.find("table", world[:3, :3] @ (-2, 0, 0))
    assert world[:3, :3].T @ goal.position == pytest.approx((-0.4, 0, 0), abs=0.12)
    assert distance_to(table, world[:3, :3].T @ goal.position) > 0.3
    assert world[:3, :3].T @ goal.rotation == pytest.approx(np.eye(3), abs=0.1)
