"""The layers of the MLP: ReLU between them, and a softmax at the end."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array
from semseg_ros.common.softmax import softmax


@dataclass(frozen=True)
class Mlp:
    weights: list[Float32Array]  # For each layer, inputs x outputs.
    biases: list[Float32Array]

    def predict(self, inputs: Float32Array) -> Float32Array:
        """SxC probabilities from SxF inputs."""
        return self.activations(inputs)[-1]

    def activations(self, inputs: Float32Array) -> list[Float32Array]:
        """The inputs, the hidden layers and the probabilities."""
        return [inputs, *self.forward(inputs @ self.weights[0])]

    def forward(self, products: Float32Array) -> list[Float32Array]:
        """The hidden layers and the probabilities, from the inputs times the first weights.

        It starts there because a caller whose rows share inputs can get those products cheaply.
        """
        hidden_layers = []
        scores = products + self.biases[0]
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            hidden = np.maximum(scores, 0, out=scores)
            hidden_layers.append(hidden)
            scores = hidden @ weight + bias
        return [*hidden_layers, softmax(scores)]

    def arrays(self) -> dict[str, Array]:
        weights = {f"weight{layer}": weight for layer, weight in enumerate(self.weights)}
        biases = {f"bias{layer}": bias for layer, bias in enumerate(self.biases)}
        return weights | biases

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], sizes: list[int]) -> Mlp:
        """`sizes` are the layers' widths, from input to output."""
        weights, biases = [], []
        for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
            weights.append(arrays[f"weight{layer}"].astype(np.float32).reshape(inputs, outputs))
            biases.append(arrays[f"bias{layer}"].astype(np.float32).reshape(outputs))
        return cls(weights=weights, biases=biases)
