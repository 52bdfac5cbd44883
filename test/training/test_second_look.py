import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.scenes import rendered_features

from semseg_ros import Segmenter
from semseg_ros.cli import main
from semseg_ros.datasets.folder import Dataset
from semseg_ros.features.crops import MAX_REACH, find_candidates
from semseg_ros.pipelines.second_look import Crops, SecondLookSettings
from semseg_ros.training.second_look_fitting import LabelledCrops, fit_second_look


@pytest.fixture(scope="module")
def segments():
    return rendered_features().segments


@pytest.mark.bounds
@given(st.integers(0, 999), st.integers(0, 4))
def test_candidates_are_few_compact_and_apart(segments, seed, classes):
    scores = np.random.default_rng(seed).random((segments.count, classes), np.float32)
    things = find_candidates(segments, scores, count=6, min_score=0.1)
    assert len(things) == (6 if classes else 0)
    assert np.sum(things, axis=0).max() <= 1
    assert all(np.ptp(segments.centers[thing], axis=0).max() < 2 * MAX_REACH for thing in things)


def test_a_rare_class_gets_a_crop_before_a_common_ones_second(segments):
    first, second, third = np.argsort(segments.centers[:, 0])[[0, segments.count // 2, -1]]
    scores = np.zeros((segments.count, 2), np.float32)
    scores[[first, second], 0], scores[third, 1] = (0.9, 0.8), 0.4
    things = find_candidates(segments, scores, count=5, min_score=0.1)
    assert [thing.argmax() for thing in things] == [first, third, second]


def test_crops_settle_what_the_first_look_left_open_and_nothing_else():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    descriptors = 5 + rng.standard_normal((600, 8), np.float32) + np.float32(3 * labels[:, None])
    unsure = np.full((600, 2), 0.5, np.float32)
    crops = LabelledCrops(
        descriptors[:500], unsure[:500], np.eye(2, dtype=np.float32)[labels[:500]]
    )
    stage = fit_second_look(crops, SecondLookSettings(classes=["cup"], penalty=1))
    things = list(np.eye(101, dtype=bool)[:100])
    revised = stage.revise(unsure[:101], Crops(things, descriptors[500:]))
    assert revised[np.arange(100), labels[500:]].min() > 0.7
    assert revised[100].tolist() == [0.5, 0.5]


def test_the_household_recipe_learns_the_rooms(rooms, tmp_path):
    pytest.importorskip("onnxruntime")
    recipe, model = tmp_path / "recipe.yaml", tmp_path / "model.npz"
    smaller = {
        "extends": "household",
        "classes": None,
        "appearance": {"size": "small", "patches": 48},
        "appearance_components": 32,
        "head_variants": 0,
        "head": {"hidden": [24]},
        "second_look": {"classes": ["object", "chair", "tv", "unicorn"], "patches": 16},
    }
    recipe.write_text(yaml.safe_dump(smaller))
    assert main(["train", str(recipe), str(rooms), "-o", str(model), "--cache", str(tmp_path)]) == 0
    segmenter, (frame, raw_ids) = Segmenter.load(model), Dataset(rooms).read("13")
    assert segmenter.model.second_look.weights.any()
    result = segmenter.segment(frame)
    assert "crops" in result.timings
    assert np.mean(result.labels + 1 == raw_ids) > 0.85
