"""Merging adjacent segments that look alike (thesis, section 4.2)."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.common.settings import Settings
from semseg_ros.segments.connected_components import find_root, number_sets
from semseg_ros.segments.regions import COUNT, FIRST, LAB, NORMAL, POINT, SECOND

_CONVEX_TOLERANCE = 0.01  # m that a centre may lie before the other's plane at an outer corner.
_CIE94_K1, _CIE94_K2 = 0.045, 0.015  # The standard's weights for chroma and hue.
_LAB_RANGE = 100  # From black to white.
_LIGHTNESS, _GREEN_RED, _BLUE_YELLOW = LAB, LAB + 1, LAB + 2
_EPSILON = 1e-9


class MergeSettings(Settings):
    """Two regions merge while the weighted mean of their differences is at most `threshold`."""

    threshold: float = Field(default=0.06, ge=0, le=2)
    colour: float = Field(default=1, ge=0, le=100)  # CIE94 / 100.
    normal: float = Field(default=1, ge=0, le=100)  # 1 - cosine.
    plane: float = Field(default=1, ge=0, le=100)  # The larger point-to-plane distance, in metres.
    # Scales the last two at outer corners, to join an object.
    convex: float = Field(default=1, ge=0, le=1)
    # Compare the regions grown so far, not the two segments that touch. This stops a region
    # from following a slow drift in colour or direction.
    regional: bool = True


class _Weights(NamedTuple):
    color: float  # w_c, w_n and w_p of equation 4.1, which sum to 1.
    normal: float
    plane: float
    convex: float


def merge_segments(
    means: Float32Array, edges: Int32Array, settings: MergeSettings
) -> tuple[Int32Array, int]:
    """The region of each segment, and their count. See `regions` for the inputs."""
    total = max(settings.colour + settings.normal + settings.plane, _EPSILON)
    weights = _Weights(
        color=settings.colour / total,
        normal=settings.normal / total,
        plane=settings.plane / total,
        convex=float(settings.convex),
    )
    distances = _edge_distances(means, edges, weights)
    close = np.flatnonzero(distances <= settings.threshold)
    closest_first = close[np.argsort(distances[close], kind="stable")]
    limit = settings.threshold if settings.regional else np.inf
    roots = np.arange(len(means), dtype=np.int32)
    _merge(means.copy(), edges.take(closest_first, axis=0), weights, limit, roots)
    return number_sets(roots, np.ones(len(roots), np.bool_))


@inline
def _shape_distance(means: Float32Array, a: Scalar, b: Scalar, weights: _Weights) -> float:
    """The weighted normal and point-to-plane terms of equation 4.1."""
    dot = offset_a = offset_b = squared_a = squared_b = 0.0
    for axis in range(3):
        step = means[b, POINT + axis] - means[a, POINT + axis]
        normal_a, normal_b = means[a, NORMAL + axis], means[b, NORMAL + axis]
        dot += normal_a * normal_b
        offset_a += normal_a * step
        offset_b -= normal_b * step
        squared_a += normal_a * normal_a
        squared_b += normal_b * normal_b
    length_a = np.sqrt(squared_a) + _EPSILON
    length_b = np.sqrt(squared_b) + _EPSILON
    normal_distance = 1 - dot / (length_a * length_b)
    plane_distance = max(abs(offset_a) / length_a, abs(offset_b) / length_b)
    distance = weights.normal * normal_distance + weights.plane * plane_distance
    is_convex = offset_a < _CONVEX_TOLERANCE and offset_b < _CONVEX_TOLERANCE
    return distance * weights.convex if is_convex else distance


@inline
def _cie94(means: Float32Array, a: Scalar, b: Scalar) -> float:
    """The CIE94 colour difference, made symmetric by using the mean chroma."""
    chroma_a = np.sqrt(means[a, _GREEN_RED] ** 2 + means[a, _BLUE_YELLOW] ** 2)
    chroma_b = np.sqrt(means[b, _GREEN_RED] ** 2 + means[b, _BLUE_YELLOW] ** 2)
    chroma = (chroma_a + chroma_b) / 2
    lightness_squared = (means[a, _LIGHTNESS] - means[b, _LIGHTNESS]) ** 2
    chroma_squared = (chroma_a - chroma_b) ** 2
    ab_squared = (means[a, _GREEN_RED] - means[b, _GREEN_RED]) ** 2
    ab_squared += (means[a, _BLUE_YELLOW] - means[b, _BLUE_YELLOW]) ** 2
    hue_squared = max(ab_squared - chroma_squared, 0.0)
    return np.sqrt(
        lightness_squared
        + chroma_squared / (1 + _CIE94_K1 * chroma) ** 2
        + hue_squared / (1 + _CIE94_K2 * chroma) ** 2
    )


@kernel(allocates=False)
def _distance(means: Float32Array, a: Scalar, b: Scalar, weights: _Weights) -> float:
    """Equation 4.1."""
    return weights.color * _cie94(means, a, b) / _LAB_RANGE + _shape_distance(means, a, b, weights)


@kernel
def _edge_distances(means: Float32Array, edges: Int32Array, weights: _Weights) -> Float64Array:
    distances = np.empty(len(edges))
    for e in range(len(edges)):
        a, b = np.int64(edges[e, FIRST]), np.int64(edges[e, SECOND])
        distances[e] = _distance(means, a, b, weights)
    return distances


@kernel(allocates=False)
def _merge(
    means: Float32Array, edges: Int32Array, weights: _Weights, limit: float, roots: Int32Array
) -> None:
    """Unite the regions at each edge in turn. A root's row of `means` describes its region."""
    for e in range(len(edges)):
        one, other = find_root(roots, edges[e, FIRST]), find_root(roots, edges[e, SECOND])
        a, b = np.int64(min(one, other)), np.int64(max(one, other))
        if a != b and _distance(means, a, b, weights) <= limit:
            roots[b] = a
            means[a, COUNT] += means[b, COUNT]
            for column in range(COUNT):
                share = means[b, COUNT] / means[a, COUNT]
                means[a, column] += share * (means[b, column] - means[a, column])
