"""Training the MLP: AdamW on the cross entropy, with dropout and optional mixup."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Float32Array, Int64Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.mlp.network import Mlp

BATCH = 256  # Segments.
MIN_STEPS = 300  # Small datasets need more passes.
WARM_UP_STEPS = 100  # The learning rate rises over these.
STATISTICS_BATCHES = 40  # The inputs' means and deviations are taken from this many.
MIN_DEVIATION = 1e-3  # An input that varies less is ignored.
MASK_BATCHES = 16  # The length of the one dropout mask that all steps take windows from.
MAX_MIXUP_SHARE = 0.5

# How fast Adam's moments follow the gradient: 1 - beta1 and 1 - beta2.
_MEAN_RATE, _SQUARE_RATE = np.float32(0.1), np.float32(0.01)
_EPSILON = np.float32(1e-8)
_MIN_GRADIENT = np.float32(1e-15)  # Else a dead unit's moments would sink into slow subnormals.


class MlpSettings(Settings):
    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        default=(192, 96), max_length=4
    )
    epochs: float = Field(default=2, gt=0, le=100)
    rate: float = Field(default=0.003, gt=0, le=1)  # The learning rate.
    decay: float = Field(default=0.1, ge=0, le=10)  # Of the weights.
    dropout: float = Field(default=0.1, ge=0, lt=1)  # Of the inputs.
    # A segment is drawn by its size to this power. Below 1 that favours the small segments, which
    # hold most of the variety.
    size_power: float = Field(default=0.7, ge=0, le=1)
    mixup: bool = False  # Train on blends of two segments and of their labels (Zhang et al. 2018).
    balance: float = Field(default=0.3, ge=0, le=1)  # As for forests.


def fit_mlp(
    inputs: Callable[[Int64Array], Float32Array],
    class_counts: Float32Array,
    rows: Int64Array,
    settings: MlpSettings,
    rng: np.random.Generator,
) -> Mlp:
    """Train on some `rows` of N segments.

    `inputs` gives a fresh array of the inputs of any rows. `class_counts` (NxC) holds each
    segment's voxels of each class, which give both its target and how often it is drawn.
    """
    batches = _draw_batches(class_counts, rows, settings, rng)
    mean, scale = _standardization(inputs(batches[:STATISTICS_BATCHES].reshape(-1)))
    mlp = _random_mlp([len(mean), *settings.hidden, class_counts.shape[1]], rng)
    optimizer = _AdamW(mlp.weights + mlp.biases, settings.decay)
    # Windows onto one large mask cost far less than fresh random numbers. The mask also scales.
    kept = rng.random((MASK_BATCHES * BATCH, len(mean))) >= settings.dropout
    mask = (kept * scale / (1 - settings.dropout)).astype(np.float32)

    for step, batch in enumerate(batches):
        window = rng.integers(len(mask) - BATCH)
        values = inputs(batch)
        values -= mean
        values *= mask[window : window + BATCH]
        targets = class_counts[batch] / class_counts[batch].sum(axis=1, keepdims=True)
        if settings.mixup:
            shares = MAX_MIXUP_SHARE * rng.random((BATCH, 1), np.float32)
            values += shares * (values[::-1] - values)
            targets += shares * (targets[::-1] - targets)
        warm_up = min((step + 1) / WARM_UP_STEPS, 1)
        cool_down = 1 - step / len(batches)
        optimizer.step(gradients(mlp, values, targets), settings.rate * warm_up * cool_down)

    # Fold the standardisation into the first layer.
    mlp.weights[0] *= scale[:, None]
    mlp.biases[0] -= mean @ mlp.weights[0]
    return mlp


def gradients(mlp: Mlp, inputs: Float32Array, targets: Float32Array) -> list[Float32Array]:
    """Of the mean cross entropy, for the weights and then the biases, by backpropagation."""
    activations = mlp.activations(inputs)
    error = (activations[-1] - targets) / len(inputs)
    weight_gradients, bias_gradients = [], []
    for layer in reversed(range(len(mlp.weights))):
        weight_gradients.append(activations[layer].T @ error)
        bias_gradients.append(error.sum(axis=0))
        if layer:
            error = (error @ mlp.weights[layer].T) * (activations[layer] > 0)
    return weight_gradients[::-1] + bias_gradients[::-1]


def _draw_batches(
    class_counts: Float32Array, rows: Int64Array, settings: MlpSettings, rng: np.random.Generator
) -> Int64Array:
    """Steps x BATCH of the `rows`."""
    steps = max(round(settings.epochs * len(rows) / BATCH), MIN_STEPS)
    sizes = class_counts[rows].sum(axis=1, dtype=np.float64)
    sampling_weights = sizes**settings.size_power
    return rng.choice(rows, (steps, BATCH), p=sampling_weights / sampling_weights.sum())


def _standardization(sample: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Each column's mean, and the factor that gives it a deviation of 1."""
    deviation = sample.std(axis=0)
    deviation[deviation <= MIN_DEVIATION] = np.inf
    return sample.mean(axis=0), 1 / deviation


def _random_mlp(sizes: list[int], rng: np.random.Generator) -> Mlp:
    weights, biases = [], []
    for inputs, outputs in pairwise(sizes):
        weights.append(rng.standard_normal((inputs, outputs), np.float32) / math.sqrt(inputs))
        biases.append(np.zeros(outputs, np.float32))
    return Mlp(weights=weights, biases=biases)


class _AdamW:
    """Updates the parameters in place. A warm-up must stand in for Adam's bias correction."""

    def __init__(self, parameters: list[Float32Array], weight_decay: float) -> None:
        self._parameters = parameters
        self._weight_decay = weight_decay
        self._means = [np.zeros(parameter.size, np.float32) for parameter in parameters]
        self._squares = [np.zeros(parameter.size, np.float32) for parameter in parameters]

    def step(self, gradients: list[Float32Array], rate: float) -> None:
        for parameter, gradient, means, squares in zip(
            self._parameters, gradients, self._means, self._squares, strict=True
        ):
            is_bias = parameter.ndim == 1
            decay = 0.0 if is_bias else self._weight_decay
            _update(parameter.reshape(-1), gradient.reshape(-1), means, squares, rate, decay)


@kernel
def _update(
    values: Float32Array,
    gradients: Float32Array,
    means: Float32Array,
    squares: Float32Array,
    rate: float,
    decay: float,
) -> None:
    step_size = np.float32(rate)
    retained = np.float32(1 - rate * decay)
    for i in range(values.size):
        gradient = gradients[i] + _MIN_GRADIENT
        means[i] += _MEAN_RATE * (gradient - means[i])
        squares[i] += _SQUARE_RATE * (gradient * gradient - squares[i])
        step = step_size * means[i] / (np.sqrt(squares[i]) + _EPSILON)
        values[i] = retained * values[i] - step
