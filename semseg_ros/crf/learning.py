"""Learning the dense CRF's parameters by gradients through mean field (thesis, 3.4.2).

The objective is the mean over classes of a soft intersection over union (Krähenbühl and Koltun
2013): marginals stand in for labels, and the counts are summed over all frames before dividing.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    FloatArray,
    UInt8Array,
)
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.mean_field import (
    APPEARANCE,
    SMOOTHNESS,
    DenseCrfParameters,
    Lattices,
    as_unaries,
    iterate,
)
from semseg_ros.errors import SettingsError
from semseg_ros.frame import UNLABELLED

MIN_IMPROVEMENT = 1e-6  # Of the objective. Below this, a step only chases the rounding of float32.
_SCALARS = 3  # A packed vector starts with the unary scale and the two kernel weights.


class CrfExample:
    """A frame to learn from: NxC log-probabilities, and each voxel's class or UNLABELLED."""

    def __init__(
        self, lattices: Lattices, log_probabilities: FloatArray, truth: UInt8Array
    ) -> None:
        self.lattices = lattices
        self.unaries = as_unaries(log_probabilities)
        self.truth = truth

    def masks(self) -> tuple[BoolArray, BoolArray]:
        """Which voxels are of each class, and which are known to be of another: CxN each."""
        labels = np.arange(len(self.unaries), dtype=np.uint8)
        positives = self.truth == labels[:, None]
        negatives = ~positives & (self.truth != UNLABELLED)
        return positives, negatives


def learn(
    examples: Sequence[CrfExample],
    start: DenseCrfParameters,
    *,
    iterations: int,
    l2_weight: float,
    steps: int,
    progress: Callable[[float], None] | None = None,
    workers: Workers = SERIAL,
) -> DenseCrfParameters:
    """Maximise the soft IoU (0..1) less `l2_weight / 2` times the squared distance from `start`.

    L-BFGS takes at most `steps` steps, and `progress` gets that objective after each. The unary
    scale and the kernel weights stay at or above 0.
    """
    from scipy.optimize import minimize  # Slow to import, and a robot only predicts.

    origin = pack(start)
    objective = 0.0

    def loss(vector: Float64Array) -> tuple[float, Float64Array]:
        nonlocal objective
        iou, gradient = soft_iou(examples, unpack(vector, start.classes), iterations, workers)
        offset = vector - origin
        objective = iou - l2_weight / 2 * float(offset @ offset)
        return -objective, l2_weight * offset - gradient

    result = minimize(
        loss,
        origin,
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * _SCALARS + [(None, None)] * (len(origin) - _SCALARS),
        callback=lambda _: progress(objective) if progress else None,
        options={"maxiter": steps, "maxfun": 2 * steps + 5, "ftol": MIN_IMPROVEMENT},
    )
    return unpack(result.x, start.classes)


def pack(parameters: DenseCrfParameters) -> Float64Array:
    """All parameters in one vector: the scalars, the bias and the upper half of the matrix."""
    scalars = (parameters.unary_scale, parameters.smoothness_weight, parameters.appearance_weight)
    upper_half = parameters.compatibility[np.triu_indices(parameters.classes)]
    return np.concatenate([scalars, parameters.bias, upper_half], dtype=float)


def unpack(vector: Float64Array, classes: int) -> DenseCrfParameters:
    """The inverse of `pack`."""
    scalars, bias, upper_half = np.split(vector, [_SCALARS, _SCALARS + classes])
    unary_scale, smoothness_weight, appearance_weight = scalars.tolist()
    rows, columns = np.triu_indices(classes)
    compatibility = np.empty((classes, classes), np.float32)
    compatibility[rows, columns] = compatibility[columns, rows] = upper_half
    return DenseCrfParameters(
        unary_scale=unary_scale,
        bias=bias.astype(np.float32),
        smoothness_weight=smoothness_weight,
        appearance_weight=appearance_weight,
        compatibility=compatibility,
    )


def soft_iou(
    examples: Sequence[CrfExample],
    parameters: DenseCrfParameters,
    iterations: int,
    workers: Workers = SERIAL,
) -> tuple[float, Float64Array]:
    """Equation 3.14 as a mean over the classes that occur, and its gradient, packed."""

    def count(example: CrfExample) -> Float64Array:
        *_, last = iterate(example.lattices, example.unaries, parameters, iterations)
        positives, negatives = example.masks()
        terms = (last.marginals * positives, last.marginals * negatives, positives)
        return np.array([term.sum(axis=1) for term in terms], float)

    totals = sum(workers.map(count, examples), np.zeros((3, parameters.classes)))
    true_positives, false_positives, class_sizes = totals
    classes_present = np.count_nonzero(class_sizes)
    if not classes_present:
        raise SettingsError(
            f"the CRF's {len(examples)} frames have no labelled voxel: give it labelled frames"
        )
    unions = np.maximum(class_sizes + false_positives, 1)
    # The derivatives of the objective by each class's two counts.
    d_true_positives = (class_sizes > 0) / unions / classes_present
    d_false_positives = -d_true_positives * true_positives / unions
    iou = float(d_true_positives @ true_positives)  # It is linear in the true positives.

    # Running each frame again costs less than keeping the iterations of all of them.
    def gradient(example: CrfExample) -> Float64Array:
        positives, negatives = example.masks()
        d_marginals = positives * d_true_positives.astype(np.float32)[:, None]
        d_marginals += negatives * d_false_positives.astype(np.float32)[:, None]
        return _backpropagate(example, parameters, iterations, d_marginals)

    return iou, np.sum(workers.map(gradient, examples), axis=0)


def _backpropagate(
    example: CrfExample, parameters: DenseCrfParameters, iterations: int, d_marginals: Float32Array
) -> Float64Array:
    """The packed gradient, from that by the last marginals. `d_x` is the derivative by x."""
    history = list(iterate(example.lattices, example.unaries, parameters, iterations))
    d_smoothness_weight = 0.0
    d_coupling = np.zeros(parameters.compatibility.shape)  # -appearance_weight * compatibility
    d_scores = _softmax_gradient(history[-1].marginals, d_marginals)
    d_unary_scores = d_scores.copy()
    for current, previous in pairwise(reversed(history)):
        d_smoothness_weight += float((d_scores * current.messages[SMOOTHNESS]).sum())
        d_coupling += np.einsum("cn,dn->cd", d_scores, current.messages[APPEARANCE])
        # The compatibility is symmetric, so only the filters need transposing.
        filtered = example.lattices.filter(d_scores, SERIAL, transposed=True)
        d_marginals = parameters.pairwise_scores(filtered)
        d_scores = _softmax_gradient(previous.marginals, d_marginals)
        d_unary_scores += d_scores
    # One parameter fills both of two mirrored entries, so their derivatives add up.
    d_symmetric = d_coupling + d_coupling.T - np.diag(np.diag(d_coupling))
    gradient = DenseCrfParameters(
        unary_scale=float((d_unary_scores * example.unaries).sum()),
        bias=d_unary_scores.sum(axis=1),
        smoothness_weight=d_smoothness_weight,
        appearance_weight=-float((d_coupling * parameters.compatibility).sum()),
        compatibility=-parameters.appearance_weight * d_symmetric,
    )
    return pack(gradient)


def _softmax_gradient(marginals: Float32Array, d_marginals: Float32Array) -> Float32Array:
    """The derivative by the CxN scores whose softmax is `marginals`."""
    return marginals * (d_marginals - (marginals * d_marginals).sum(axis=0))
