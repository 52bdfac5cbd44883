"""DINOv2 stated plainly in NumPy, and random weights for it."""

import numpy as np
from scipy.special import erf, softmax


def random_weights(blocks, width=384):
    generator = np.random.default_rng(0)

    def noise(scale, *shape):
        return generator.normal(0, scale, shape).astype(np.float32)

    weights = {
        "embeddings.cls_token": noise(1, 1, 1, width),
        "embeddings.position_embeddings": noise(1, 1, 1370, width),
    }

    def layer(name, outputs, *inputs):
        shape = (outputs, *inputs)
        weights[f"{name}.weight"] = noise(0.05, *shape) if inputs else 1 + noise(0.3, outputs)
        weights[f"{name}.bias"] = noise(0.3, outputs)

    layer("embeddings.patch_embeddings.projection", width, 3, 14, 14)
    layer("layernorm", width)
    for block in (f"encoder.layer.{i}" for i in range(blocks)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            layer(f"{block}.attention.{part}", width, width)
        layer(f"{block}.mlp.fc1", 4 * width, width)
        layer(f"{block}.mlp.fc2", width, 4 * width)
        for half in "12":
            layer(f"{block}.norm{half}", width)
            weights[f"{block}.layer_scale{half}.lambda1"] = noise(0.5, width)
    return weights


def bicubic(size):
    """The matrix that resamples 37 values to `size`, as PyTorch does."""
    matrix = np.zeros((size, 37))
    for row, center in enumerate((np.arange(size) + 0.5) * 37 / size - 0.5):
        for source in int(np.floor(center)) + np.arange(-1, 3):
            d = abs(source - center)
            near, far = (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4)
            matrix[row, np.clip(source, 0, 36)] += near if d <= 1 else far
    return matrix


def features(weights, rgb, taps):
    """Of an image whose sides are multiples of 14."""

    def linear(x, name):
        matrix = weights[f"{name}.weight"]
        return x @ matrix.reshape(len(matrix), -1).T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    width = len(weights["layernorm.bias"])
    rows, columns = rgb.shape[0] // 14, rgb.shape[1] // 14
    image = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = image.reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3).reshape(-1, 588)
    positions = weights["embeddings.position_embeddings"][0]
    x = linear(patches, "embeddings.patch_embeddings.projection")
    x += np.kron(bicubic(rows), bicubic(columns)) @ positions[1:]
    x = np.vstack([weights["embeddings.cls_token"][0] + positions[0], x])
    outputs = []
    for block in (f"encoder.layer.{i}" for i in range(max(taps))):
        query, key, value = (
            linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{part}")
            .reshape(-1, width // 64, 64)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        mixed = softmax(query @ key.swapaxes(1, 2) / 8, axis=-1) @ value
        step = linear(mixed.swapaxes(0, 1).reshape(-1, width), f"{block}.attention.output.dense")
        x = x + step * weights[f"{block}.layer_scale1.lambda1"]
        hidden = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        step = linear(hidden * (1 + erf(hidden / np.sqrt(2))) / 2, f"{block}.mlp.fc2")
        x = x + step * weights[f"{block}.layer_scale2.lambda1"]
        outputs.append(norm(x, "layernorm")[1:].reshape(rows, columns, width))
    return np.concatenate([outputs[tap - 1] for tap in taps], axis=-1)
