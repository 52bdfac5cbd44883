"""What all segmentations of the voxel graph share.

A segmentation is an int32 array over the grid: each voxel's segment, or -1.
"""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel

MIN_VOXELS = 4  # Smaller islands are mostly flying pixels.
# The columns of `segment_means`.
POINT, NORMAL, LAB, COUNT = 0, 3, 6, 9


@kernel
def segment_means(segments: Array, count: int, points: Array, normals: Array, lab: Array) -> Array:
    """float32 Sx10: the mean point, normal (not of unit length) and colour, and the voxel count."""
    means = np.zeros((count, 10), np.float32)
    for i in range(segments.size):
        s = segments[i]
        if s >= 0:
            for axis in range(3):
                means[s, POINT + axis] += points[i, axis]
                means[s, NORMAL + axis] += normals[i, axis]
                means[s, LAB + axis] += lab[i, axis]
            means[s, COUNT] += 1
    for s in range(count):
        for column in range(COUNT):
            means[s, column] /= max(means[s, COUNT], np.float32(1))
    return means


@kernel
def connected_parts(
    groups: Array, inverse_depth: Array, right: Array, down: Array, width: int
) -> tuple[Array, int]:
    """Split each group of voxels (-1 is a group too) into connected segments, without specks."""
    # Label runs along rows, joining a run to those above it that it touches.
    runs = np.full(groups.size, -1, np.int32)
    parents, sizes = np.empty(groups.size, np.int32), np.zeros(groups.size, np.int32)
    count = 0
    for i in range(width, groups.size):
        if inverse_depth[i] == 0:
            continue
        if right[i - 1] and groups[i - 1] == groups[i]:
            runs[i] = runs[i - 1]
        else:
            runs[i], parents[count] = count, count
            count += 1
        sizes[runs[i]] += 1
        if down[i - width] and groups[i - width] == groups[i]:
            a, b = find_root(parents, runs[i]), find_root(parents, runs[i - width])
            parents[max(a, b)] = min(a, b)
    for run in range(count - 1, -1, -1):
        if parents[run] != run:
            sizes[parents[run]] += sizes[run]
    numbers = np.full(count, -1, np.int32)
    kept = 0
    for run in range(count):
        if parents[run] != run:
            numbers[run] = numbers[parents[run]]
        elif sizes[run] >= MIN_VOXELS:
            numbers[run] = kept
            kept += 1
    for i in range(runs.size):
        if runs[i] >= 0:
            runs[i] = numbers[runs[i]]
    return runs, kept


@kernel
def find_root(parents: Array, item: int) -> int:
    """The representative of an item's set, in a union-find forest."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def touching_pairs(segments: Array, count: int, right: Array, down: Array, width: int) -> Array:
    """int32 Ex3: two segments with adjacent voxels, and the number of links between them."""
    edges = np.empty((2 * segments.size, 3), np.int32)
    latest, earlier = np.full(count, -1, np.int32), np.empty(len(edges), np.int32)
    total = 0
    for i in range(segments.size - width):
        for j, linked in ((i + 1, right[i]), (i + width, down[i])):
            a, b = min(segments[i], segments[j]), max(segments[i], segments[j])
            if a != b and a >= 0 and linked:
                edge = latest[a]
                while edge >= 0 and edges[edge, 1] != b:
                    edge = earlier[edge]
                if edge < 0:
                    edge = total
                    total += 1
                    edges[edge, 0], edges[edge, 1], edges[edge, 2] = a, b, 0
                    earlier[edge], latest[a] = latest[a], edge
                edges[edge, 2] += 1
    return edges[:total].copy()


@kernel
def adopt_outliers(segments: Array, inverse_depth: Array, width: int) -> Array:
    """Give each voxel outside all segments the segment beside it that is closest in depth."""
    adopted = segments.copy()
    waiting = np.empty(segments.size, np.int32)
    count = 0
    for i in range(segments.size):
        if segments[i] < 0 and inverse_depth[i] > 0:
            waiting[count] = i
            count += 1
    for sweep in range(4):
        for k in range(count):
            i = waiting[count - 1 - k if sweep % 2 else k]
            least = np.inf
            for dv in range(-2, 3):
                for du in range(-2, 3):
                    j = i + dv * width + du
                    gap = (abs(inverse_depth[j] - inverse_depth[i]) + 0.003) * (abs(dv) + abs(du))
                    if adopted[j] >= 0 and gap < least:
                        least, adopted[i] = gap, adopted[j]
    return adopted
