import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rooms import is_found_once, noisy_result, random_room, visible_pieces

from semseg_ros import Segmentation
from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room, camera_pose


def objects_in(*pieces, pose=None):
    view = Room(pieces).render(pose)
    return [found.transformed(view.pose) for found in view.truth().objects()]


def test_nine_in_ten_visible_objects_are_found_once_within_15_cm():
    outcomes = []
    for seed in range(100, 130):
        room, pose = random_room(seed)
        view = room.render(pose)
        objects = [found.transformed(pose) for found in view.truth().objects()]
        outcomes += [is_found_once(piece, objects) for piece in visible_pieces(room, view)]
    print(f"found {sum(outcomes)} of {len(outcomes)}")
    assert len(outcomes) > 200
    assert np.mean(outcomes) >= 0.9


def test_floor_wall_and_ceiling_are_not_objects():
    assert objects_in(pose=camera_pose(pitch=0)) == []


@pytest.mark.parametrize("yaw", [0, 0.5, 1.2, 2.5])
def test_a_box_is_upright_and_turned_like_its_object(yaw):
    (table,) = objects_in(furniture.table(1, 0, yaw), pose=camera_pose(roll=0.2))
    assert table.size == pytest.approx((1.4, 0.85, 0.75), abs=0.1)
    assert table.rotation[:, 2] == pytest.approx((0, 0, 1), abs=1e-4)
    assert abs(table.rotation[:2, 0] @ (-math.sin(yaw), math.cos(yaw))) > 0.995
    assert np.linalg.det(table.rotation) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("count", [2, 3])
def test_chairs_that_touch_are_split(count):
    chairs = [furniture.chair(0.5, 0.44 * (i - 1), math.pi) for i in range(count)]
    objects = objects_in(*chairs)
    assert len(objects) == count
    assert all(is_found_once(chair, objects) for chair in chairs)


def test_things_joined_by_something_flat_are_split():
    boxes = [furniture.box(0.3, y, size=(0.2, 0.3, 0.4)) for y in (-0.3, 0.3)]
    objects = objects_in(*boxes, furniture.box(0.3, 0, size=(0.2, 0.3, 0.05)))
    assert len(objects) == 2
    assert all(is_found_once(box, objects) for box in boxes)


def test_the_halves_of_a_hidden_object_are_joined():
    sofa, pillar = furniture.sofa(2, 0, math.pi), furniture.box(0.2, 0, size=(0.3, 0.3, 1.6))
    assert is_found_once(sofa, objects_in(sofa, pillar))


def test_things_with_a_visible_gap_stay_apart():
    assert len(objects_in(furniture.table(1, -0.85), furniture.table(1, 0.85))) == 2


def test_outliers_are_dropped():
    view = Room([]).render()
    view.labels[400:415, 300:315] = NYU13.index("chair")
    view.labels[100:104, 100:104] = NYU13.index("object")
    assert view.truth().objects() == []


def test_objects_know_what_supports_them():
    pieces = furniture.table(0.5, 0), furniture.box(0.5, 0.2, 0.75), furniture.box(0.3, -0.2)
    objects = objects_in(*pieces, furniture.picture(2.8, 1, math.pi))
    under, table, above, picture = sorted(objects, key=lambda found: found.center[2])
    assert (under.support, table.support, picture.support) == ("floor", "floor", None)
    assert (above.support, above.support_id) == ("table", table.id)
    assert above.top is None


@pytest.mark.parametrize("height", [1.3, 0.4])
def test_a_table_reports_its_top_from_above_and_from_below(height):
    (table,) = objects_in(furniture.table(0.6, 0), pose=camera_pose(height=height, pitch=0.1))
    assert table.top.height == pytest.approx(0.75, abs=0.06)
    assert table.top.center == pytest.approx((0.6, 0, 0.75), abs=0.08)
    assert table.top.size == pytest.approx((1.4, 0.85), abs=0.15)


def test_clutter_labelled_as_table_does_not_raise_its_top():
    view = Room([furniture.table(0.5, 0), furniture.box(0.5, 0, 0.75)]).render()
    view.labels[view.pieces == 1] = NYU13.index("table")
    (table,) = view.truth().objects()
    assert table.top.height == pytest.approx(0.75, abs=0.02)


def test_a_users_own_classes_make_objects_with_their_scores():
    view = Room([furniture.cabinet(1, 0, math.pi)]).render()
    table = np.array([[1, 0], [0.3, 0.7]], np.float32)
    colors = np.zeros((2, 3), np.uint8)
    result = Segmentation(
        view.frame, view.ground, ["Wall", "lathe"], colors, view.pieces + 1, table
    )
    (lathe,) = result.objects()
    assert (lathe.name, lathe.score) == ("lathe", pytest.approx(0.7))
    assert lathe.top.height == pytest.approx(0.85, abs=0.02)


@pytest.mark.bounds
@given(st.integers(0, 999), st.integers(1, 90), st.integers(1, 70))
def test_any_frame_gives_sound_boxes(seed, width, height):
    objects = noisy_result(seed, width, height).objects()
    assert len({found.id for found in objects}) == len(objects)
    for found in objects:
        assert np.isfinite([*found.center, *found.quaternion]).all()
        assert (found.size > 0).all()
        assert 0 < found.score <= 1
