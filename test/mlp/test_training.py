import numpy as np
import pytest

from semseg_ros.mlp.network import Mlp
from semseg_ros.mlp.training import MlpSettings, fit_mlp, gradients


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    mlp = Mlp([rng.normal(size=(3, 5)), rng.normal(size=(5, 2))], [rng.normal(size=5), np.zeros(2)])
    inputs, targets = rng.normal(size=(7, 3)), rng.dirichlet([1, 1], 7)

    def loss():
        return -(targets * np.log(mlp.predict(inputs))).sum() / 7

    derivatives = gradients(mlp, inputs, targets)
    for parameter, derivative in zip(mlp.weights + mlp.biases, derivatives, strict=True):
        before = loss()
        parameter.flat[1] += 1e-6
        assert (loss() - before) / 1e-6 == pytest.approx(derivative.flat[1], abs=1e-4)


@pytest.mark.parametrize("mixup", [False, True])
def test_it_learns_exclusive_or_from_unscaled_inputs(mixup):
    rng = np.random.default_rng(0)
    signs = rng.normal(size=(4000, 3))
    inputs = (signs * [500, 0.1, 0] + [3000, 1, 7]).astype(np.float32)
    labels = (signs[:, 0] * signs[:, 1] > 0).astype(int)
    settings = MlpSettings(hidden=[32], dropout=0, rate=0.02, mixup=mixup)
    class_counts = np.eye(2, dtype=np.float32)[labels]
    mlp = fit_mlp(lambda rows: inputs[rows], class_counts, np.arange(3000), settings, rng)
    assert (mlp.predict(inputs[3000:]).argmax(axis=1) == labels[3000:]).mean() > 0.95
