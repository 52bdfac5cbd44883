"""DINOv2 as an ONNX graph, rearranged so that int8 keeps its accuracy.

A few channels of the network's tokens are far larger than the rest, and would use up the range of
8 bits. So the graph keeps tokens centred and in a rotated basis, which spreads those channels over
all (as in QuaRot, Ashkboos et al. 2024). A layer norm is then a division by the RMS; its gain and
offset, the layer scales and the rotations all fold into the matrices, at no cost when running.
"""

from collections.abc import Sequence

import numpy as np
from scipy.fft import dct
from scipy.linalg import hadamard

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.features.backbone.onnx_graph import OnnxGraph
from semseg_ros.features.backbone.weights import HEAD_WIDTH, PATCH, Weights

# The network was trained on RGB that these standardise.
_MEAN = np.array([0.485, 0.456, 0.406]) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225]) * 255
_NORM_EPSILON = 1e-6


def build(weights: Weights, taps: Sequence[int], int8: bool) -> bytes:
    """The ONNX model, up to the last block that is tapped.

    Its inputs are `pixels` (1xNx588: each patch's rows, columns and RGB, 0..255) and `positions`
    (1xNxW, from `position_table`). Its output is 1x(1 + N)x(W taps), the class token first.
    """
    width = weights.network.width
    network = _Network(weights, int8)
    states = [network.embed("pixels", "positions")]
    for block in range(max(taps)):
        states.append(network.block(states[-1], f"encoder.layer.{block}"))
    tapped = [network.read_out(states[tap]) for tap in taps]
    output = network.graph.add("Concat", *tapped, axis=-1)
    return network.graph.serialize(
        inputs={"pixels": (1, "patches", 3 * PATCH**2), "positions": (1, "patches", width)},
        outputs={output: (1, "tokens", width * len(taps))},
    )


def position_table(weights: Weights) -> Float32Array:
    """The embeddings of the 37x37 patch positions seen in training: Wx37x37."""
    table = weights["embeddings.position_embeddings"][0, 1:] @ _token_basis(weights)
    side = round(len(table) ** 0.5)
    return np.ascontiguousarray(table.T, np.float32).reshape(-1, side, side)


def _token_basis(weights: Weights) -> Float64Array:
    """Centres a token, and then rotates it."""
    identity = np.eye(weights.network.width)
    return (identity - 1 / len(identity)) @ dct(identity, type=4, norm="ortho")


class _Network:
    """Adds the layers to `graph`. Each method takes and returns the names of values in it."""

    def __init__(self, weights: Weights, int8: bool) -> None:
        self.graph = OnnxGraph()
        self._weights = weights
        self._int8 = int8
        self._width = weights.network.width
        self._heads = self._width // HEAD_WIDTH
        self._basis = _token_basis(weights)
        # Attention mixes values within a head only, so each head has a rotation of its own.
        head_basis = hadamard(HEAD_WIDTH) / np.sqrt(HEAD_WIDTH)
        self._value_basis = np.kron(np.eye(self._heads), head_basis)

    def embed(self, pixels: str, positions: str) -> str:
        graph, weights = self.graph, self._weights
        name = "embeddings.patch_embeddings.projection"
        filters = weights[f"{name}.weight"].transpose(0, 2, 3, 1) / _DEVIATION
        bias = weights[f"{name}.bias"] - (filters * _MEAN).sum(axis=(1, 2, 3))
        matrix = filters.reshape(self._width, -1).T
        patches = graph.linear(pixels, matrix @ self._basis, bias @ self._basis, int8=False)
        patch_tokens = graph.add("Add", patches, positions)
        class_position = weights["embeddings.position_embeddings"][:, :1]
        class_token = weights["embeddings.cls_token"] + class_position
        return graph.add("Concat", class_token @ self._basis, patch_tokens, axis=1)

    def block(self, tokens: str, name: str) -> str:
        tokens = self.graph.add("Add", tokens, self._attention(tokens, name))
        return self.graph.add("Add", tokens, self._mlp(tokens, name))

    def read_out(self, tokens: str) -> str:
        """The final layer norm, back in the network's own basis."""
        matrix = self._basis.T * self._weights["layernorm.weight"]
        bias = self._weights["layernorm.bias"]
        return self.graph.linear(self._normalize(tokens), matrix, bias, int8=False)

    def _attention(self, tokens: str, name: str) -> str:
        graph = self.graph
        normalized = self._normalize(tokens)
        projections = []
        for part in ("query", "key", "value"):
            matrix, bias = self._layer_after_norm(
                f"{name}.norm1", f"{name}.attention.attention.{part}"
            )
            if part == "value":
                matrix, bias = matrix @ self._value_basis, bias @ self._value_basis
            projections.append(graph.linear(normalized, matrix, bias, self._int8))
        attended = graph.add_fused("MultiHeadAttention", *projections, num_heads=self._heads)
        matrix, bias = self._layer_into_residual(
            f"{name}.attention.output.dense", f"{name}.layer_scale1"
        )
        return graph.linear(attended, self._value_basis.T @ matrix, bias, self._int8)

    def _mlp(self, tokens: str, name: str) -> str:
        graph = self.graph
        matrix, bias = self._layer_after_norm(f"{name}.norm2", f"{name}.mlp.fc1")
        hidden = graph.linear(self._normalize(tokens), matrix, bias, self._int8)
        matrix, bias = self._layer_into_residual(f"{name}.mlp.fc2", f"{name}.layer_scale2")
        if not self._int8:
            return graph.linear(graph.add_fused("Gelu", hidden), matrix, bias, int8=False)
        # The error of GELU's tanh form vanishes beside that of 8 bits.
        hidden = graph.add_fused("FastGelu", hidden)
        # GELU's output cannot be rotated, so each token is scaled to the range of 8 bits instead.
        # Adding 1 keeps the scale positive, and keeps a small token's negative values small.
        largest = graph.add("ReduceMax", hidden, axes=[-1])
        scales = graph.add("Add", largest, np.ones(1))
        scaled = graph.linear(graph.add("Div", hidden, scales), matrix, None, int8=True)
        return graph.add("Add", graph.add("Mul", scaled, scales), bias)

    def _normalize(self, tokens: str) -> str:
        return self.graph.add(
            "SimplifiedLayerNormalization",
            tokens,
            np.ones(self._width),
            epsilon=_NORM_EPSILON,
            axis=-1,
        )

    def _layer_after_norm(self, norm: str, layer: str) -> tuple[Float64Array, Float64Array]:
        """Matrix and bias of a layer that follows a layer norm."""
        gain, offset = self._weights[f"{norm}.weight"], self._weights[f"{norm}.bias"]
        matrix, bias = self._weights[f"{layer}.weight"].T, self._weights[f"{layer}.bias"]
        return (self._basis.T * gain) @ matrix, offset @ matrix + bias

    def _layer_into_residual(self, layer: str, scale: str) -> tuple[Float64Array, Float64Array]:
        """Matrix and bias of a layer whose scaled output is added to the tokens."""
        to_tokens = self._weights[f"{scale}.lambda1"][:, None] * self._basis
        matrix, bias = self._weights[f"{layer}.weight"].T, self._weights[f"{layer}.bias"]
        return matrix @ to_tokens, bias @ to_tokens
