"""Joining the parts of one object, which touch or continue behind something else."""

import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.geometry.outlines import BACKWARD, FAN, FORWARD, VERTICAL
from semseg_ros.scene.objects.class_priors import SEAT_LENGTH, PriorTable
from semseg_ros.scene.objects.point_groups import renumber

_TOUCHING = 0.06  # m
_TOUCHING_IN_A_CROWD = 0.01  # m, for classes whose things stand side by side.
_MAX_HIDDEN_IN_A_CROWD = 0.5  # Of the larger part's length.
_MIN_OCCLUSION_LINKS = 2
_SEAT_FILL = 0.85  # Parts that fit in this share of a seat's longest length are one seat.
_FAR = 1e9  # m


def join_parts(
    parts: Int32Array,
    outlines: Float32Array,
    labels: UInt8Array,
    links: Int32Array,
    priors: PriorTable,
) -> None:
    """Merge each part into the nearest larger one that it belongs with, in place.

    Parts are numbered from the largest, and `links` are their `occlusion_links`. A part that
    is merged into another is left with no samples and an outline of zeros.
    """
    numbers = np.arange(len(labels), dtype=np.int32)
    merged_into = numbers.copy()
    max_lengths = priors.max_length[labels]
    stands_on_floor = priors.stands_on_floor[labels]
    crowds = np.isfinite(priors.min_width[labels])
    _join(outlines, labels, max_lengths, stands_on_floor, crowds, links, merged_into)
    renumber(parts, merged_into)
    outlines[merged_into != numbers] = 0


@kernel(allocates=False)
def _join(
    outlines: Float32Array,
    labels: UInt8Array,
    max_lengths: Float64Array,
    stands_on_floor: BoolArray,
    crowds: BoolArray,
    links: Int32Array,
    merged_into: Int32Array,
) -> None:
    changed = True
    while changed:
        changed = False
        for part in range(len(labels)):
            if merged_into[part] != part:
                continue
            nearest, nearest_gap = -1, _FAR
            for larger in range(part):
                if merged_into[larger] != larger or labels[larger] != labels[part]:
                    continue
                gap = _joining_gap(
                    outlines[larger],
                    outlines[part],
                    max_lengths[part],
                    stands_on_floor[part],
                    crowds[part],
                    links[larger, part],
                )
                if gap < nearest_gap:
                    nearest, nearest_gap = larger, gap
            if nearest >= 0:
                _merge(part, nearest, outlines, links, merged_into)
                changed = True


@inline
def _joining_gap(
    larger: Float32Array,
    smaller: Float32Array,
    max_length: float,
    stands_on_floor: bool,
    crowds: bool,
    link_count: int,
) -> float:
    """The gap between two outlines of one class, or _FAR if they are not one object."""
    gap = -_FAR
    larger_length = smaller_length = joint_length = 0.0
    for k in range(FAN):
        gap = max(gap, _gap_along(larger, smaller, k))
        larger_length = max(larger_length, larger[FORWARD, k] + larger[BACKWARD, k])
        smaller_length = max(smaller_length, smaller[FORWARD, k] + smaller[BACKWARD, k])
        forward = max(larger[FORWARD, k], smaller[FORWARD, k])
        backward = max(larger[BACKWARD, k], smaller[BACKWARD, k])
        joint_length = max(joint_length, forward + backward)
    # Two objects that stand on the floor cannot be above each other, so height parts nothing.
    if not stands_on_floor:
        gap = max(gap, _gap_along(larger, smaller, VERTICAL))

    fits_class = joint_length < max(max_length, larger_length + _TOUCHING)
    is_occluded = link_count >= _MIN_OCCLUSION_LINKS
    if crowds:
        bridges_gap = is_occluded and gap < _MAX_HIDDEN_IN_A_CROWD * larger_length
    elif max_length <= SEAT_LENGTH:
        bridges_gap = joint_length < _SEAT_FILL * max_length
    else:
        bridges_gap = is_occluded and gap < larger_length + smaller_length
    touches = gap < (_TOUCHING_IN_A_CROWD if crowds else _TOUCHING)
    return gap if fits_class and (touches or bridges_gap) else _FAR


@inline
def _gap_along(one: Float32Array, other: Float32Array, k: int) -> float:
    """The space between two outlines along a direction. It is negative where they overlap."""
    return max(-one[FORWARD, k] - other[BACKWARD, k], -one[BACKWARD, k] - other[FORWARD, k])


@inline
def _merge(
    part: int, target: int, outlines: Float32Array, links: Int32Array, merged_into: Int32Array
) -> None:
    for sense in range(2):
        for k in range(FAN + 1):
            outlines[target, sense, k] = max(outlines[target, sense, k], outlines[part, sense, k])
    for other in range(len(merged_into)):
        links[target, other] += links[part, other]
        links[other, target] += links[other, part]
        if merged_into[other] == part:
            merged_into[other] = target
