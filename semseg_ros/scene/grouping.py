"""Which samples make up one object: connect, join, split, and drop specks."""

from typing import Any

import numpy as np

from semseg_ros.kernels import Array, kernel
from semseg_ros.scene.kinds import SEAT_LENGTH
from semseg_ros.scene.outlines import FAN, boxes_of, outlines_of
from semseg_ros.scene.parts import find_parts, hidden_links
from semseg_ros.scene.samples import Samples

_TOUCHING = 0.06  # m
_MIN_SAMPLES = 8
_MIN_STANDING_HEIGHT = 0.25  # m
_SLICES = 16
_SPLIT_ROUNDS = 3


def group_samples(samples: Samples, kinds: Any, camera_height: float) -> tuple[Array, Array]:
    """The object of each sample (int32, flat; -1 for none) and each object's label."""
    points = samples.points.reshape(-1, 3)
    parts, labels = find_parts(samples, kinds)
    outlines = outlines_of(points, parts, len(labels))
    joined = np.arange(len(labels), dtype=np.int32)
    links = hidden_links(samples, parts, labels)
    _join(outlines, labels, kinds.length[labels], kinds.stands[labels], links, joined)

    members = np.flatnonzero(parts >= 0)
    points, groups = points.take(members, axis=0), joined.take(parts.take(members))
    outlines[joined != np.arange(len(labels))] = 0
    for _ in range(_SPLIT_ROUNDS):
        cut = _split(points, groups, outlines, kinds.length[labels], samples.spacing)
        if not len(cut):
            break
        labels = np.append(labels, labels[cut])
        outlines = outlines_of(points, groups, len(labels))

    areas = np.square(samples.depth.take(members) * samples.spacing)
    areas *= samples.confidence.take(members)
    kept = np.bincount(groups, areas, len(labels)) >= kinds.area[labels]
    kept &= np.bincount(groups, minlength=len(labels)) >= _MIN_SAMPLES
    kept &= ~kinds.stands[labels] | (outlines[:, 0, FAN] + camera_height > _MIN_STANDING_HEIGHT)
    parts[members] = np.where(kept, np.cumsum(kept) - 1, -1).take(groups)
    return parts, labels[kept]


def _split(
    points: Array, groups: Array, outlines: Array, max_lengths: Array, spacing: float
) -> Array:
    """Cut groups across their long axis, in place. Returns those that the new ones came from.

    A group too long for its class is cut where it is lowest and thinnest, near where one such
    object would end. A class of no known length is cut where its skyline dips by over a half.
    """
    boxes = boxes_of(outlines)
    size = np.maximum(boxes.high - boxes.low, 1e-3)
    too_long = size[:, 0] > max_lengths
    # Slices finer than the samples would show dips that are not there.
    finest = 2 * spacing * np.linalg.norm(boxes.high, axis=1)
    size[:, 0] = np.where(too_long, size[:, 0], np.maximum(size[:, 0], _SLICES * finest))
    slices = np.empty(len(points), np.int32)
    skyline = np.zeros((len(outlines), _SLICES))
    counts = np.zeros((len(outlines), _SLICES))
    _slice(points, groups, boxes.axes, boxes.low, size, slices, skyline, counts)
    left = np.maximum.accumulate(skyline, axis=1)
    right = np.maximum.accumulate(skyline[:, ::-1], axis=1)[:, ::-1]
    dips = np.minimum(left, right) - skyline

    pieces = np.maximum(2, np.round(size[:, 0] / (0.6 * max_lengths)))[:, None]
    astray = np.abs((np.arange(_SLICES) + 1) / _SLICES * pieces - 1)
    thinness = 1 - counts / np.maximum(counts.max(axis=1, keepdims=True), 1)
    seen_dips = dips * (counts > 0)
    at = np.where(too_long[:, None], dips + 0.5 * thinness - 2 * astray, seen_dips).argmax(axis=1)
    dipping = np.isinf(max_lengths) & (seen_dips.max(axis=1) > 0.55) & (size[:, 2] > 0.08)
    cut = np.flatnonzero(too_long | dipping)
    for new, group in enumerate(cut.tolist(), len(outlines)):
        groups[(groups == group) & (slices > at[group])] = new
    return cut


@kernel
def _slice(
    points: Array,
    groups: Array,
    axes: Array,
    low: Array,
    size: Array,
    slices: Array,
    skyline: Array,
    counts: Array,
) -> None:
    for i in range(len(points)):
        group = groups[i]
        along = points[i, 0] * axes[group, 0, 0] + points[i, 1] * axes[group, 1, 0]
        at = min(max(int((along - low[group, 0]) / size[group, 0] * _SLICES), 0), _SLICES - 1)
        slices[i] = at
        counts[group, at] += 1
        height = (points[i, 2] - low[group, 2]) / size[group, 2]
        skyline[group, at] = max(skyline[group, at], height)


@kernel
def _join(
    outlines: Array, labels: Array, max_lengths: Array, stands: Array, links: Array, joined: Array
) -> None:
    """Merge each part into the nearest larger one that it belongs with, until none is left."""
    changed = True
    while changed:
        changed = False
        for b in range(len(labels)):
            best, best_gap = -1, 1e9
            for a in range(b if joined[b] == b else 0):
                if joined[a] != a or labels[a] != labels[b]:
                    continue
                one, other = outlines[a], outlines[b]
                gap, length_a, length_b, length = -1e9, 0.0, 0.0, 0.0
                for k in range(FAN):
                    gap = max(gap, -one[0, k] - other[1, k], -one[1, k] - other[0, k])
                    length_a = max(length_a, one[0, k] + one[1, k])
                    length_b = max(length_b, other[0, k] + other[1, k])
                    length = max(length, max(one[0, k], other[0, k]) + max(one[1, k], other[1, k]))
                if not stands[a]:  # Nothing that stands on the floor is above another.
                    gap = max(gap, -one[0, FAN] - other[1, FAN], -one[1, FAN] - other[0, FAN])
                fits = length < max(max_lengths[a], length_a + _TOUCHING)
                hidden = links[a, b] >= 2 and gap < length_a + length_b
                if max_lengths[a] <= SEAT_LENGTH:  # Its parts belong wherever they fit in one.
                    hidden = length < 0.85 * max_lengths[a]
                if fits and (gap < _TOUCHING or hidden) and gap < best_gap:
                    best, best_gap = a, gap
            if best < 0:
                continue
            changed = True
            for k in range(FAN + 1):
                for side in range(2):
                    outlines[best, side, k] = max(outlines[best, side, k], outlines[b, side, k])
            for part in range(len(labels)):
                links[best, part] += links[b, part]
                links[part, best] += links[part, b]
                if joined[part] == b:
                    joined[part] = best
