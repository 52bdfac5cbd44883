"""Separating things of one class that stand side by side, such as bottles or people.

A group is sliced across its long axis, so only upright seams are found: the label of a bottle
stays with its bottle. Four signs of a seam add up, and each is enough once it reaches 1.
"""

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
)
from semseg_ros.common.jit import kernel
from semseg_ros.geometry.outlines import boxes_of
from semseg_ros.scene.objects.samples import PixelSamples

_MAX_SLICES = 48
_MIN_SLICE_WIDTH = 1.2  # Sample spacings.
_MIN_FACING, _SQUARE_FACING = 0.2, 0.9  # Sines of the long axis's angle to the line of sight.
_MIN_SIDE_SAMPLES = 10
_MIN_SIDE_SHARE = 0.1  # Of the group's samples.
_NO_CUT = -1

# Signs 1 and 2: the skyline dips, or the front recedes, by this share of the class's least width.
_DIP, _CREASE = 0.6, 0.5
_SHAPE_NOISE = 1.5  # Sample spacings, which both must exceed as well.

# Signs 3 and 4: the two sides differ in colour, or in appearance. The squared distance of their
# means is compared with the sum of their variances, plus one of these.
_COLOR_TOLERANCE = 0.04
_APPEARANCE_TOLERANCE = 0.25
_CONTRAST = 1.5
_DARK_LEVEL = 20.0  # Added to 8-bit channels, so that noise in the dark is no colour.
_SHADING_WEIGHT = 0.2  # Of brightness against hue, as one thing has lit and shaded sides.


def split_at_seams(
    samples: PixelSamples, groups: Int32Array, outlines: Float32Array, min_widths: Float64Array
) -> Int64Array:
    """Cut groups in two at their clearest seam, in place. Returns where each new one came from."""
    boxes = boxes_of(outlines)
    is_wide = boxes.high[:, 0] - boxes.low[:, 0] > 2 * min_widths
    origins = np.full(len(outlines), _NO_CUT)
    _split(
        samples.points.reshape(-1, 3),
        samples.rgb.reshape(-1, 3),
        samples.patches.ravel(),
        samples.appearance,
        samples.spacing,
        np.flatnonzero(is_wide),
        boxes.axes,
        min_widths,
        groups,
        origins,
    )
    return origins[origins != _NO_CUT]


@kernel
def _split(
    points: Float32Array,
    rgb: UInt8Array,
    patches: Int32Array,
    appearance: Float32Array,
    spacing: float,
    wide_groups: Int64Array,
    axes: Float64Array,
    min_widths: Float64Array,
    groups: Int32Array,
    origins: Int64Array,
) -> None:
    cut_count = 0
    for group in wide_groups:
        members = np.flatnonzero(groups == group)
        if len(members) < 2 * _MIN_SIDE_SAMPLES:
            continue
        own = points[members]
        along = own[:, 0] * axes[group, 0, 0] + own[:, 1] * axes[group, 1, 0]
        across = own[:, 0] * axes[group, 0, 1] + own[:, 1] * axes[group, 1, 1]
        step = spacing * np.sqrt(np.sum(own[0] ** 2))
        # Seen at a slant, samples lie farther apart. A slice must hold a whole column of them.
        facing = np.min(np.abs(across) / np.hypot(along, across))
        gap = step if facing > _SQUARE_FACING else step / max(facing, _MIN_FACING)
        width = max(_MIN_SLICE_WIDTH * gap, (along.max() - along.min()) / (_MAX_SLICES - 1))
        slices = ((along - along.min()) / width).astype(np.int64)

        noise = _SHAPE_NOISE * step
        dips = _valleys(slices, own[:, 2].astype(np.float64))
        creases = _valleys(slices, -np.abs(across))
        signs = np.maximum(dips - noise, 0) / (_DIP * min_widths[group])
        signs += np.maximum(creases - noise, 0) / (_CREASE * min_widths[group])
        signs += _contrasts(slices, _color_features(rgb[members]), _COLOR_TOLERANCE)
        signs += _contrasts(slices, appearance[patches[members]], _APPEARANCE_TOLERANCE)

        cut = _clearest_seam(signs, np.bincount(slices), int(min_widths[group] / width + 0.5))
        if cut != _NO_CUT:
            for i in range(len(members)):
                if slices[i] > cut:
                    groups[members[i]] = len(origins) + cut_count
            origins[cut_count] = group
            cut_count += 1


@kernel
def _valleys(slices: Int64Array, values: Float64Array) -> Float64Array:
    """How far each slice's highest value lies below the lower of the peaks on its two sides."""
    profile = np.full(slices.max() + 1, -np.inf)
    for i in range(len(slices)):
        profile[slices[i]] = max(profile[slices[i]], values[i])
    valleys = np.zeros(len(profile))
    for index in range(len(profile)):
        if profile[index] > -np.inf:  # An empty slice may only be hidden.
            valleys[index] = min(profile[: index + 1].max(), profile[index:].max()) - profile[index]
    return valleys


@kernel
def _color_features(rgb: UInt8Array) -> Float32Array:
    """Logarithms of the channels, with most of the brightness taken out."""
    features = np.empty(rgb.shape, np.float32)
    for i in range(len(rgb)):
        for channel in range(3):
            features[i, channel] = np.log(rgb[i, channel] + _DARK_LEVEL)
        brightness = (features[i, 0] + features[i, 1] + features[i, 2]) / 3
        for channel in range(3):
            features[i, channel] -= (1 - _SHADING_WEIGHT) * brightness
    return features


@kernel
def _contrasts(slices: Int64Array, features: Float32Array, tolerance: float) -> Float64Array:
    """For a cut after each slice, how much the features of the two sides differ."""
    count = slices.max() + 1
    sizes = np.cumsum(np.bincount(slices))
    distances, variances = np.zeros(count), np.zeros(count)
    for k in range(features.shape[1]):
        sums, squares = np.zeros(count), np.zeros(count)
        for i in range(len(slices)):
            sums[slices[i]] += features[i, k]
            squares[slices[i]] += features[i, k] ** 2
        sums, squares = np.cumsum(sums), np.cumsum(squares)
        for index in range(count - 1):
            before, after = sizes[index], sizes[-1] - sizes[index]
            mean_before, mean_after = sums[index] / before, (sums[-1] - sums[index]) / after
            distances[index] += (mean_before - mean_after) ** 2
            variances[index] += squares[index] / before - mean_before**2
            variances[index] += (squares[-1] - squares[index]) / after - mean_after**2
    return distances / (_CONTRAST * (variances + tolerance))


@kernel
def _clearest_seam(signs: Float64Array, sizes: Int64Array, min_slices: int) -> int:
    """The last slice before the seam, which must leave a whole thing on each side."""
    total = sizes.sum()
    min_size = max(_MIN_SIDE_SAMPLES, _MIN_SIDE_SHARE * total)
    cut, strongest, before = _NO_CUT, 1.0, 0
    for index in range(len(sizes)):
        before += sizes[index]
        is_wide = min(index + 1, len(sizes) - index - 1) >= min_slices
        if is_wide and min(before, total - before) >= min_size and signs[index] > strongest:
            cut, strongest = index, signs[index]
    return cut
