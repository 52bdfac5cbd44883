import numpy as np
import pytest

from semseg_ros.datasets import augment
from semseg_ros.datasets.folder import LabelledFrame
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room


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
    varied = augment.vary(example, variant, np.random.default_rng(variant))
    assert np.percentile(np.abs(heights_of(varied, "floor")[1]), 95) < 0.04
    assert np.percentile(heights_of(varied, "table")[1], 90) == pytest.approx(0.75, abs=0.07)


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
