import numpy as np
import pytest

from semseg_ros.datasets import augment
from semseg_ros.datasets.class_table import NO_LABEL
from semseg_ros.datasets.folder import LabelledFrame
from semseg_ros.datasets.rendered_rooms import render_low_view
from semseg_ros.errors import SettingsError
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.pipelines.augmentation import Augmentation
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room, camera_pose


@pytest.fixture(scope="module")
def example():
    view = Room().render()
    return LabelledFrame(view.frame, view.labels.astype(np.uint16))


def heights_of(labelled, name):
    ground = estimate_ground(build_voxel_graph(labelled.frame), None, 9)
    points = labelled.frame.points()[labelled.labels == NYU13.index(name)]
    return ground, points[np.isfinite(points[:, 2])] @ ground.up + ground.height


@pytest.mark.parametrize("variant", range(8))
def test_labels_stay_on_their_surfaces(example, variant):
    shares = Augmentation(structured_light=0.6, stereo=0)  # Stereo's waves are higher than this.
    varied = augment.vary(example, variant, np.random.default_rng(variant), shares=shares)
    assert np.percentile(np.abs(heights_of(varied, "floor")[1]), 95) < 0.04
    assert np.percentile(heights_of(varied, "table")[1], 90) == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize("variant", range(1, 5))
def test_stereo_waves_lift_no_floor_as_a_whole(example, variant):
    shares = Augmentation(structured_light=0, stereo=1, time_of_flight=0)
    varied = augment.vary(example, variant, np.random.default_rng(variant), shares=shares)
    assert np.median(np.abs(heights_of(varied, "floor")[1])) < 0.025


@pytest.mark.parametrize("seed", range(3))
def test_a_narrower_view_keeps_its_points_where_they_were(example, seed):
    frame, labels = augment.crop(example, 1.6, np.random.default_rng(seed))
    assert labels.shape == (300, 400)
    old, new = example.frame.camera, frame.camera
    part = np.s_[round(old.cy - new.cy) :, round(old.cx - new.cx) :]
    assert np.array_equal(labels, example.labels[part][:300, :400])
    assert np.allclose(frame.points(), example.frame.points()[part][:300, :400], equal_nan=True)


def test_lowering_moves_the_camera_and_not_the_room(example):
    ground, floor = heights_of(augment.reproject_to_height(example, 0.5), "floor")
    assert ground.height == pytest.approx(0.5, abs=0.03)
    assert np.percentile(np.abs(floor), 95) < 0.03


def test_sensor_noise_makes_holes_and_noise_that_grows_with_depth(example):
    clean = example.frame.depth
    depth = augment.add_sensor_noise(example, np.random.default_rng(0)).frame.depth
    assert 0.03 < (depth[clean > 0] == 0).mean() < 0.4
    errors, valid = np.abs(depth - clean), (depth > 0) & (clean > 0)
    assert np.median(errors[valid & (clean > 4)]) > 2 * np.median(errors[valid & (clean < 2.5)]) > 0


def test_a_lowered_view_is_whole_and_close_to_the_true_one(example):
    frame, labels = augment.reproject_to_height(example, 0.4, aim=0)
    true = Room().render(camera_pose(height=0.4, pitch=0))
    is_labelled = labels != NO_LABEL
    assert (labels == true.labels)[is_labelled].mean() > 0.95
    assert (frame.depth[200:, 100:540] > 0).mean() > 0.99
    is_guessed = ~is_labelled & (frame.depth > 0)
    assert np.median(np.abs(frame.depth / true.frame.depth - 1)[is_guessed]) < 0.03


def test_a_wider_lens_keeps_the_room_and_its_labels(example):
    widened = augment.widen(example, 1.6)
    assert widened.frame.camera.fx == pytest.approx(525 / 1.6)
    assert widened.labels.shape[1] == 640
    assert np.percentile(np.abs(heights_of(widened, "floor")[1]), 95) < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_rendered_rooms_are_seen_from_low_mounts(seed):
    frame, raw_ids = render_low_view(np.random.default_rng(seed))
    ground, floor = heights_of(LabelledFrame(frame, raw_ids - 1), "floor")
    assert 0.1 <= frame.camera_height <= 0.8
    assert ground.height == pytest.approx(frame.camera_height, abs=0.02)
    assert np.percentile(np.abs(floor), 95) < 0.03


def test_a_variant_has_one_kind_of_depth_camera():
    with pytest.raises(SettingsError, match="add up to more than 1"):
        Augmentation.parse({"stereo": 0.9}, "a recipe")
