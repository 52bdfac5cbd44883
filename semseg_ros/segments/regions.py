"""What all segmentations of the voxel graph share.

A segmentation is an int32 array over the grid: each voxel's segment, or -1.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array, Int64Array, UInt8Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.connected_components import label_components

MIN_VOXELS = 4  # Smaller islands are outliers, mostly flying pixels.
# The columns of `segment_means`. The first three span three columns each.
POINT, NORMAL, LAB, COUNT = 0, 3, 6, 9
# The columns of `touching_pairs`.
FIRST, SECOND, LINKS = 0, 1, 2

_ADOPTION_SWEEPS = 4
_ADOPTION_RADIUS = 2  # Cells, which the grid's empty margin must cover.
_DISTANCE_PENALTY = 0.003  # 1/m. Of two neighbours at an outlier's depth, the closer one wins.


@kernel
def segment_means(
    segments: Int32Array, count: int, points: Float32Array, normals: Float32Array, lab: Float32Array
) -> Float32Array:
    """Sx10: the mean point, normal (not of unit length) and colour, and the voxel count."""
    means = np.zeros((count, COUNT + 1), np.float32)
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


def connected_segments(groups: Int32Array, voxels: VoxelGraph) -> tuple[Int32Array, int]:
    """Split each group of voxels (-1 is a group too) into connected segments, without outliers."""
    width = voxels.width
    joins_left, joins_above = np.zeros((2, groups.size), np.bool_)
    np.logical_and(voxels.right[:-1], groups[:-1] == groups[1:], out=joins_left[1:])
    np.logical_and(voxels.down[:-width], groups[:-width] == groups[width:], out=joins_above[width:])
    return label_components(voxels.inverse_depth != 0, joins_left, joins_above, width, MIN_VOXELS)


@kernel
def touching_pairs(
    segments: Int32Array, count: int, right: UInt8Array, down: UInt8Array, width: int
) -> Int32Array:
    """Ex3: two segments with adjacent voxels, the lower first, and the number of their links."""
    crossings = _crossings(segments, right, down, width)
    edges = np.empty((len(crossings), 3), np.int32)
    # The edges of each first segment form a linked list.
    heads = np.full(count, -1, np.int32)
    next_edge = np.empty(len(edges), np.int32)
    edge_count = 0
    for link in range(len(crossings)):
        first, second = np.uint32(crossings[link, FIRST]), crossings[link, SECOND]
        edge = heads[first]
        while edge >= 0 and edges[edge, SECOND] != second:
            edge = next_edge[edge]
        if edge < 0:
            edge = edge_count
            edge_count += 1
            edges[edge, FIRST], edges[edge, SECOND] = first, second
            edges[edge, LINKS] = 0
            next_edge[edge] = heads[first]
            heads[first] = edge
        edges[edge, LINKS] += 1
    return edges[:edge_count]


@inline
def _crossings(segments: Int32Array, right: UInt8Array, down: UInt8Array, width: int) -> Int32Array:
    """The two segments of each link that crosses a border, the lower first."""
    crossings = np.empty((2 * segments.size, 2), np.int32)
    beside, below = segments[1:], segments[width:]
    count = 0
    for i in range(below.size):
        for neighbor, linked in ((beside[i], right[i]), (below[i], down[i])):
            first, second = min(segments[i], neighbor), max(segments[i], neighbor)
            crossings[np.uint32(count), FIRST], crossings[np.uint32(count), SECOND] = first, second
            count += (first != second) & (first >= 0) & linked  # Else the next one overwrites it.
    return crossings[:count]


@kernel
def pool_blocks(segments: Int32Array, width: int, side: int) -> tuple[Int32Array, Int64Array]:
    """Cut the segments along a grid of squares, `side` cells wide.

    Returns each voxel's piece, or -1, and the first voxel of each piece.
    """
    pieces = np.full(segments.size, -1, np.int32)
    first_voxels = np.empty(segments.size, np.int64)
    height, count = segments.size // width, 0
    for top in range(0, height, side):
        for left in range(0, width, side):
            first_piece = count
            for v in range(top, min(top + side, height)):
                for i in range(v * width + left, v * width + min(left + side, width)):
                    if segments[i] >= 0:
                        piece = first_piece
                        while piece < count and segments[first_voxels[piece]] != segments[i]:
                            piece += 1
                        if piece == count:
                            first_voxels[piece] = i
                            count += 1
                        pieces[i] = piece
    return pieces, first_voxels[:count]


@kernel
def adopt_outliers(segments: Int32Array, inverse_depth: Float32Array, width: int) -> Int32Array:
    """Give each voxel outside all segments the segment beside it that is closest in depth."""
    adopted = segments.copy()
    outliers = np.empty(segments.size, np.int32)
    count = 0
    for i in range(segments.size):
        if segments[i] < 0 and inverse_depth[i] > 0:
            outliers[count] = i
            count += 1
    for sweep in range(_ADOPTION_SWEEPS):
        backward = sweep % 2  # Sweeps alternate, so that segments spread both ways.
        for k in range(count):
            i = outliers[count - 1 - k if backward else k]
            lowest_cost = np.inf
            for dv in range(-_ADOPTION_RADIUS, _ADOPTION_RADIUS + 1):
                for du in range(-_ADOPTION_RADIUS, _ADOPTION_RADIUS + 1):
                    j = i + dv * width + du
                    depth_step = abs(inverse_depth[j] - inverse_depth[i])
                    cost = (depth_step + _DISTANCE_PENALTY) * (abs(dv) + abs(du))
                    if adopted[j] >= 0 and cost < lowest_cost:
                        lowest_cost = cost
                        adopted[i] = adopted[j]
    return adopted
