"""Whitening features, so that what is common in a room no longer dominates their likeness."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array

_TINY = np.float32(1e-12)


class Whitening(NamedTuple):
    mean: Float32Array  # A
    matrix: Float32Array  # AxA

    @classmethod
    def fit(cls, samples: Float32Array, shrinkage: float) -> Whitening:
        """Each direction's variance is first raised by `shrinkage` times the mean variance."""
        variances, axes = np.linalg.eigh(np.cov(samples.T, bias=True))
        variances += shrinkage * variances.mean() + _TINY
        return cls(mean=samples.mean(axis=0), matrix=(axes / np.sqrt(variances)).astype(np.float32))

    def apply(self, features: Float32Array) -> Float32Array:
        return (features - self.mean) @ self.matrix


def unit_rows(vectors: Float32Array) -> Float32Array:
    """Scaled to a length of 1, so that their products are cosines."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)
