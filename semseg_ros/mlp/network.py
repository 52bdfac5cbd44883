"""The layers of the MLP."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from semseg_ros.common.array_types import Array


@dataclass(frozen=True)
class Mlp:
    weights: list[Array]
    biases: list[Array]

    def predict(self, inputs: Array) -> Array:
        """float32 SxC probabilities from SxF inputs."""
        return self.activations(inputs)[-1]

    def activations(self, inputs: Array) -> list[Array]:
        return [inputs, *self.onward(inputs @ self.weights[0])]

    def onward(self, products: Array) -> list[Array]:
        """The hidden layers and the probabilities, from the inputs times the first weights."""
        layers = [products + self.biases[0]]
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            layers.append(np.maximum(layers[-1], 0, out=layers[-1]) @ weight + bias)
        return [*layers[:-1], softmax(layers[-1])]

    def arrays(self) -> dict[str, Array]:
        weights = {f"weight{i}": weight for i, weight in enumerate(self.weights)}
        return weights | {f"bias{i}": bias for i, bias in enumerate(self.biases)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], sizes: list[int]) -> Mlp:
        """`sizes` are the layers' widths, from input to output."""
        layers = list(enumerate(pairwise(sizes)))
        return cls(
            [arrays[f"weight{i}"].astype(np.float32).reshape(shape) for i, shape in layers],
            [arrays[f"bias{i}"].astype(np.float32).reshape(shape[1]) for i, shape in layers],
        )


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
