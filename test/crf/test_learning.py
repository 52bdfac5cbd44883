import numpy as np
import pytest
from support.dense_crf import guesses, striped_wall, uneven_parameters

from semseg_ros.common.workers import Workers
from semseg_ros.crf.dense_settings import DenseCrfSettings
from semseg_ros.crf.learning import CrfExample, learn, pack, soft_iou, unpack
from semseg_ros.crf.mean_field import DenseCrfParameters, build_lattices, infer
from semseg_ros.errors import SettingsError

START = DenseCrfParameters.potts(3, 0.5, 0.5)


def learn_from_start(examples, **changes):
    options = {"iterations": 3, "l2_weight": 1e-3, "steps": 25}
    return learn(examples, START, **options | changes)


def example(count, classes=3, void=slice(None, None, 5)):
    """The classifier is biased against class 0."""
    voxels, truth = striped_wall(count, 3)
    unaries = guesses(truth, classes) - np.eye(classes)[0]
    truth[void] = 255
    return CrfExample(build_lattices(*voxels, DenseCrfSettings().widths()), unaries, truth)


def marginals(examples, parameters):
    """Of the labelled voxels, with their classes."""
    found = np.vstack([infer(e.lattices, e.unaries.T, parameters, 3) for e in examples])
    truth = np.concatenate([e.truth for e in examples])
    return found[truth != 255], truth[truth != 255]


def test_the_objective_sums_labelled_voxels_over_frames_and_skips_absent_classes():
    examples = [example(count, classes=4) for count in (300, 0, 40)]
    found, truth = marginals(examples, uneven_parameters(4))
    ious = [
        found[truth == c, c].sum() / ((truth == c).sum() + found[truth != c, c].sum())
        for c in range(3)
    ]
    assert soft_iou(examples, uneven_parameters(4), 3)[0] == pytest.approx(np.mean(ious), 1e-5)


@pytest.mark.parametrize(("classes", "iterations"), [(3, 0), (3, 1), (4, 3), (10, 3)])
def test_the_gradient_matches_finite_differences(classes, iterations):
    examples = [example(count, classes) for count in (200, 60)]
    vector = pack(uneven_parameters(classes))

    def objective(offset):
        return soft_iou(examples, unpack(vector + offset, classes), iterations)

    steps = 0.01 * np.eye(len(vector))
    numerical = [(objective(step)[0] - objective(-step)[0]) / 0.02 for step in steps]
    np.testing.assert_allclose(objective(0)[1], numerical, rtol=2e-3, atol=1e-5)


def test_learning_labels_an_unseen_frame_better():
    objectives = []
    learned = learn_from_start([example(500), example(600)], steps=10, progress=objectives.append)
    before, after = (
        (found.argmax(axis=1) == truth).mean()
        for found, truth in (marginals([example(700)], p) for p in (START, learned))
    )
    assert after > before + 0.2
    assert 1 < len(objectives) <= 10
    assert objectives == sorted(objectives)
    assert np.array_equal(learned.compatibility, learned.compatibility.T)


def test_a_large_l2_weight_keeps_the_start():
    learned = learn_from_start([example(300)], l2_weight=100)
    np.testing.assert_allclose(pack(learned), pack(START), atol=0.01)


def test_any_thread_count_learns_the_same():
    examples = [example(count) for count in (100, 200, 300, 400)]
    alone, shared = (learn_from_start(examples, steps=4, workers=Workers(n)) for n in (1, 3))
    assert np.array_equal(pack(alone), pack(shared))


@pytest.mark.parametrize("frames", [0, 2])
def test_frames_without_labels_are_refused(frames):
    with pytest.raises(SettingsError, match="no labelled voxel"):
        learn_from_start([example(10, void=slice(None))] * frames)
