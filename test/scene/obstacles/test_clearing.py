import numpy as np
from support.course import scenes
from support.course.trials import moved

from semseg_ros import Frame, Segmentation
from semseg_ros.render import furniture
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.scene.obstacles.blind_zone import LOWEST_VOXEL
from semseg_ros.scene.obstacles.clearing import clearing_points
from semseg_ros.scene.obstacles.detection import find_obstacles
from semseg_ros.scene.obstacles.rules import ObstacleRules

HEIGHT = 0.5
POSE = camera_pose(x=0, height=HEIGHT, pitch=0.1)
CORRIDOR = (40, 2.4, 2.6)


def survey(room, level=0.0, has_depth=lambda depth: True, max_range=8.0):
    """The marks and the rays' ends, in the robot's frame."""
    view = room.render(camera_pose(x=0, height=HEIGHT + level, pitch=0.1), (320, 240))
    truth, depth = view.truth(), view.frame.depth
    frame = Frame(view.frame.rgb, depth * has_depth(depth), view.frame.camera)
    ground = Room([]).render(POSE, (8, 6)).ground
    result = Segmentation.from_labels(frame, ground, truth.classes, truth.colors, truth.labels)
    obstacles = find_obstacles(result, ObstacleRules(max_range=max_range))
    return moved(obstacles.points, POSE), moved(clearing_points(obstacles, max_range), POSE)


def crossings(ends, x):
    """The y and z at which the rays cross that distance."""
    ends = ends[ends[:, 0] > x]
    return (0, HEIGHT) + (ends[:, 1:] - (0, HEIGHT)) * x / ends[:, :1]


def passes_through(ends, x, z):
    return bool((np.abs(crossings(ends, x) - (0, z)) < 0.03).all(axis=1).any())


def test_rays_run_down_a_corridor_that_is_longer_than_the_range():
    _, ends = survey(Room([], CORRIDOR), max_range=4)
    assert all(passes_through(ends, 2, z) for z in (0.05, 0.5, 1.0))


def test_rays_run_over_open_floor_where_the_camera_gives_no_depth():
    _, ends = survey(Room([], CORRIDOR), has_depth=lambda depth: depth < 5)
    assert passes_through(ends, 2, 0.5)


def test_a_black_thing_that_gives_no_depth_is_not_cleared():
    room = Room([furniture.box(2.1, 0, size=(0.2, 1, 1.5))], CORRIDOR)
    _, ends = survey(room, has_depth=lambda depth: (depth < 1.9) | (depth > 2.3))
    assert not passes_through(ends, 2.1, 0.8)


def test_no_ray_enters_the_lowest_voxels_where_the_floor_is_out_of_view():
    _, ends = survey(Room([], CORRIDOR))
    assert crossings(ends, 0.75)[:, 1].min() >= LOWEST_VOXEL - 0.005


def test_a_drop_is_marked_at_floor_height_and_no_ray_reaches_the_marks():
    marks, ends = survey(scenes.stairs_down(1.8, None).room(), scenes.DECK)
    ahead = marks[(np.abs(marks[:, 1]) < 0.5) & (marks[:, 0] < 3)]
    assert 1.75 < ahead[:, 0].min() < 1.9
    assert np.abs(ahead[:, 2]).max() < 0.02
    assert crossings(ends, 1.95)[:, 1].min() >= LOWEST_VOXEL - 0.005


def test_a_stairwell_that_is_mostly_out_of_range_is_marked_all_across():
    room = scenes.stairs_down(1.8, None).room()
    marks, _ = survey(room, scenes.DECK, has_depth=lambda depth: depth < 5)
    at_edge = marks[np.abs(marks[:, 0] - 1.85) < 0.1, 1]
    assert np.histogram(at_edge, 16, (-0.8, 0.8))[0].all()


def test_a_near_person_is_marked_only_where_rays_will_pass_again():
    marks, _ = survey(Room([furniture.box(1.05, 0, size=(0.3, 0.5, 1.75))], CORRIDOR))
    heights = marks[(marks[:, 0] < 1) & (np.abs(marks[:, 1]) < 0.2), 2]
    top_of_view = 0.8
    assert LOWEST_VOXEL < heights.min() < 0.25
    assert 0.6 < heights.max() < top_of_view - 0.12
