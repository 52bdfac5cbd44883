"""One box a thing, with true labels."""

import math

import numpy as np
import pytest

from semseg_ros import Segmentation
from semseg_ros.features.appearance import Patches
from semseg_ros.render import furniture
from semseg_ros.render.furniture import Block, Piece
from semseg_ros.render.room import Room, camera_pose

RED, GREEN, BLUE, SKIN = (190, 50, 40), (50, 150, 70), (50, 70, 170), (210, 160, 130)
TOP = 0.75


def thing(y, width, height, color, radius=0.002):
    half = (-width / 2, width / 2)
    return Piece(
        "object", (0.3, y, TOP), 0, (Block(half, half, (0, height), color, radius=radius),)
    )


def person(y, color, x=0.8):
    body = Block((-0.12, 0.12), (-0.21, 0.21), (0, 1.45), color, radius=0.08)
    head = Block((-0.09, 0.09), (-0.08, 0.08), (1.43, 1.7), SKIN, radius=0.07)
    return Piece("object", (x, y, 0), 0, (body, head))


def found_as(name, pieces, camera_x=-0.9, patches=None):
    table = [] if name == "person" else [furniture.table(0.5, 0)]
    view = Room([*pieces, *table]).render(camera_pose(x=camera_x, pitch=0.3))
    is_thing = (view.pieces >= 0) & (view.pieces < len(pieces))
    rows, certain = is_thing.astype(np.int32), np.eye(2, dtype=np.float32)
    result = Segmentation(
        view.frame, view.ground, ["background", name], None, rows, certain, patches=patches
    )
    objects = [found.transformed(view.pose) for found in result.objects()]
    return sorted(objects, key=lambda found: found.center[1])


def assert_one_box_each(pieces, objects, tolerance=0.04):
    assert len(objects) == len(pieces)
    for piece, found in zip(pieces, objects, strict=True):
        assert math.dist(piece.center[1:], found.center[1:]) < tolerance


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("otherprop", [thing(0.15 * i, 0.15, 0.2, c) for i, c in enumerate((RED, GREEN, BLUE))]),
        ("otherprop", [thing(0.18 * (i - 2), 0.14, 0.15, RED) for i in range(5)]),
        ("bottle", [thing(0.09 * i, 0.09, 0.25, GREEN, radius=0.044) for i in range(3)]),
    ],
    ids=["by colour", "by gaps", "by creases"],
)
def test_things_side_by_side_get_a_box_each(name, pieces):
    assert_one_box_each(pieces, found_as(name, pieces, camera_x=-0.6))


def test_appearance_separates_what_depth_and_colour_do_not():
    pieces = [thing(y, 0.2, 0.2, RED) for y in (-0.1, 0.1)]
    left, right = np.random.default_rng(0).standard_normal((2, 384), np.float32)
    features = np.tile(np.where(np.arange(28)[:, None] < 14, left, right), (21, 1, 1))
    assert len(found_as("otherprop", pieces)) == 1
    patches = Patches(features, spans=((0, 1), (0, 1)))
    assert_one_box_each(pieces, found_as("otherprop", pieces, patches=patches))


@pytest.mark.parametrize("yaw", [0, 0.4, 0.8])
def test_one_thing_with_a_band_and_a_shaded_side_stays_whole(yaw):
    blocks = tuple(
        Block((-0.1, 0.1), (-0.15, 0.15), (0.1 * i, 0.1 * i + 0.1), color)
        for i, color in enumerate((RED, BLUE, RED))
    )
    assert len(found_as("otherprop", [Piece("object", (0.3, 0, TOP), yaw, blocks)])) == 1


@pytest.mark.parametrize("colors", [(RED,), (RED, RED), (RED, BLUE), (BLUE, BLUE, GREEN)])
def test_people_shoulder_to_shoulder_get_a_box_each(colors):
    people = [person(0.41 * (i - 1), color) for i, color in enumerate(colors)]
    assert_one_box_each(people, found_as("person", people, camera_x=-2.3), tolerance=0.1)
