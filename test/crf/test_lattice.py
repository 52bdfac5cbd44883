import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.dense_crf import exact_kernel, striped_wall

from semseg_ros.crf.dense_settings import DenseCrfSettings
from semseg_ros.crf.lattice import Lattice
from semseg_ros.crf.vertices import find_vertices
from semseg_ros.errors import SettingsError

clouds = st.sampled_from([1.0, 4.0, 900_000.0]).flatmap(
    lambda reach: arrays(
        np.float32,
        st.tuples(st.just(6), st.integers(0, 20)),
        elements=st.floats(-reach, reach, width=32),
    )
)


def filtered(lattice, values, transposed=False):
    out = np.empty(values.shape, np.float32)
    lattice.filter(values.astype(np.float32), out, transposed)
    return out


@pytest.mark.parametrize("which", [0, 1], ids=["smoothness", "appearance"])
def test_filtering_is_close_to_the_all_pairs_sum(which):
    voxels, truth = striped_wall(1500, 4)
    features = DenseCrfSettings().widths().features(*voxels)[which]
    values = np.eye(4)[:, truth].copy()
    error = filtered(Lattice(features), values) - values @ exact_kernel(features)
    assert np.abs(error).mean() < 0.025


@pytest.mark.bounds
@given(clouds)
def test_each_point_lies_inside_a_simplex(features):
    vertices = find_vertices(features)
    assert (vertices.weights > -1e-6).all()
    np.testing.assert_allclose(vertices.weights.sum(axis=1), 1, atol=1e-5)
    assert all(len(set(corners)) == 7 for corners in vertices.corners)


@pytest.mark.bounds
@given(clouds)
def test_the_transposed_filter_is_the_transpose(features):
    lattice, identity = Lattice(features), np.eye(features.shape[1])
    matrix = filtered(lattice, identity)
    assert np.isfinite(matrix).all()
    np.testing.assert_allclose(filtered(lattice, identity, transposed=True), matrix.T, atol=1e-5)


def test_distant_points_never_mix():
    features = np.random.default_rng(0).uniform(-2000, 2000, (6, 50_000)).astype(np.float32)
    values = np.random.default_rng(1).random((1, 50_000))
    np.testing.assert_allclose(filtered(Lattice(features), values), values, atol=1e-5)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e12])
def test_a_point_out_of_reach_is_refused(value):
    with pytest.raises(SettingsError, match="kernel widths"):
        Lattice(np.full((6, 3), value, np.float32))
