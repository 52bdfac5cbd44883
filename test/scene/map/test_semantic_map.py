import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from support.counters import counter, covers_the_aisle
from support.messages import shift
from support.rooms import is_found_once, noisy_result

from semseg_ros import Frame, Segmentation
from semseg_ros.errors import FrameError, SettingsError
from semseg_ros.geometry.organized_cloud import OrganizedCloud
from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13, class_colors
from semseg_ros.render.room import Room, camera_pose, drive
from semseg_ros.scene.map.semantic_map import SemanticMap

COLORS = class_colors(NYU13)
SIZE = (256, 192)
CHAIR, SOFA = NYU13.index("chair"), NYU13.index("sofa")


def fused(room, poses, semantic_map=None):
    if semantic_map is None:
        semantic_map = SemanticMap(NYU13, COLORS)
    for pose in poses:
        semantic_map.fuse(room.render(pose, SIZE).truth(), pose)
    return semantic_map


def result_with(view, chair):
    """A result that gives every pixel this probability of chair, and the rest to sofa."""
    table = np.zeros((1, len(NYU13)), np.float32)
    table[0, [CHAIR, SOFA]] = chair, 1 - chair
    return Segmentation(view.frame, view.ground, NYU13, COLORS, 0 * view.pieces, table)


def test_a_drive_finds_each_object_once_and_keeps_its_id():
    room, semantic_map, ids = Room(), SemanticMap(NYU13, COLORS), {}
    for pose in drive(30):
        for found in semantic_map.fuse(room.render(pose, SIZE).truth(), pose):
            ids.setdefault(found.name, set()).add(found.id)
    assert all(is_found_once(piece, semantic_map.objects()) for piece in room.furniture)
    assert sum(map(len, ids.values())) == len(room.furniture)


def test_objects_are_remembered_after_the_camera_turns_away():
    semantic_map = fused(Room(), [camera_pose()])
    before = {found.id: found.name for found in semantic_map.objects()}
    away = camera_pose(yaw=math.pi)
    for _ in range(6):
        assert semantic_map.fuse(Room().render(away, SIZE).truth(), away) == []
    assert {found.id: found.name for found in semantic_map.objects()} == before
    assert "table" in before.values()


def test_an_object_keeps_its_id_from_all_sides():
    cabinet = furniture.cabinet(0, 0)
    turns = np.linspace(0, 2 * math.pi, 7)
    poses = [camera_pose(-2 * math.cos(a), -2 * math.sin(a), 1.2, a, 0.3) for a in turns]
    (found,) = fused(Room([cabinet]), poses).objects()
    assert found.id == 1
    assert found.size == pytest.approx((1.2, 0.47, 0.85), abs=0.08)


@pytest.mark.parametrize("poses", [[camera_pose()] * 11, drive(40)[15:25]])
def test_a_moved_chair_leaves_no_ghost(poses):
    moved = furniture.chair(1.5, -0.8)
    semantic_map = fused(Room([furniture.chair(0.7, 0.3)]), poses)
    (found,) = fused(Room([moved]), poses, semantic_map).objects()
    assert is_found_once(moved, [found])
    points, labels, _ = semantic_map.cloud()
    left_behind = (labels == CHAIR) & (points[:, 1] > 0) & (points[:, 2] > 0.12)
    assert not left_behind.any()


def test_what_is_only_hidden_stays():
    chair, screen = furniture.chair(1.5, 0), furniture.box(0, 0, size=(0.1, 1.5, 1.6))
    semantic_map = fused(Room([chair]), [camera_pose()])
    fused(Room([chair, screen]), [camera_pose()] * 10, semantic_map)
    assert is_found_once(chair, semantic_map.objects())


def test_standing_still_adds_no_certainty_and_outvotes_no_other_view():
    room = Room([], (5.65, 4.6, 2.6))  # The wall runs through the middle of its voxels.
    semantic_map, view = (
        SemanticMap(NYU13, COLORS),
        room.render(camera_pose(1.5, pitch=0), SIZE),
    )
    for _ in range(100):
        semantic_map.fuse(result_with(view, 0.7), view.pose)
    assert semantic_map.cloud()[2] == pytest.approx(0.7)
    for step in (0.06, 0.12, 0.18, 0.24):
        view = room.render(camera_pose(1.5 - step, pitch=0), SIZE)
        semantic_map.fuse(result_with(view, 0.3), view.pose)
    assert (semantic_map.cloud()[1] == SOFA).mean() > 0.95


def test_a_lasting_change_of_label_reaches_the_map_of_a_robot_that_stands_still():
    poses = [camera_pose(1, pitch=0)]
    semantic_map = fused(Room([furniture.picture(2.79, 0, math.pi)]), poses * 3)
    assert len(semantic_map.objects()) == 1
    assert fused(Room([]), poses * 40, semantic_map).objects() == []


def test_fusion_outvotes_errors_of_single_frames():
    random, semantic_map = np.random.default_rng(0), SemanticMap(NYU13, COLORS)
    for pose in drive(30):
        view = Room().render(pose, SIZE)
        wrong = np.kron(random.integers(0, 40, (12, 16), np.uint8), np.ones((16, 16), np.uint8))
        labels = np.where(wrong < 13, wrong, view.labels)
        result = Segmentation.from_labels(view.frame, view.ground, NYU13, COLORS, labels)
        semantic_map.fuse(result, pose)
    points, fused_labels, _ = semantic_map.cloud()
    _, nearest = cKDTree(points).query(result.points @ pose[:3, :3].T + pose[:3, 3])
    assert (labels == view.labels).mean() < 0.75
    assert (fused_labels[nearest] == view.labels).mean() > 0.9


def test_a_full_map_forgets_old_places_and_their_objects():
    semantic_map, view = SemanticMap(NYU13, COLORS, max_megabytes=6), Room().render(size=SIZE)
    for step in range(20):
        pose = view.pose.copy()
        pose[0, 3] += 10 * step
        assert semantic_map.fuse(view.truth(), pose)
    pool = semantic_map.pool
    assert pool.voxels.nbytes + pool.probabilities.nbytes < 6e6
    assert semantic_map.cloud()[0][:, 0].min() > 100
    assert min(found.center[0] for found in semantic_map.objects()) > 100


def test_boxes_stand_on_the_floor_in_a_world_whose_z_is_not_up():
    view = Room([furniture.table(0.5, 0)]).render(size=SIZE)
    semantic_map = SemanticMap(NYU13, COLORS)
    (table,) = semantic_map.fuse(view.truth(), np.eye(4))
    assert table.rotation[:, 2] == pytest.approx(view.ground.up, abs=1e-4)
    assert table.top.height == pytest.approx(0.75, abs=0.02)


def test_reset_forgets_everything():
    semantic_map = fused(Room(), [camera_pose()])
    semantic_map.reset()
    assert (len(semantic_map), semantic_map.objects()) == (0, [])


@pytest.mark.parametrize("pose", [np.eye(3), np.eye(4) * np.nan, np.eye(4) * 2, np.eye(4) * 1e6])
def test_a_bad_pose_is_refused_and_changes_nothing(pose):
    semantic_map = SemanticMap(NYU13, COLORS)
    with pytest.raises(FrameError, match="pose"):
        semantic_map.fuse(Room().render(size=SIZE).truth(), pose)
    assert len(semantic_map) == 0


def test_other_classes_and_bad_settings_are_refused():
    with pytest.raises(SettingsError, match="new map"):
        SemanticMap(["a"], COLORS).fuse(Room().render(size=SIZE).truth(), np.eye(4))
    with pytest.raises(SettingsError, match="voxel size is 0"):
        SemanticMap(NYU13, COLORS, voxel_size=0)


@pytest.mark.bounds
@given(st.integers(0, 999), st.integers(1, 90), st.integers(1, 70))
def test_any_frames_leave_a_sound_map(seed, width, height):
    semantic_map = SemanticMap(NYU13, COLORS, max_megabytes=1)
    for step in range(5):
        pose = camera_pose(0.03 * step, yaw=0.1 * step)
        semantic_map.fuse(noisy_result(seed + step // 2, width, height), pose)
    points, labels, confidence = semantic_map.cloud()
    assert len(points) == len(semantic_map) <= semantic_map.pool.capacity
    assert (labels < len(NYU13)).all()
    assert ((confidence > 0) & (confidence < 1.001)).all()
    assert all(np.isfinite(found.center).all() for found in semantic_map.objects())


def with_range(view, max_depth):
    """The view's truth, from a camera that measures nothing beyond a depth."""
    frame = view.frame
    frame = Frame(frame.rgb, frame.depth * (frame.depth < max_depth), frame.camera)
    return Segmentation.from_labels(frame, view.ground, NYU13, COLORS, view.labels)


@pytest.mark.parametrize(
    ("height", "pitch", "roll", "max_depth"),
    [(0.8, 0, 0, 6), (0.4, -0.1, 0, 4), (1.3, 0.2, 1.57, 8), (1, 0.1, -1.57, 5), (1, 0, 3.1, 6)],
)
def test_someone_who_crosses_a_hall_leaves_no_trail(height, pitch, roll, max_depth):
    pose, semantic_map = (
        camera_pose(height=height, pitch=pitch, roll=roll),
        SemanticMap(NYU13, COLORS),
    )
    walk = [[furniture.box(0.5, y, size=(0.25, 0.4, 1.7))] for y in np.arange(-0.6, 2, 0.08)]
    *crossing, empty = (
        with_range(Room(people, (24, 24, 3)).render(pose, (128, 96)), max_depth)
        for people in (*walk, [])
    )
    for result in crossing + [empty] * 40:
        semantic_map.fuse(result, pose)
    heights = semantic_map.cloud()[0][:, 2]
    assert not ((heights > 0.15) & (heights < 2)).any()
    assert semantic_map.objects() == []


@pytest.mark.parametrize("name", ["tv", "sofa", "table", "window", "everything"])
def test_what_turns_into_a_hole_stays(name):
    view = Room().render(camera_pose(yaw=0.15), SIZE)
    semantic_map = fused(Room(), [view.pose] * 3)
    before = len(semantic_map), len(semantic_map.objects())
    view.frame.depth[name == "everything" or view.labels == NYU13.index(name)] = 0
    for _ in range(20):
        semantic_map.fuse(view.truth(), view.pose)
    assert len(semantic_map) > 0.99 * before[0]
    assert len(semantic_map.objects()) >= before[1]


@pytest.mark.parametrize("jump", [(0.15, 0), (0, 0.3), (-0.35, 0.35), (0.3, -0.4), (-0.2, 0)])
def test_objects_follow_a_jump_of_the_pose_and_keep_their_ids(jump):
    room, poses = Room(), drive(20)
    semantic_map = fused(room, poses)
    before = {found.id: found for found in semantic_map.objects()}
    for pose in poses[::-1]:
        semantic_map.fuse(room.render(pose, SIZE).truth(), shift(*jump) @ pose)
    after = {found.id: found for found in semantic_map.objects()}
    assert after.keys() == before.keys()
    for id_, found in after.items():
        assert found.center[:2] == pytest.approx(before[id_].center[:2] + jump, abs=0.13)


@pytest.mark.parametrize("shape", ["L", "U"])
def test_a_bent_counter_that_comes_into_view_bit_by_bit_leaves_the_aisle_free(shape):
    piece = counter(shape)
    turns = [*np.linspace(0, 1.6, 12), *np.linspace(1.6, -1.6, 24)]
    poses = [camera_pose(-0.2, 0, 1.3, yaw, 0.5) for yaw in turns]
    semantic_map = fused(Room([piece], (8, 8, 2.6)), poses)
    ids = {found.id for found in semantic_map.objects()}
    assert not covers_the_aisle(piece, semantic_map.objects())
    assert len(ids) == len(piece.blocks)
    fused(Room([piece], (8, 8, 2.6)), poses, semantic_map)
    assert {found.id for found in semantic_map.objects()} == ids


@pytest.mark.parametrize("wild", [2e9, -3e38, 900, np.nan, np.inf])
def test_a_wild_point_is_left_out(wild):
    view = Room().render(size=(128, 96))
    points = view.frame.points()
    points[(*np.argwhere(view.labels == SOFA)[7], 0)] = wild
    cloud = OrganizedCloud(points, view.frame.rgb)
    result = Segmentation.from_labels(cloud, view.ground, NYU13, COLORS, view.labels)
    semantic_map = SemanticMap(NYU13, COLORS)
    semantic_map.fuse(result, view.pose)
    assert abs(semantic_map.cloud()[0]).max() < 3
    assert max(found.size[0] for found in result.objects() + semantic_map.objects()) < 3


def test_nothing_beyond_the_range_is_fused_or_becomes_an_object():
    view = Room().render(size=SIZE)
    semantic_map = SemanticMap(NYU13, COLORS, max_range=3.2)
    in_view = semantic_map.fuse(view.truth(), view.pose)
    assert np.linalg.norm(semantic_map.cloud()[0] - view.pose[:3, 3], axis=1).max() <= 3.2
    for objects in (in_view, view.truth().objects(max_range=3.2)):
        assert {found.name for found in objects} == {"chair", "table", "object"}
