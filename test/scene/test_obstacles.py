import numpy as np
import pytest

from semseg_ros import Ground
from semseg_ros.scene.obstacles import find_obstacles

CLASSES = ("Floor", "ceiling", "object")
RULES = {"free_classes": ("floor", "ceiling"), "clearance": 0.08, "robot_height": 2.0}


def is_marked(height, label, source="tf", classes=CLASSES):
    point, labels = np.array([[0, 1 - height, 2]], np.float32), np.array([label], np.uint8)
    return find_obstacles(point, labels, Ground((0, -1, 0), 1, source), classes, **RULES)[0]


def test_floor_and_ceiling_are_left_out():
    assert not is_marked(0.02, 0)
    assert not is_marked(2.5, 1)


def test_a_low_object_is_kept_but_an_unlabelled_speck_of_floor_is_not():
    assert is_marked(0.02, 2)
    assert not is_marked(0.02, 255)


@pytest.mark.parametrize("label", [0, 1, 2, 255])
@pytest.mark.parametrize("height", [0.09, 0.75, 1.99])
def test_no_label_hides_what_stands_in_the_robots_way(height, label):
    assert is_marked(height, label)


@pytest.mark.parametrize("source", ["assumed", "rough"])
def test_nothing_but_holes_is_left_out_while_the_ground_is_a_guess(source):
    assert is_marked(0, 0, source)
    assert not is_marked(np.nan, 255, source)


def test_heights_alone_decide_for_a_model_that_knows_no_floor():
    assert [is_marked(height, 0, classes=["thing"]) for height in (0, 0.5)] == [False, True]


def test_a_known_ceiling_does_not_make_an_unknown_floor_an_obstacle():
    assert not is_marked(0, 0, classes=["carpet", "ceiling"])
