"""Fitting upright boxes to groups of points, which makes them objects."""

from collections.abc import Sequence

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, UInt8Array
from semseg_ros.geometry.outlines import Boxes, boxes_of, outlines_of
from semseg_ros.scene.objects.class_priors import class_priors
from semseg_ros.scene.objects.grouping import group_samples
from semseg_ros.scene.objects.point_groups import GroupedPoints, sums_and_sizes
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.scene.objects.scene_object import SceneObject, Surface
from semseg_ros.scene.objects.supports import NO_SUPPORT, RESTING_GAP, find_supports
from semseg_ros.scene.objects.tops import find_tops

_MIN_SIZE = 0.02  # m


def find_objects(
    samples: PixelSamples, classes: tuple[str, ...], camera_height: float
) -> list[SceneObject]:
    """The objects in a frame, in its optical frame."""
    groups, labels = group_samples(samples, class_priors(classes), camera_height)
    grouped = GroupedPoints(
        points=samples.points.reshape(-1, 3),
        groups=groups,
        level=samples.level.ravel(),
        confidence=samples.confidence.ravel(),
    )
    return fit_boxes(
        grouped,
        ids=range(len(labels)),
        labels=labels,
        viewpoints=np.full((len(labels), 3), (0, 0, -camera_height)),
        classes=classes,
        rotation=samples.rotation.T,
    )


def fit_boxes(
    grouped: GroupedPoints,
    *,
    ids: Sequence[int],
    labels: UInt8Array,
    viewpoints: Float64Array,
    classes: tuple[str, ...],
    rotation: Float32Array,
) -> list[SceneObject]:
    """An object for each group, in the frame that `rotation` leads to from the points' axes.

    `viewpoints` (Nx3) is the point of the floor below the camera that saw each group.
    """
    count = len(labels)
    if not count:
        return []
    priors = class_priors(classes)
    stands_on_floor = priors.stands_on_floor[labels]
    may_have_top = priors.has_top[labels]
    floors = viewpoints[:, 2]

    # Fit boxes to what was seen, then extend them over the hidden backs and legs.
    boxes = boxes_of(outlines_of(grouped.points, grouped.groups, count))
    _deepen(boxes, priors.min_depth[labels], viewpoints)
    on_floor = stands_on_floor | (boxes.low[:, 2] - floors < RESTING_GAP)
    boxes.low[on_floor, 2] = np.minimum(floors, boxes.high[:, 2])[on_floor]
    centers = boxes.centers()

    # A table has a top even when it is seen from below or edge on.
    tops, top_is_seen = find_tops(grouped, boxes, floors, may_have_top)
    has_top = may_have_top & (top_is_seen | stands_on_floor)

    # An object with no top, such as a bookshelf, can carry things at any height.
    surfaces = np.where(has_top, tops.low[:, 2], boxes.low[:, 2])
    supports = find_supports(boxes, centers, surfaces)

    confidence_sums, point_counts = sums_and_sizes(grouped.confidence, grouped.groups, count)
    scores = confidence_sums / point_counts
    names = [classes[label] for label in labels.tolist()]
    sizes = np.maximum(boxes.high - boxes.low, _MIN_SIZE)
    centers = centers @ rotation.T
    rotations = rotation @ boxes.axes
    top_centers = tops.centers() @ rotation.T
    top_sizes = (tops.high - tops.low)[:, :2]
    top_heights = tops.low[:, 2] - floors

    objects = []
    for i, support in enumerate(supports.tolist()):
        support_name, support_id, top = None, None, None
        if on_floor[i]:
            support_name = "floor"
        elif support != NO_SUPPORT:
            support_name, support_id = names[support], ids[support]
        if has_top[i]:
            top = Surface(center=top_centers[i], size=top_sizes[i], height=float(top_heights[i]))
        objects.append(
            SceneObject(
                id=ids[i],
                name=names[i],
                label=int(labels[i]),
                score=float(scores[i]),
                center=centers[i],
                size=sizes[i],
                rotation=rotations[i],
                support=support_name,
                support_id=support_id,
                top=top,
            )
        )
    return objects


def _deepen(boxes: Boxes, min_depths: Float64Array, viewpoints: Float64Array) -> None:
    """Grow boxes that are too shallow for their class away from the camera, in place."""
    low, high = boxes.low[:, 1], boxes.high[:, 1]  # Along the short axis.
    missing = np.maximum(min_depths - (high - low), 0)
    camera_position = (viewpoints * boxes.axes[..., 1]).sum(axis=1)
    seen_from_low_side = camera_position < low
    high += missing * seen_from_low_side
    low -= missing * ~seen_from_low_side
