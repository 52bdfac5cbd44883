"""Mean-field inference in a fully connected CRF over voxels (Krähenbühl and Koltun 2011).

Inside, arrays are CxN, a row for each class, so that every loop over voxels vectorises.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.crf.lanes import LANES
from semseg_ros.crf.lattice import Lattice
from semseg_ros.errors import SettingsError

# Keeps log(0) finite, and probabilities clear of the denormal floats that are slow to compute with.
MIN_LOG_PROBABILITY = -30.0
_TILE = 512  # Voxels that are worked on together, within the fastest cache.


@dataclass(frozen=True)
class Widths:
    """The kernels' standard deviations. The defaults are those of Wolf's thesis."""

    smoothness_range: float = 0.2  # m
    normal: float = 0.05  # rad
    appearance_range: float = 1.0  # m
    lightness: float = 12.0  # CIELAB L
    chroma: float = 3.0  # CIELAB a and b

    def __post_init__(self) -> None:
        if not all(width > 0 for width in astuple(self)):
            raise SettingsError(f"the CRF has {self}: each width must be above 0")

    def features(self, points: Array, normals: Array, lab: Array) -> tuple[Array, Array]:
        """float32 6xN features of the smoothness and the appearance kernel, in units of width."""
        smoothness = [self.smoothness_range] * 3 + [self.normal] * 3
        appearance = [self.appearance_range] * 3 + [self.lightness] + [self.chroma] * 2
        return _scaled(points, normals, smoothness), _scaled(points, lab, appearance)


@dataclass(frozen=True, eq=False)
class Parameters:
    """What is learned. With marginals Q, each iteration sets Q to the softmax over classes of

        unary_scale * log_probabilities + bias
        + smoothness_weight * smoothness(Q) - appearance_weight * compatibility @ appearance(Q)

    `compatibility` (symmetric CxC) is the cost of two classes on near voxels of like colour.
    """

    unary_scale: float
    bias: Array
    smoothness_weight: float
    appearance_weight: float
    compatibility: Array

    @classmethod
    def potts(cls, classes: int, smoothness_weight: float, appearance_weight: float) -> Parameters:
        """Hand-set parameters: the unaries as they are, and one cost for all unlike classes."""
        bias, costs = np.zeros(classes, np.float32), 1 - np.eye(classes, dtype=np.float32)
        return cls(1.0, bias, smoothness_weight, appearance_weight, costs)

    def coupling(self) -> Array:
        """float32 CxC: what each class's appearance message adds to each class's score."""
        return np.ascontiguousarray(-self.appearance_weight * self.compatibility, np.float32)


class Lattices(NamedTuple):
    """The two kernels between a frame's voxels."""

    smoothness: Lattice
    appearance: Lattice

    def filter(self, values: Array, workers: Workers, transposed: bool = False) -> Array:
        """float32 2xCxN: the CxN `values` under each kernel."""
        messages = np.empty((2, *values.shape), np.float32)

        # The smoothness lattice is several times the larger, so threads share it by classes.
        def run(job: tuple[int, slice]) -> None:
            which, rows = job
            self[which].filter(values[rows], messages[which, rows], transposed)

        blocks = [slice(first, first + LANES) for first in range(0, len(values), LANES)]
        workers.map(run, [(which, rows) for which in range(2) for rows in blocks])
        return messages


def build_lattices(
    points: Array, normals: Array, lab: Array, widths: Widths, workers: Workers = SERIAL
) -> Lattices:
    """From the voxels' positions (m), unit normals and CIELAB colours, each float32 Nx3."""
    return Lattices(*workers.map(Lattice, widths.features(points, normals, lab)))


def infer(
    lattices: Lattices,
    log_probabilities: Array,
    parameters: Parameters,
    iterations: int = 3,
    workers: Workers = SERIAL,
) -> Array:
    """The voxels' class probabilities (float32 NxC) from a classifier's, as logarithms (NxC)."""
    unaries = as_unaries(log_probabilities)
    for step in iterate(lattices, unaries, parameters, iterations, workers):
        marginals = step.marginals
    return np.ascontiguousarray(marginals.T)


def as_unaries(log_probabilities: Array) -> Array:
    """NxC log-probabilities as `iterate` takes them: float32 CxN, and finite."""
    unaries = np.array(log_probabilities.T, np.float32, order="C")
    return np.fmax(unaries, MIN_LOG_PROBABILITY, out=unaries)


class Step(NamedTuple):
    messages: Array  # 2xCxN: the last step's marginals under each kernel.
    marginals: Array  # CxN


def iterate(
    lattices: Lattices,
    unaries: Array,
    parameters: Parameters,
    iterations: int,
    workers: Workers = SERIAL,
) -> Iterator[Step]:
    """The start, which has no messages yet, and then each iteration."""
    shape = (len(parameters.bias), lattices.smoothness.points)
    if unaries.shape != shape or parameters.compatibility.shape != (shape[0], shape[0]):
        raise ValueError(f"unaries of shape {unaries.shape} for {shape} classes and voxels")
    prior = unaries * np.float32(parameters.unary_scale)
    prior += parameters.bias.astype(np.float32)[:, None]
    step = Step(np.empty(0), _softmax(prior.copy()))
    yield step
    weight, coupling = np.float32(parameters.smoothness_weight), parameters.coupling()
    for _ in range(iterations):
        messages = lattices.filter(step.marginals, workers)
        scores = combine(messages, weight, coupling)
        scores += prior
        step = Step(messages, _softmax(scores))
        yield step


@kernel
def combine(messages: Array, weight: np.float32, coupling: Array) -> Array:
    """`weight * messages[0] + coupling @ messages[1]`, without waking BLAS's own threads."""
    _, classes, voxels = messages.shape
    scores = np.empty((classes, voxels), np.float32)
    for first in range(0, voxels, _TILE):
        end = first + _TILE
        for label in range(classes):
            total, smooth = scores[label, first:end], messages[0, label, first:end]
            for i in range(len(total)):
                total[i] = weight * smooth[i]
            for other in range(classes):
                factor, alike = coupling[label, other], messages[1, other, first:end]
                for i in range(len(total)):
                    total[i] += factor * alike[i]
    return scores


def _softmax(scores: Array) -> Array:
    """Over classes, in place."""
    scores -= scores.max(axis=0)
    np.exp(np.maximum(scores, MIN_LOG_PROBABILITY, out=scores), out=scores)
    scores *= 1 / scores.sum(axis=0)
    return scores


def _scaled(points: Array, others: Array, widths: list[float]) -> Array:
    features = np.empty((6, len(points)), np.float32)
    features[:3], features[3:] = points.T, others.T
    features /= np.array(widths, np.float32)[:, None]
    return features
