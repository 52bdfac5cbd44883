import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rooms import noisy_result

from semseg_ros import Frame, Ground, Segmentation
from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.scene.obstacles.clearing import clearing_points
from semseg_ros.scene.obstacles.detection import find_obstacles
from semseg_ros.scene.obstacles.rules import ObstacleRules

CLASSES = ("Floor", "ceiling", "object")
POSE = camera_pose(x=-2, height=0.8, pitch=0.15)


def marks(view, label, *, source="tf", classes=CLASSES, depth=None, **rules):
    """In the room's frame, with every pixel given one label."""
    frame = Frame(view.frame.rgb, view.frame.depth if depth is None else depth, view.frame.camera)
    ground = Ground(view.ground.up, view.ground.height, source)
    labels = np.full(frame.depth.shape, label, np.uint8)
    colors = np.zeros((len(classes), 3), np.uint8)
    result = Segmentation.from_labels(frame, ground, classes, colors, labels)
    points = find_obstacles(result, ObstacleRules(**rules)).points
    return points @ view.pose[:3, :3].T + view.pose[:3, 3]


def in_the_middle(points):
    return points[(np.abs(points[:, :2]) < 1).all(axis=1)]


def view_of_box(height):
    return Room([furniture.box(0, 0, size=(0.3, 0.4, height))]).render(POSE, (320, 240))


@pytest.mark.parametrize("label", [0, 1, 2, 255])
@pytest.mark.parametrize("height", [0.02, 0.09, 0.75])
def test_no_label_hides_what_stands_in_the_robots_way(height, label):
    points = in_the_middle(marks(view_of_box(height), label))
    assert np.ptp(points[:, 1]) > 0.35
    assert points[:, 2].max() == pytest.approx(height, abs=0.02)


@pytest.mark.parametrize("label", [0, 2, 255])
def test_no_label_marks_the_floor_or_a_mat(label):
    assert len(in_the_middle(marks(view_of_box(0.009), label))) == 0


@pytest.mark.parametrize(("label", "highest"), [(1, 2.0), (2, 2.6)])
def test_labels_decide_above_the_robot(label, highest):
    view = Room([]).render(camera_pose(pitch=-0.1), (320, 240))
    assert marks(view, label)[:, 2].max() == pytest.approx(highest, abs=0.03)


def test_a_sure_label_finds_a_thing_that_noise_leaves_in_doubt():
    view = view_of_box(0.04)
    waves = np.random.default_rng(0).normal(0, 0.006, (30, 40)).repeat(8, 0).repeat(8, 1)
    depth = view.frame.depth / (1 + view.frame.depth * waves)
    on_box = [
        (np.abs(marks(view, label, depth=depth)[:, :2]) < 0.22).all(axis=1).sum()
        for label in (0, 2)
    ]
    assert on_box[1] > 2 * on_box[0]


@pytest.mark.parametrize("source", ["assumed", "rough"])
def test_nothing_but_holes_is_left_out_while_the_ground_is_a_guess(source):
    view = view_of_box(0.1)
    depth = view.frame.depth * (np.arange(320) < 100)
    assert len(marks(view, 0, source=source, depth=depth)) == 120 * 50


@pytest.mark.parametrize("classes", [["thing"], ["linoleum", "ceiling"]])
def test_heights_alone_decide_for_a_model_that_knows_no_floor(classes):
    view = Room([]).render(camera_pose(pitch=-0.1, height=0.5), (320, 240))
    heights = marks(view, 0, classes=classes)[:, 2]
    assert 0.01 < heights.min() < 0.1
    assert heights.max() == pytest.approx(2, abs=0.03)


def test_the_least_height_can_be_raised():
    assert len(in_the_middle(marks(view_of_box(0.03), 2, min_obstacle_height=0.07))) == 0


def test_things_are_marked_at_their_own_pixels():
    view = Room().render()
    obstacles = find_obstacles(view.truth(), ObstacleRules())
    assert np.array_equal(obstacles.points, view.frame.points().reshape(-1, 3)[obstacles.pixels])
    assert NYU13.index("floor") not in view.labels.take(obstacles.pixels)


@pytest.mark.bounds
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 10**6), st.integers(1, 120), st.integers(1, 90))
def test_any_frame_gives_finite_points_within_range(seed, width, height):
    obstacles = find_obstacles(noisy_result(seed, width, height), ObstacleRules(max_range=5))
    for points in (obstacles.points, clearing_points(obstacles, 5)):
        assert (np.linalg.norm(points, axis=1) <= 5.001).all()
        assert (points[:, 2] >= 0).all()
