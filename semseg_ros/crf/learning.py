"""Learning the CRF's parameters by gradients through its mean-field iterations.

The objective is the mean over classes of a soft intersection over union (Krähenbühl and Koltun
2013): marginals stand in for labels, and the counts are summed over all frames before dividing.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.mean_field import Lattices, Parameters, as_unaries, combine, iterate
from semseg_ros.errors import SettingsError
from semseg_ros.frame import UNLABELLED


class CrfExample:
    """A frame to learn from: NxC log-probabilities and each voxel's class (uint8, 255 if void)."""

    def __init__(self, lattices: Lattices, log_probabilities: Array, truth: Array) -> None:
        self.lattices = lattices
        self.unaries = as_unaries(log_probabilities)
        self.truth = truth

    def masks(self) -> tuple[Array, Array]:
        """Which voxels are of each class, and which are known to be of another: bool CxN each."""
        own = self.truth == np.arange(len(self.unaries), dtype=np.uint8)[:, None]
        return own, ~own & (self.truth != UNLABELLED)


def learn(
    examples: Sequence[CrfExample],
    start: Parameters,
    *,
    iterations: int = 3,
    l2_weight: float = 1e-3,
    steps: int = 25,
    progress: Callable[[float], None] | None = None,
    workers: Workers = SERIAL,
) -> Parameters:
    """Maximise the soft IoU (0..1) less `pull / 2` times the squared distance from `start`.

    L-BFGS takes at most `steps` steps, and `progress` gets that objective after each. The unary
    scale and the kernel weights stay at or above 0.
    """
    from scipy.optimize import minimize  # Slow to import, and a robot only predicts.

    origin = pack(start)
    objective = 0.0

    def loss(vector: Array) -> tuple[float, Array]:
        nonlocal objective
        score, gradient = soft_iou(examples, unpack(vector, len(start.bias)), iterations, workers)
        offset = vector - origin
        objective = score - l2_weight / 2 * float(offset @ offset)
        return -objective, l2_weight * offset - gradient

    result = minimize(
        loss,
        origin,
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * 3 + [(None, None)] * (len(origin) - 3),
        callback=lambda _: progress(objective) if progress else None,
        # Below this gain, a step only chases the rounding of float32.
        options={"maxiter": steps, "maxfun": 2 * steps + 5, "ftol": 1e-6},
    )
    return unpack(result.x, len(start.bias))


def pack(parameters: Parameters) -> Array:
    """All parameters in one vector: the scale, the weights, the bias and half of the matrix."""
    weights = (parameters.unary_scale, parameters.smoothness_weight, parameters.appearance_weight)
    upper = parameters.compatibility[np.triu_indices(len(parameters.bias))]
    return np.concatenate([weights, parameters.bias, upper], dtype=float)


def unpack(vector: Array, classes: int) -> Parameters:
    """The inverse of `pack`."""
    scale, smoothness, appearance = vector[:3].tolist()
    rows, columns = np.triu_indices(classes)
    matrix = np.empty((classes, classes), np.float32)
    matrix[rows, columns] = matrix[columns, rows] = vector[3 + classes :]
    bias = vector[3 : 3 + classes].astype(np.float32)
    return Parameters(scale, bias, smoothness, appearance, matrix)


def soft_iou(
    examples: Sequence[CrfExample],
    parameters: Parameters,
    iterations: int,
    workers: Workers = SERIAL,
) -> tuple[float, Array]:
    """The mean over the classes that occur, and its gradient in the order of `pack`."""

    def count(example: CrfExample) -> Array:
        *_, last = iterate(example.lattices, example.unaries, parameters, iterations)
        own, other = example.masks()
        counts = (last.marginals * own, last.marginals * other, own)
        return np.array([voxels.sum(axis=1) for voxels in counts], float)

    totals = sum(workers.map(count, examples), np.zeros((3, len(parameters.bias))))
    hits, false_alarms, sizes = totals
    present = np.count_nonzero(sizes)
    if not present:
        raise SettingsError(
            f"the CRF's {len(examples)} frames have no labelled voxel: give it labelled frames"
        )
    hit_worth = (sizes > 0) / np.maximum(sizes + false_alarms, 1) / present
    alarm_worth = -hit_worth * hits / np.maximum(sizes + false_alarms, 1)

    # Running each frame again costs less than keeping the iterations of all of them.
    def gradient(example: CrfExample) -> Array:
        own, other = example.masks()
        slope = own * hit_worth.astype(np.float32)[:, None]
        slope += other * alarm_worth.astype(np.float32)[:, None]
        return _backpropagate(example, parameters, iterations, slope)

    return float(hit_worth @ hits), np.sum(workers.map(gradient, examples), axis=0)


def _backpropagate(
    example: CrfExample, parameters: Parameters, iterations: int, slope: Array
) -> Array:
    """The gradient in the order of `pack`, from that by the last marginals (`slope`, CxN)."""
    steps = list(iterate(example.lattices, example.unaries, parameters, iterations))
    weight, coupling = np.float32(parameters.smoothness_weight), parameters.coupling()
    by_weight, by_coupling = 0.0, np.zeros(coupling.shape)
    by_scores = _through_softmax(steps[-1].marginals, slope)
    by_prior = by_scores.copy()
    for step, earlier in pairwise(reversed(steps)):
        by_weight += float((by_scores * step.messages[0]).sum())
        by_coupling += np.einsum("cn,dn->cd", by_scores, step.messages[1])
        returned = example.lattices.filter(by_scores, SERIAL, transposed=True)
        by_scores = _through_softmax(earlier.marginals, combine(returned, weight, coupling))
        by_prior += by_scores
    # An entry off the diagonal stands on both sides of it.
    by_entry = by_coupling + by_coupling.T - np.diag(np.diag(by_coupling))
    return pack(
        Parameters(
            unary_scale=float((by_prior * example.unaries).sum()),
            bias=by_prior.sum(axis=1),
            smoothness_weight=by_weight,
            appearance_weight=-float((by_coupling * parameters.compatibility).sum()),
            compatibility=-parameters.appearance_weight * by_entry,
        )
    )


def _through_softmax(marginals: Array, slope: Array) -> Array:
    return marginals * (slope - (marginals * slope).sum(axis=0))
