import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import softmax
from support.dense_crf import all_pairs, guesses, striped_wall, uneven_parameters

from benchmarks.peers import dense_crf
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.dense_settings import DenseCrfSettings
from semseg_ros.crf.mean_field import DenseCrfParameters, build_lattices, infer
from semseg_ros.datasets.folder import Dataset
from semseg_ros.render.room import Room

WIDTHS = DenseCrfSettings().widths()


def run(voxels, unaries, parameters, iterations=3, workers=SERIAL):
    lattices = build_lattices(*voxels, WIDTHS, workers)
    return infer(lattices, unaries, parameters, iterations, workers)


def agreement(first, second):
    return (first.argmax(axis=1) == second.argmax(axis=1)).mean()


@pytest.fixture(params=["rendered", "real"])
def frame(request):
    if request.param == "rendered":
        return Room().render().frame
    dataset = Dataset(request.getfixturevalue("data") / "nyuv2")
    return dataset.read(dataset.split("train")[0]).frame


def test_marginals_match_pydensecrf(frame):
    pytest.importorskip("pydensecrf")
    voxels, unaries = dense_crf.problem(frame, 13)
    parameters = uneven_parameters(13)
    ours = run(voxels, unaries, parameters)
    theirs = dense_crf.infer(WIDTHS.features(*voxels), unaries, parameters, 3)
    assert agreement(ours, run(voxels, unaries, parameters, iterations=0)) < 0.95
    assert agreement(ours, theirs) >= 0.995
    assert np.abs(ours - theirs).sum(axis=1).mean() < 0.005


def test_marginals_are_close_to_those_of_the_all_pairs_sum():
    voxels, truth = striped_wall(1000, 4)
    unaries, parameters = guesses(truth, 4), uneven_parameters(4)
    ours = run(voxels, unaries, parameters)
    exact = all_pairs(WIDTHS.features(*voxels), unaries, parameters, 3)
    assert agreement(unaries, exact) < 0.85
    assert agreement(ours, exact) > 0.95
    assert np.abs(ours - exact).mean() < 0.02


def test_noise_is_smoothed_away():
    voxels, truth = striped_wall(3000, 3)
    unaries = guesses(truth, 3)
    marginals, ideal = run(voxels, unaries, DenseCrfParameters.potts(3, 4, 4)), np.eye(3)[truth]
    assert agreement(marginals, ideal) > agreement(unaries, ideal) + 0.2


def test_without_kernels_the_unaries_remain():
    voxels, truth = striped_wall(100, 5)
    unaries = guesses(truth, 5)
    marginals = run(voxels, unaries, DenseCrfParameters.potts(5, 0, 0))
    np.testing.assert_allclose(marginals, softmax(unaries, axis=1), atol=1e-6)


@pytest.mark.bounds
@given(st.integers(0, 1200), st.integers(2, 40))
@example(0, 13)
@example(1, 2)
@example(600, 255)
def test_any_thread_count_gives_the_same_probabilities(count, classes):
    voxels, truth = striped_wall(count, classes)
    arguments = (voxels, guesses(truth, classes), uneven_parameters(classes))
    marginals = run(*arguments)
    assert (marginals.shape, marginals.dtype) == ((count, classes), np.float32)
    np.testing.assert_allclose(marginals.sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(run(*arguments, workers=Workers(3)), marginals)


def test_classes_of_probability_zero_are_harmless():
    voxels, truth = striped_wall(200, 3)
    certain = np.where(np.eye(3)[truth], 0, -np.inf)
    marginals = run(voxels, certain, uneven_parameters(3))
    np.testing.assert_allclose(marginals, np.eye(3)[truth], atol=1e-6)


@pytest.mark.parametrize(("count", "classes"), [(9, 3), (10, 4)])
def test_unaries_of_another_shape_are_refused(count, classes):
    voxels, _ = striped_wall(10, 3)
    with pytest.raises(ValueError, match="shape"):
        run(voxels, np.zeros((count, classes)), uneven_parameters(3))
