"""From class scores to probabilities. SciPy has this too, but is slow to import."""

import numpy as np

from semseg_ros.common.array_types import Float32Array


def softmax(scores: Float32Array) -> Float32Array:
    """The probabilities for each row of the NxC `scores`."""
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)
