"""Merging adjacent segments that look alike (thesis, equation 4.1)."""

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import Array, Scalar
from semseg_ros.common.jit import kernel
from semseg_ros.common.settings import Settings
from semseg_ros.segments.regions import COUNT, LAB, NORMAL, POINT, find_root


class MergeSettings(Settings):
    """Two regions merge while the weighted mean of their differences is at most `threshold`."""

    threshold: float = Field(default=0.06, ge=0, le=2)
    colour: float = Field(default=1, ge=0, le=100)  # CIE94 / 100.
    normal: float = Field(default=1, ge=0, le=100)  # 1 - cosine.
    plane: float = Field(default=1, ge=0, le=100)  # The larger point-to-plane distance, in metres.
    # Scales the last two at outer corners, to join an object.
    convex: float = Field(default=1, ge=0, le=1)
    # Compare the regions grown so far, not the two segments that touch. Slow drifts then end.
    regional: bool = True


def merge_segments(means: Array, edges: Array, settings: MergeSettings) -> tuple[Array, int]:
    """The region of each segment (int32 S), and their number; see `regions` for the inputs."""
    total = max(settings.colour + settings.normal + settings.plane, 1e-9)
    weights = (settings.colour / total, settings.normal / total, settings.plane / total)
    costs = _edge_costs(means, edges, *weights, settings.convex)
    order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs <= settings.threshold)]
    limit = settings.threshold if settings.regional else np.inf
    return _merge(means.copy(), edges[order], *weights, settings.convex, limit)


@kernel
def _difference(
    means: Array, a: Scalar, b: Scalar, colour: float, normal: float, plane: float, convex: float
) -> float:
    cosine = offset_a = offset_b = length_a = length_b = 0.0
    for axis in range(3):
        step = means[b, POINT + axis] - means[a, POINT + axis]
        normal_a, normal_b = means[a, NORMAL + axis], means[b, NORMAL + axis]
        cosine += normal_a * normal_b
        offset_a += normal_a * step
        offset_b -= normal_b * step
        length_a += normal_a * normal_a
        length_b += normal_b * normal_b
    length_a, length_b = np.sqrt(length_a) + 1e-9, np.sqrt(length_b) + 1e-9
    shape = normal * (1 - cosine / (length_a * length_b))
    shape += plane * max(abs(offset_a) / length_a, abs(offset_b) / length_b)
    if offset_a < 0.01 and offset_b < 0.01:
        shape *= convex

    chroma_a = np.sqrt(means[a, LAB + 1] ** 2 + means[a, LAB + 2] ** 2)
    chroma_b = np.sqrt(means[b, LAB + 1] ** 2 + means[b, LAB + 2] ** 2)
    chroma, chroma_step = (chroma_a + chroma_b) / 2, (chroma_a - chroma_b) ** 2
    hue_step = (means[a, LAB + 1] - means[b, LAB + 1]) ** 2
    hue_step += (means[a, LAB + 2] - means[b, LAB + 2]) ** 2
    cie94 = np.sqrt(
        (means[a, LAB] - means[b, LAB]) ** 2
        + chroma_step / (1 + 0.045 * chroma) ** 2
        + max(hue_step - chroma_step, 0.0) / (1 + 0.015 * chroma) ** 2
    )
    return colour * cie94 / 100 + shape


@kernel
def _edge_costs(
    means: Array, edges: Array, colour: float, normal: float, plane: float, convex: float
) -> Array:
    costs = np.empty(len(edges))
    for e in range(len(edges)):
        a, b = np.int64(edges[e, 0]), np.int64(edges[e, 1])
        costs[e] = _difference(means, a, b, colour, normal, plane, convex)
    return costs


@kernel
def _merge(
    means: Array,
    edges: Array,
    colour: float,
    normal: float,
    plane: float,
    convex: float,
    limit: float,
) -> tuple[Array, int]:
    parents = np.empty(len(means), np.int32)
    for s in range(len(means)):
        parents[s] = s
    for e in range(len(edges)):
        one, other = find_root(parents, edges[e, 0]), find_root(parents, edges[e, 1])
        a, b = np.int64(min(one, other)), np.int64(max(one, other))
        if a != b and _difference(means, a, b, colour, normal, plane, convex) <= limit:
            parents[b] = a
            means[a, COUNT] += means[b, COUNT]
            for column in range(COUNT):
                share = means[b, COUNT] / means[a, COUNT]
                means[a, column] += share * (means[b, column] - means[a, column])
    regions = np.empty(len(means), np.int32)
    count = 0
    for s in range(len(means)):
        if parents[s] == s:
            regions[s] = count
            count += 1
        else:
            regions[s] = regions[parents[s]]
    return regions, count
