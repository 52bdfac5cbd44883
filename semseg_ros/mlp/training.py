"""A small perceptron that turns a segment's features into class beliefs for a later stage."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.mlp.network import Mlp

BATCH = 256
MIN_STEPS = 300  # Small datasets need more passes.


class MlpSettings(Settings):
    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        default=(192, 96), max_length=4
    )
    epochs: float = Field(default=2, gt=0, le=100)
    rate: float = Field(default=0.003, gt=0, le=1)
    decay: float = Field(default=0.1, ge=0, le=10)
    dropout: float = Field(default=0.1, ge=0, lt=1)  # Of the inputs.
    # A segment is drawn by its size to this power. Small ones are most of the variety.
    size_power: float = Field(default=0.7, ge=0, le=1)
    mixup: bool = False  # Train on blends of two segments and of their labels (Zhang et al. 2018).
    balance: float = Field(default=0.3, ge=0, le=1)  # As for forests.


def fit_mlp(
    inputs: Callable[[Array], Array],
    masses: Array,
    rows: Array,
    settings: MlpSettings,
    rng: np.random.Generator,
) -> Mlp:
    """AdamW on the cross entropy of the given rows, each drawn as often as its NxC `masses` say."""
    totals = masses[rows].sum(axis=1, dtype=np.float64)
    steps = max(round(settings.epochs * len(rows) / BATCH), MIN_STEPS)
    odds = totals**settings.size_power
    batches = rng.choice(rows, (steps, BATCH), p=odds / odds.sum())
    sample = inputs(batches[:40].reshape(-1))
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    scale = 1 / np.where(deviation > 1e-3, deviation, np.float32(np.inf))

    shapes = list(pairwise([len(mean), *settings.hidden, masses.shape[1]]))
    head = Mlp(
        [rng.standard_normal(shape, np.float32) / math.sqrt(shape[0]) for shape in shapes],
        [np.zeros(shape[1], np.float32) for shape in shapes],
    )
    parameters = head.weights + head.biases
    moments = [np.zeros((2, parameter.size), np.float32) for parameter in parameters]
    # Windows onto one large mask cost far less than fresh random numbers.
    kept = rng.random((16 * BATCH, len(mean))) >= settings.dropout
    masks = (kept * scale / (1 - settings.dropout)).astype(np.float32)
    for step, batch in enumerate(batches):
        start = rng.integers(len(masks) - BATCH)
        values = inputs(batch)
        values -= mean
        values *= masks[start : start + BATCH]
        targets = masses[batch] / masses[batch].sum(axis=1, keepdims=True)
        if settings.mixup:
            shares = 0.5 * rng.random((BATCH, 1), np.float32)
            values += shares * (values[::-1] - values)
            targets += shares * (targets[::-1] - targets)
        rate = settings.rate * min((step + 1) / 100, 1) * (1 - step / steps)
        for parameter, gradient, moment in zip(
            parameters, gradients(head, values, targets), moments, strict=True
        ):
            decay = settings.decay if parameter.ndim == 2 else 0.0
            _adam(parameter.reshape(-1), gradient.reshape(-1), moment, rate, decay)
    # Fold the standardisation into the first layer.
    head.weights[0] *= scale[:, None]
    head.biases[0] -= mean @ head.weights[0]
    return head


def gradients(head: Mlp, inputs: Array, targets: Array) -> list[Array]:
    """Of the mean cross entropy, for the weights and then the biases."""
    layers = head.activations(inputs)
    error = (layers[-1] - targets) / len(inputs)
    weights, biases = [], []
    for index in reversed(range(len(head.weights))):
        weights.append(layers[index].T @ error)
        biases.append(error.sum(axis=0))
        if index:
            error = (error @ head.weights[index].T) * (layers[index] > 0)
    return weights[::-1] + biases[::-1]


@kernel
def _adam(values: Array, gradient: Array, moments: Array, rate: float, decay: float) -> None:
    step, keep, tiny = np.float32(rate), np.float32(1 - rate * decay), np.float32(1e-15)
    for i in range(values.size):
        slope = gradient[i] + tiny  # A dead unit's moments would sink into slow subnormals.
        moments[0, i] += np.float32(0.1) * (slope - moments[0, i])
        moments[1, i] += np.float32(0.01) * (slope * slope - moments[1, i])
        values[i] = keep * values[i] - step * moments[0, i] / (
            np.sqrt(moments[1, i]) + np.float32(1e-8)
        )
