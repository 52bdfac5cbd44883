"""Which samples make up one object: connect, join, split, and drop specks."""

from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.geometry.outlines import FAN, boxes_of, outlines_of
from semseg_ros.scene.objects.class_priors import SEAT_LENGTH
from semseg_ros.scene.objects.groups import keep_groups, renumber, sums_of
from semseg_ros.scene.objects.parts import find_parts, hidden_links
from semseg_ros.scene.objects.samples import PixelSamples

_TOUCHING = 0.06  # m
_MIN_SAMPLES = 8
_MIN_STANDING_HEIGHT = 0.25  # m
_SLICES = 16
_SPLIT_ROUNDS = 3


def group_samples(samples: PixelSamples, kinds: Any, camera_height: float) -> tuple[Array, Array]:
    """The object of each sample (int32, flat; -1 for none) and each object's label."""
    points = samples.points.reshape(-1, 3)
    groups, labels = find_parts(samples, kinds)
    outlines = outlines_of(points, groups, len(labels))
    joined = np.arange(len(labels), dtype=np.int32)
    links = hidden_links(samples, groups, labels)
    _join(outlines, labels, kinds.length[labels], kinds.stands[labels], links, joined)
    renumber(groups, joined)

    outlines[joined != np.arange(len(labels))] = 0
    for _ in range(_SPLIT_ROUNDS):
        cut = _split(points, groups, outlines, kinds.length[labels], samples.spacing)
        if not len(cut):
            break
        labels = np.append(labels, labels[cut])
        outlines = outlines_of(points, groups, len(labels))

    weights = np.square(samples.depth) * samples.confidence
    areas, sizes = sums_of(weights.ravel(), groups, len(labels))
    kept = (areas * samples.spacing**2 >= kinds.area[labels]) & (sizes >= _MIN_SAMPLES)
    kept &= ~kinds.stands[labels] | (outlines[:, 0, FAN] + camera_height > _MIN_STANDING_HEIGHT)
    keep_groups(groups, kept)
    return groups, labels[kept]


def _split(
    points: Array, groups: Array, outlines: Array, max_lengths: Array, spacing: float
) -> Array:
    """Cut groups across their long axis, in place. Returns those that the new ones came from.

    A group too long for its class is cut where it is lowest and thinnest, near where one such
    object would end. A class of no known length is cut where its skyline dips by over a half.
    """
    axes, low, high, _ = boxes_of(outlines)
    size = np.maximum(high - low, 1e-3)
    # Slices finer than the samples would show dips that are not there.
    finest = 2 * spacing * np.linalg.norm(high, axis=1)
    size[:, 0] = np.maximum(size[:, 0], _SLICES * finest * (size[:, 0] <= max_lengths))
    slices, cuts = np.empty(len(points), np.int32), np.empty(len(outlines), np.int32)
    skyline, counts = np.zeros((2, len(outlines), _SLICES))
    _slice(points, groups, axes, low, size, slices, skyline, counts)
    _choose_cuts(skyline, counts, size, (high - low)[:, 0] / max_lengths, max_lengths, cuts)
    cut = np.flatnonzero(cuts >= 0)
    for new, group in enumerate(cut.tolist(), len(outlines)):
        groups[(groups == group) & (slices > cuts[group])] = new
    return cut


@kernel(allocates=False)
def _choose_cuts(
    skyline: Array, counts: Array, size: Array, overrun: Array, max_lengths: Array, cuts: Array
) -> None:
    """The last slice that each group keeps, or -1 if it stays whole."""
    for group in range(len(cuts)):
        too_long = overrun[group] > 1
        may_dip = np.isinf(max_lengths[group]) and size[group, 2] > 0.08
        pieces = max(2, np.rint(overrun[group] / 0.6))
        fullest = _highest(counts[group], 0, _SLICES)
        cuts[group], best = -1, -np.inf if too_long else 0.55
        for at in range(_SLICES if too_long or may_dip else 0):
            line = skyline[group]
            dip = min(_highest(line, 0, at + 1), _highest(line, at, _SLICES)) - line[at]
            merit = dip * (counts[group, at] > 0)
            if too_long:
                astray = abs((at + 1) / _SLICES * pieces - 1)
                merit = dip + 0.5 * (1 - counts[group, at] / fullest) - 2 * astray
            if merit > best:
                cuts[group], best = at, merit


@inline
def _highest(values: Array, start: int, end: int) -> float:
    highest = 0.0
    for i in range(start, end):
        highest = max(highest, values[i])
    return highest


@kernel(allocates=False)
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
        if group < 0:
            continue
        along = points[i, 0] * axes[group, 0, 0] + points[i, 1] * axes[group, 1, 0]
        at = min(max(int((along - low[group, 0]) / size[group, 0] * _SLICES), 0), _SLICES - 1)
        slices[i] = at
        counts[group, at] += 1
        height = (points[i, 2] - low[group, 2]) / size[group, 2]
        skyline[group, at] = max(skyline[group, at], height)


@kernel(allocates=False)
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
