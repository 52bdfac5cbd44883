"""Connected parts of a class, and which of them continue behind something else."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, UInt8Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.scene.objects.class_priors import SEAT_LENGTH, PriorTable
from semseg_ros.scene.objects.point_groups import renumber
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.segments.connected_components import label_components

_MAX_PARTS = 200
_MIN_SAMPLES = 3

# Neighbours are connected if their depths differ by less than the noise plus some sample spacings.
_DEPTH_NOISE = 0.02  # m
_MAX_STEP = 4  # Sample spacings.
_MAX_GRAZING_STEP = 15  # Rows lie far apart on a table top that is seen at a grazing angle.
_MAX_GRAZING_RISE = 0.005  # m
_MAX_UNEVENNESS = 0.2  # Between two steps of depth along a slanted face.

_OCCLUDER_MARGIN = 0.03  # m by which something must be nearer to count as hiding a part.
_MAX_OCCLUDED_GAP = 1.2  # m


def find_parts(samples: PixelSamples, priors: PriorTable) -> tuple[Int32Array, UInt8Array]:
    """The part of each sample (flat; -1 for none; largest first) and each part's label."""
    parts, count = _connected_parts(samples, priors)
    sizes = np.zeros(count, np.int32)
    labels = np.empty(count, np.uint8)
    _measure_parts(parts, samples.labels.ravel(), sizes, labels)
    largest = np.argsort(-sizes, kind="stable")[:_MAX_PARTS]
    numbers = np.full(count, -1, np.int32)
    numbers[largest] = np.arange(len(largest))
    renumber(parts, numbers)
    return parts, labels[largest]


def occlusion_links(samples: PixelSamples, parts: Int32Array, labels: UInt8Array) -> Int32Array:
    """For each pair of parts, how many rows and columns have only nearer things between them."""
    links = np.zeros((len(labels), len(labels)), np.int32)
    _count_links(samples.points.reshape(-1, 3), samples.depth, parts, labels, links)
    return links + links.T


def _connected_parts(samples: PixelSamples, priors: PriorTable) -> tuple[Int32Array, int]:
    is_object = priors.is_object.take(samples.labels)
    is_broad = priors.max_length > SEAT_LENGTH
    joins_left, joins_above = np.zeros((2, *is_object.shape), np.bool_)
    _mark_joins(
        samples.points,
        samples.depth,
        samples.labels,
        samples.spacing,
        is_object,
        is_broad,
        np.isfinite(priors.min_width),
        joins_left,
        joins_above,
    )
    width = is_object.shape[1]
    return label_components(
        is_object.ravel(), joins_left.ravel(), joins_above.ravel(), width, _MIN_SAMPLES
    )


@inline
def _is_continuous(depth: float, neighbor_depth: float, max_step: int, spacing: float) -> bool:
    return abs(depth - neighbor_depth) < _DEPTH_NOISE + max_step * spacing * depth


@inline
def _is_slanted(depth: Float32Array, v: int, u: int, spacing: float) -> bool:
    """Whether a sample and the two on its left lie on one face, seen at a grazing angle."""
    step, step_before = depth[v, u] - depth[v, u - 1], depth[v, u - 1] - depth[v, u - 2]
    is_even = abs(step - step_before) < _MAX_UNEVENNESS * abs(step)
    return bool(
        is_even and _is_continuous(depth[v, u], depth[v, u - 1], _MAX_GRAZING_STEP, spacing)
    )


@kernel(allocates=False)
def _mark_joins(
    points: Float32Array,
    depth: Float32Array,
    labels: UInt8Array,
    spacing: float,
    is_object: BoolArray,
    is_broad: BoolArray,
    may_be_small: BoolArray,
    joins_left: BoolArray,
    joins_above: BoolArray,
) -> None:
    """Mark the samples that have their neighbour's label and continue its surface."""
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            if not is_object[v, u]:
                continue
            label = labels[v, u]
            if u > 0 and labels[v, u - 1] == label:
                joins_left[v, u] = _is_continuous(depth[v, u], depth[v, u - 1], _MAX_STEP, spacing)
                # Each column of a slanted face would else pass for a small thing of its own.
                is_row = may_be_small[label] and u > 1 and labels[v, u - 2] == label
                if is_row and _is_slanted(depth, v, u, spacing):
                    joins_left[v, u - 1] = joins_left[v, u] = True
            if v > 0 and labels[v - 1, u] == label:
                rise = abs(points[v, u, 2] - points[v - 1, u, 2])
                is_grazing = is_broad[label] and rise < _MAX_GRAZING_RISE
                max_step = _MAX_GRAZING_STEP if is_grazing else _MAX_STEP
                joins_above[v, u] = _is_continuous(depth[v, u], depth[v - 1, u], max_step, spacing)


@kernel(allocates=False)
def _measure_parts(
    parts: Int32Array, sample_labels: UInt8Array, sizes: Int32Array, labels: UInt8Array
) -> None:
    for i in range(len(parts)):
        if parts[i] >= 0:
            sizes[parts[i]] += 1
            labels[parts[i]] = sample_labels[i]


@kernel(allocates=False)
def _count_links(
    points: Float32Array,
    depth: Float32Array,
    parts: Int32Array,
    labels: UInt8Array,
    links: Int32Array,
) -> None:
    """From each sample, walk right and down past nearer things to the next part of its class."""
    height, width = depth.shape
    for v in range(height):
        for u in range(width):
            start = v * width + u
            part = parts[start]
            if part < 0:
                continue
            for row_step in range(2):
                column_step = 1 - row_step
                row, column = v + row_step, u + column_step
                occluder_depth = 0.0  # The farthest passed so far, plus the margin.
                while row < height and column < width:
                    end = row * width + column
                    if parts[end] >= 0 and labels[parts[end]] == labels[part]:
                        is_occluded = 0 < occluder_depth < depth[row, column]
                        if is_occluded and _is_within_gap(points, start, end):
                            links[part, parts[end]] += 1
                        break
                    occluder_depth = max(occluder_depth, depth[row, column] + _OCCLUDER_MARGIN)
                    if occluder_depth > depth[v, u]:
                        break
                    row += row_step
                    column += column_step


@inline
def _is_within_gap(points: Float32Array, start: int, end: int) -> bool:
    squared = 0.0
    for axis in range(3):
        squared += (points[start, axis] - points[end, axis]) ** 2
    return squared < _MAX_OCCLUDED_GAP**2
