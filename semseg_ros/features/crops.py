"""Finding likely things among the segments, and showing each to the backbone on its own.

A mug covers one or two of the patches of a whole photo, but most of those of a crop around it.
"""

from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.backbone import Backbone
from semseg_ros.geometry.depth_filter import RADIUS
from semseg_ros.segments.hierarchy import Segments

MIN_SHARE_OF_PEAK = 0.3  # Of the best segment's score, for a neighbour to be of the same thing.
MAX_REACH = 0.6  # m from the best segment.
REPEAT_PRIORITY = 0.3  # Each candidate of a class makes its next one count this much.
CROP_SCALE = 1.8  # The crop's side over the thing's longer side.
MIN_CROP_CELLS = 18  # Voxels a side. A thing is hard to tell without its surroundings.


def find_candidates(
    segments: Segments, scores: Float32Array, count: int, min_score: float
) -> list[BoolArray]:
    """At most `count` groups of touching segments that may be one thing, from SxK scores.

    Each marks its segments. The best come first, and no segment is in two.
    """
    free_scores = scores.copy()
    priorities = np.ones(scores.shape[1], np.float32)
    candidates: list[BoolArray] = []
    while scores.size and len(candidates) < count:
        peaks = free_scores.max(axis=0)
        column = int(np.argmax(peaks * priorities * (peaks >= min_score)))
        if peaks[column] < min_score:
            break
        seed = int(free_scores[:, column].argmax())
        distances = np.linalg.norm(segments.centers - segments.centers[seed], axis=1)
        is_likely = free_scores[:, column] >= MIN_SHARE_OF_PEAK * peaks[column]
        members = connected_to(seed, is_likely & (distances < MAX_REACH), segments.edges)
        candidates.append(members)
        free_scores[members] = 0
        priorities[column] *= REPEAT_PRIORITY
    return candidates


def describe_crops(
    backbone: Backbone,
    rgb: UInt8Array,
    segment_of_cell: Int32Array,
    things: Sequence[BoolArray],
    patches: int,
) -> Float32Array:
    """For each thing, its crop's class token beside the mean of the patches that it covers.

    `segment_of_cell` has the voxel grid's shape, and a thing marks its segments.
    """
    inside_margin = segment_of_cell[RADIUS:-RADIUS, RADIUS:-RADIUS]
    descriptors = np.empty((len(things), 2 * backbone.width), np.float32)
    for row, members in enumerate(things):
        mask = np.append(members, False)[inside_margin]  # Cells in no segment index the last entry.
        descriptors[row] = _describe(backbone, rgb, mask, patches)
    return descriptors


def _describe(backbone: Backbone, rgb: UInt8Array, mask: BoolArray, patches: int) -> Float32Array:
    photo_size = np.array(rgb.shape[:2])
    cell_size = photo_size / mask.shape
    pixels = (np.argwhere(mask) + 0.5) * cell_size
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    side = max(CROP_SCALE * (high - low + cell_size).max(), MIN_CROP_CELLS * cell_size.max())
    size = np.minimum(round(side), photo_size)
    corner = np.clip(np.round((low + high - size) / 2).astype(int), 0, photo_size - size)
    (top, left), (bottom, right) = corner, corner + size
    tokens = backbone.tokens(rgb[top:bottom, left:right], patches)

    grid = np.array(tokens.of_patches.shape[:2])
    rows, columns = np.clip(((pixels - corner) * grid / size).astype(int), 0, grid - 1).T
    weights = np.bincount(rows * grid[1] + columns, minlength=grid.prod()) / len(pixels)
    covered = weights.astype(np.float32) @ tokens.of_patches.reshape(len(weights), -1)
    return np.concatenate([tokens.of_image, covered])


@kernel
def connected_to(seed: int, allowed: BoolArray, edges: Int32Array) -> BoolArray:
    """The segments that a chain of touching, allowed ones leads to from `seed`."""
    members = np.zeros(len(allowed), np.bool_)
    members[seed] = True
    has_grown = True
    while has_grown:
        has_grown = False
        for edge in range(len(edges)):
            a, b = edges[edge, 0], edges[edge, 1]
            if members[a] != members[b] and allowed[a] and allowed[b]:
                members[a] = members[b] = has_grown = True
    return members
