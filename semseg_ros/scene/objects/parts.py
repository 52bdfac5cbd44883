"""Connected parts of a class, and which of them continue behind something else."""

from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.scene.objects.class_priors import SEAT_LENGTH
from semseg_ros.scene.objects.groups import renumber
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.segments.regions import find_root

_MAX_PARTS = 200
_MIN_SAMPLES = 3
_MAX_HIDDEN = 1.2  # m


def find_parts(samples: PixelSamples, kinds: Any) -> tuple[Array, Array]:
    """The part of each sample (int32, flat; -1 for none; largest first) and each part's label."""
    parts, sizes = np.zeros((2, samples.labels.size), np.int32)
    rules = kinds.is_object, kinds.length > SEAT_LENGTH
    _connect(samples.points, samples.depth, samples.labels, *rules, samples.spacing, parts, sizes)
    kept = np.flatnonzero(sizes >= _MIN_SAMPLES)
    kept = kept[np.argsort(-sizes[kept], kind="stable")[:_MAX_PARTS]]
    numbers = np.full(len(parts), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    renumber(parts, numbers)
    return parts, samples.labels.ravel()[kept]


def hidden_links(samples: PixelSamples, parts: Array, labels: Array) -> Array:
    """For each pair of parts, the rows and columns in which only nearer things lie between."""
    links = np.zeros((len(labels), len(labels)), np.int32)
    _link(samples.points.reshape(-1, 3), samples.depth, parts, labels, links)
    return links + links.T


@kernel(allocates=False)
def _connect(
    points: Array,
    depth: Array,
    labels: Array,
    is_object: Array,
    is_broad: Array,
    spacing: float,
    parents: Array,
    sizes: Array,
) -> None:
    """Point each sample at the first of its part, where `sizes` counts them."""
    height, width = labels.shape
    for v in range(height):
        for u in range(width):
            here = v * width + u
            parents[here] = here if is_object[labels[v, u]] else -1
            if parents[here] < 0:
                continue
            for up in range(2):
                row, column = v - up, u - 1 + up
                if row < 0 or column < 0 or labels[row, column] != labels[v, u]:
                    continue
                apart = abs(depth[v, u] - depth[row, column])
                # Rows lie far apart on a table top that is seen at a grazing angle.
                rise = abs(points[v, u, 2] - points[row, column, 2])
                grazing = up and is_broad[labels[v, u]] and rise < 0.005
                if apart < 0.02 + (15 if grazing else 4) * spacing * depth[v, u]:
                    one, other = find_root(parents, here), find_root(parents, row * width + column)
                    parents[max(one, other)] = min(one, other)
    for i in range(parents.size):
        if parents[i] >= 0:
            parents[i] = parents[parents[i]]
            sizes[parents[i]] += 1


@kernel(allocates=False)
def _link(points: Array, depth: Array, parts: Array, labels: Array, links: Array) -> None:
    height, width = depth.shape
    for v in range(height):
        for u in range(width):
            here = v * width + u
            part = parts[here]
            if part < 0:
                continue
            for down in range(2):
                row, column, between = v + down, u + 1 - down, 0.0
                while row < height and column < width:
                    there = row * width + column
                    if parts[there] >= 0 and labels[parts[there]] == labels[part]:
                        squared = 0.0
                        for axis in range(3):
                            squared += (points[here, axis] - points[there, axis]) ** 2
                        if 0 < between < depth[row, column] and squared < _MAX_HIDDEN**2:
                            links[part, parts[there]] += 1
                        break
                    between = max(between, depth[row, column] + 0.03)
                    if between > depth[v, u]:
                        break
                    row, column = row + down, column + 1 - down
