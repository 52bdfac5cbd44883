from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scenes import VGA, plain, recording

from semseg_ros import Camera, Frame, Ground, Segmenter
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.scoring import evaluate
from semseg_ros.render.room import Room, camera_pose

FORESTS = ["3def", "rf_crf", "stacked"]
# Pixel accuracy on twelve frames that the heads trained on: a fingerprint, not a score.
PINNED = {
    "3def": 84.1,
    "rf_crf": 83.3,
    "stacked": 78.1,
    "dino13": 91.1,
    "3def_dino": 93.2,
    "rf_crf_dino": 92.7,
    "dino40": 90.1,
    "thesis_3def": 77.9,
    "thesis_rf_crf": 61.7,
}
MODELS = list(PINNED)


@cache
def load(name, threads=2):
    if "dino" in name:
        pytest.importorskip("onnxruntime")
    return Segmenter.load(name, threads=threads)


@pytest.mark.parametrize("name", MODELS)
def test_shipped_models_keep_their_accuracy(data, name):
    """Stored models depend on every detail of the features, so this guards the model format."""
    dataset = Dataset(data / "nyuv2")
    counts = evaluate(load(name, 1), dataset, dataset.split("val", 12), Workers(2)).counts
    assert counts.summary()["pixel_accuracy"] == pytest.approx(PINNED[name], abs=0.7)


@pytest.mark.parametrize("name", MODELS)
def test_a_low_robot_sees_its_floor(data, name):
    result = load(name).segment(recording(data, "robot_view"))
    heights = result.points @ result.ground.up + result.ground.height
    floor = result.labels == result.classes.index("floor")
    assert floor[np.abs(heights) < 0.03].mean() > 0.95
    assert floor[heights > 0.2].mean() < 0.01


@pytest.mark.parametrize("name", MODELS)
def test_a_frame_gets_the_same_labels_on_any_threads(name):
    frame = Room().render().frame
    alone = load(name, 1).segment(frame)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(load(name).segment, [frame] * 2):
            assert (result.labels == alone.labels).all()
            assert (result.confidence == alone.confidence).all()


@pytest.mark.parametrize("size", [(320, 240), (512, 384), (641, 479), (1920, 1440)])
def test_any_size_gets_about_the_same_labels(data, size):
    frame, scale = recording(data, "tum_desk"), size[0] / 640
    resized = Frame(
        cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA),
        cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT),
        Camera(525 * scale, 525 * scale, size[0] / 2 - 0.5, size[1] / 2 - 0.5),
    )
    labels = cv2.resize(load("3def").segment(resized).labels, (640, 480), interpolation=0)
    assert (labels == load("3def").segment(frame).labels)[frame.depth > 0].mean() > 0.75


@pytest.mark.parametrize("size", [(512, 424), (848, 480), (1920, 1080)])
def test_other_shapes_find_floor_and_walls(size):
    view = Room().render(camera_pose(), size)
    labels, classes = load("3def").segment(view.frame).labels, load("3def").classes
    for name in ("floor", "wall"):
        assert (labels == view.labels)[view.labels == classes.index(name)].mean() > 0.8


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("depth", [np.zeros((48, 64)), np.pad([[2.0]], 30), np.ones((1, 1))])
def test_a_frame_without_a_surface_is_unlabelled(name, depth):
    result = load(name).segment(plain(depth))
    assert (result.labels == 255).all()
    assert not result.probabilities.any()
    assert result.ground.source == "assumed"
    assert result.objects() == []


@pytest.mark.parametrize(("name", "labelled"), [("3def", False), ("3def_dino", True)])
def test_only_appearance_labels_pixels_without_depth(data, name, labelled):
    frame = recording(data, "tum_desk")
    result = load(name).segment(frame)
    assert ((result.labels != 255) == labelled)[frame.depth == 0].all()
    assert np.isnan(result.points[frame.depth == 0]).all()


def test_a_given_ground_pose_is_used():
    view = Room().render()
    true, raised = (
        load("3def").segment(Frame(view.frame.rgb, view.frame.depth, VGA, ground=ground))
        for ground in (view.ground, Ground(view.ground.up, view.ground.height + 0.75))
    )
    floor = true.classes.index("floor")
    assert true.ground is view.ground
    assert (raised.labels == floor).sum() < 0.5 * (true.labels == floor).sum()


@st.composite
def frames(draw):
    """Blocks of any colour and depth, junk included, through any lens."""
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    shape = draw(st.tuples(st.integers(1, 120), st.integers(1, 160)))
    block = draw(st.sampled_from([1, 5, 40]))
    rows, columns = np.indices(shape) // block
    depths = [*rng.uniform(0.1, draw(st.sampled_from([0.11, 3, 20])), 12), 0, np.nan, np.inf, -1]
    depth = rng.choice(depths, shape)[rows, columns] + draw(st.floats(0, 0.03)) * np.arange(
        shape[1]
    )
    rgb = rng.integers(0, draw(st.sampled_from([1, 256])), (*shape, 3), np.uint8)[rows, columns]
    focal, center = st.floats(0.01, 3000), st.floats(-500, 500)
    ground = draw(st.sampled_from([None, Ground(rng.normal(size=3), rng.uniform(0, 20))]))
    return Frame(rgb, depth, Camera(*draw(st.tuples(focal, focal, center, center))), ground=ground)


@pytest.mark.bounds
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [*FORESTS, "3def_dino"])
@given(frame=frames())
def test_any_frame_gets_a_consistent_result(name, frame):
    result = load(name).segment(frame)
    labelled = result.labels != 255
    assert result.labels.shape == frame.depth.shape
    np.testing.assert_allclose(result.probabilities.sum(axis=2), labelled, atol=1e-3)
    assert (result.probabilities.argmax(axis=2) == result.labels)[labelled].all()
    assert (result.probabilities.max(axis=2) == result.confidence).all()
    assert "dino" in name or not labelled[frame.depth == 0].any()
