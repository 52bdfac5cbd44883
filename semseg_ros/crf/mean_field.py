"""Mean-field inference in a dense CRF over voxels (thesis, 3.4; Krähenbühl and Koltun 2011).

Inside, arrays are CxN, a row for each class, so that every loop over voxels vectorises.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, FloatArray
from semseg_ros.common.jit import kernel
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.dense_settings import Widths
from semseg_ros.crf.lanes import LANES
from semseg_ros.crf.lattice import Lattice

# Keeps log(0) finite, and probabilities clear of the denormal floats that are slow to compute with.
MIN_LOG_PROBABILITY = -30.0
SMOOTHNESS, APPEARANCE = KERNELS = range(2)  # Their order in `Lattices` and in messages.
_TILE = 512  # Voxels that are worked on together, within the fastest cache.


@dataclass(frozen=True, eq=False)
class DenseCrfParameters:
    """What is learned. With marginals Q, each iteration sets Q to the softmax over classes of

        unary_scale * log_probabilities + bias
        + smoothness_weight * smoothness(Q) - appearance_weight * compatibility @ appearance(Q)

    The smoothness kernel has a Potts model (equation 3.13). The appearance kernel has the
    symmetric CxC `compatibility`: the cost of two classes on near voxels of like colour.
    """

    unary_scale: float
    bias: Float32Array  # C
    smoothness_weight: float
    appearance_weight: float
    compatibility: FloatArray

    @classmethod
    def potts(
        cls, classes: int, smoothness_weight: float, appearance_weight: float
    ) -> DenseCrfParameters:
        """Hand-set parameters: the unaries as they are, and one cost for all unlike classes."""
        return cls(
            unary_scale=1.0,
            bias=np.zeros(classes, np.float32),
            smoothness_weight=smoothness_weight,
            appearance_weight=appearance_weight,
            compatibility=1 - np.eye(classes, dtype=np.float32),
        )

    @property
    def classes(self) -> int:
        return len(self.bias)

    def pairwise_scores(self, messages: Float32Array) -> Float32Array:
        """CxN: what the 2xCxN messages add to each class's score (the compatibility transform)."""
        coupling = np.ascontiguousarray(-self.appearance_weight * self.compatibility, np.float32)
        return _weigh_messages(messages, np.float32(self.smoothness_weight), coupling)


class Lattices(NamedTuple):
    """The two Gaussian kernels between a frame's voxels (equations 3.11 and 3.12)."""

    smoothness: Lattice
    appearance: Lattice

    def filter(
        self, values: Float32Array, workers: Workers, transposed: bool = False
    ) -> Float32Array:
        """2xCxN: the CxN `values` filtered with each kernel."""
        messages = np.empty((len(KERNELS), *values.shape), np.float32)

        def filter_rows(job: tuple[int, slice]) -> None:
            which, rows = job
            self[which].filter(values[rows], messages[which, rows], transposed)

        # The smoothness lattice is several times the larger, so a thread for each kernel would be
        # uneven. Jobs are split by classes too.
        row_blocks = [slice(first, first + LANES) for first in range(0, len(values), LANES)]
        workers.map(filter_rows, product(KERNELS, row_blocks))
        return messages


class Iteration(NamedTuple):
    messages: Float32Array  # 2xCxN: the previous marginals, filtered with each kernel.
    marginals: Float32Array  # CxN


def build_lattices(
    points: Float32Array,
    normals: Float32Array,
    lab: Float32Array,
    widths: Widths,
    workers: Workers = SERIAL,
) -> Lattices:
    """From the voxels' positions (m), unit normals and CIELAB colours, each Nx3."""
    smoothness, appearance = workers.map(Lattice, widths.features(points, normals, lab))
    return Lattices(smoothness=smoothness, appearance=appearance)


def infer(
    lattices: Lattices,
    log_probabilities: FloatArray,
    parameters: DenseCrfParameters,
    iterations: int,
    workers: Workers = SERIAL,
) -> Float32Array:
    """The voxels' class probabilities (NxC) from a classifier's, as logarithms (NxC)."""
    unaries = as_unaries(log_probabilities)
    for iteration in iterate(lattices, unaries, parameters, iterations, workers):
        marginals = iteration.marginals
    return np.ascontiguousarray(marginals.T)


def as_unaries(log_probabilities: FloatArray) -> Float32Array:
    """NxC log-probabilities as `iterate` takes them: CxN, and finite."""
    unaries = np.array(log_probabilities.T, np.float32, order="C")
    return np.fmax(unaries, MIN_LOG_PROBABILITY, out=unaries)


def iterate(
    lattices: Lattices,
    unaries: Float32Array,
    parameters: DenseCrfParameters,
    iterations: int,
    workers: Workers = SERIAL,
) -> Iterator[Iteration]:
    """Mean field (3.4.1). Yields the start, which has no messages yet, and then each iteration."""
    classes = parameters.classes
    shape = (classes, lattices.smoothness.points)
    if unaries.shape != shape or parameters.compatibility.shape != (classes, classes):
        raise ValueError(f"unaries of shape {unaries.shape} for {shape} classes and voxels")
    unary_scores = unaries * np.float32(parameters.unary_scale)
    unary_scores += parameters.bias.astype(np.float32)[:, None]

    marginals = _softmax_in_place(unary_scores.copy())
    yield Iteration(messages=np.empty(0, np.float32), marginals=marginals)
    for _ in range(iterations):
        messages = lattices.filter(marginals, workers)  # Message passing.
        scores = parameters.pairwise_scores(messages)  # Compatibility transform.
        scores += unary_scores  # Local update.
        marginals = _softmax_in_place(scores)  # Normalisation.
        yield Iteration(messages=messages, marginals=marginals)


@kernel
def _weigh_messages(
    messages: Float32Array, smoothness_weight: np.float32, coupling: Float32Array
) -> Float32Array:
    """`smoothness_weight * smoothness + coupling @ appearance`, without waking BLAS's threads."""
    _, classes, voxels = messages.shape
    scores = np.empty((classes, voxels), np.float32)
    for first in range(0, voxels, _TILE):
        end = first + _TILE
        for label in range(classes):
            total = scores[label, first:end]
            smoothness = messages[SMOOTHNESS, label, first:end]
            for i in range(len(total)):
                total[i] = smoothness_weight * smoothness[i]
            for source_label in range(classes):
                factor = coupling[label, source_label]
                appearance = messages[APPEARANCE, source_label, first:end]
                for i in range(len(total)):
                    total[i] += factor * appearance[i]
    return scores


def _softmax_in_place(scores: Float32Array) -> Float32Array:
    """Unlike `common.softmax`, this takes CxN, makes no copy and gives no denormal floats."""
    scores -= scores.max(axis=0)
    np.maximum(scores, MIN_LOG_PROBABILITY, out=scores)
    np.exp(scores, out=scores)
    scores *= 1 / scores.sum(axis=0)
    return scores
