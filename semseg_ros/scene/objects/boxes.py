"""Object instances: upright boxes that know what supports them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.geometry.outlines import Boxes, boxes_of, outlines_of
from semseg_ros.scene.objects.class_priors import class_priors
from semseg_ros.scene.objects.grouping import group_samples
from semseg_ros.scene.objects.groups import sums_of

if TYPE_CHECKING:
    from semseg_ros.scene.segmentation import Segmentation

_MIN_SIZE = 0.02  # m
_RESTING = 0.15  # m between an object's lowest visible point and what it stands on
_LAYER, _LAYERS = 0.03, 64  # a top is looked for in layers of 3 cm, up to 1.9 m
_MIN_TOP_AREA = 0.06  # m2


@dataclass(frozen=True, eq=False)
class Surface:
    """A level rectangle: `size` is along its object's first two axes, `height` above the floor."""

    center: Array
    size: Array
    height: float


@dataclass(frozen=True, eq=False)
class SceneObject:
    """An upright box. The columns of `rotation` are its axes: long side, short side, up.

    `support` is "floor", the class of the object `support_id`, or None if nothing is seen to
    carry it. `score` is the mean probability of its class over its surface.
    """

    id: int
    name: str
    label: int
    score: float
    center: Array
    size: Array
    rotation: Array
    support: str | None
    support_id: int | None
    top: Surface | None

    @property
    def quaternion(self) -> Array:
        """`rotation` as x, y, z, w."""
        from scipy.spatial.transform import Rotation  # Slow to import, and the node never asks.

        return Rotation.from_matrix(self.rotation).as_quat()

    def transformed(self, pose: Array) -> SceneObject:
        """The same object in the frame that the 4x4 `pose` leads to."""
        turn, shift = pose[:3, :3], pose[:3, 3]
        top = self.top and Surface(turn @ self.top.center + shift, self.top.size, self.top.height)
        moved = {"center": turn @ self.center + shift, "rotation": turn @ self.rotation, "top": top}
        return SceneObject(**vars(self) | moved)


class Members(NamedTuple):
    """The points of some objects, on axes with z up."""

    points: Array  # float32 Nx3
    groups: Array  # int32 N, which object each belongs to; -1 for none
    level: Array  # bool N, whether the surface is horizontal there
    confidence: Array


def find_objects(result: Segmentation) -> list[SceneObject]:
    """The objects in a frame, in its optical frame."""
    samples = result.samples
    groups, labels = group_samples(samples, class_priors(result.classes), result.ground.height)
    points = samples.points.reshape(-1, 3)
    members = Members(points, groups, samples.level.ravel(), samples.confidence.ravel())
    stations = np.full((len(labels), 3), (0, 0, -result.ground.height))
    ids = range(len(labels))
    return fit_boxes(members, ids, labels, stations, result.classes, samples.rotation.T)


def fit_boxes(
    members: Members,
    ids: Sequence[int],
    labels: Array,
    stations: Array,
    classes: tuple[str, ...],
    rotation: Array,
) -> list[SceneObject]:
    """An object for each group, turned by `rotation`.

    `stations` (Nx3) is the point of the floor below the camera that saw each.
    """
    if not len(labels):
        return []
    kinds, floors = class_priors(classes), stations[:, 2]
    boxes = boxes_of(outlines_of(members.points, members.groups, len(labels)))
    _deepen(boxes, kinds.depth[labels], stations)
    on_floor = kinds.stands[labels] | (boxes.low[:, 2] - floors < _RESTING)
    boxes.low[on_floor, 2] = np.minimum(floors, boxes.high[:, 2])[on_floor]
    tops, has_top = _tops(members, boxes, floors, kinds, labels)
    centers, top_centers = _centers(boxes), _centers(tops) @ rotation.T
    carriers = np.full(len(labels), -1)
    lowest_shelves = np.where(has_top, tops.low[:, 2], boxes.low[:, 2])
    _find_carriers(boxes.axes, boxes.low, boxes.high, centers, lowest_shelves, carriers)
    carriers[on_floor] = -1
    scores = np.divide(*sums_of(members.confidence, members.groups, len(labels)))
    sizes, top_sizes = np.maximum(boxes.high - boxes.low, _MIN_SIZE), tops.high - tops.low
    centers, axes, heights = centers @ rotation.T, rotation @ boxes.axes, tops.low[:, 2] - floors
    names = [classes[label] for label in labels.tolist()]
    return [
        SceneObject(
            id=ids[i],
            name=names[i],
            label=int(labels[i]),
            score=float(scores[i]),
            center=centers[i],
            size=sizes[i],
            rotation=axes[i],
            support=names[carrier] if carrier >= 0 else "floor" if on_floor[i] else None,
            support_id=ids[carrier] if carrier >= 0 else None,
            top=Surface(top_centers[i], top_sizes[i, :2], float(heights[i]))
            if has_top[i]
            else None,
        )
        for i, carrier in enumerate(carriers.tolist())
    ]


def _centers(boxes: Boxes) -> Array:
    return (boxes.axes @ (boxes.low + boxes.high)[..., None])[..., 0] / 2


def _deepen(boxes: Boxes, depths: Array, stations: Array) -> None:
    """Grow boxes that are too shallow for their class, away from the camera."""
    low, high = boxes.low[:, 1], boxes.high[:, 1]
    missing = np.maximum(depths - (high - low), 0)
    from_below = (stations * boxes.axes[..., 1]).sum(axis=1) < low
    high += missing * from_below
    low -= missing * ~from_below


def _tops(
    members: Members, boxes: Boxes, floors: Array, kinds: Any, labels: Array
) -> tuple[Boxes, Array]:
    """Each object's largest level surface as a flat box, and whether it counts as a top."""
    count = len(labels)
    votes, on_top = np.zeros((count, _LAYERS), np.int32), np.empty_like(members.groups)
    rises, fullest = np.ascontiguousarray(members.points[:, 2]), np.zeros(count, np.int32)
    rules = kinds.has_top[labels], floors.copy()
    _pick_tops(rises, members.groups, members.level, *rules, votes, fullest, on_top)
    tops = boxes_of(outlines_of(members.points, on_top, count), boxes.direction)
    totals, sizes = sums_of(rises, on_top, count)
    heights = totals / np.maximum(sizes, 1)
    area = np.prod((tops.high - tops.low)[:, :2], axis=1)
    seen = (sizes > 0) & (area >= _MIN_TOP_AREA)
    # From below, or edge on, a table still has a top: that of its box.
    tops.low[~seen], tops.high[~seen] = boxes.low[~seen], boxes.high[~seen]
    tops.low[:, 2] = tops.high[:, 2] = np.where(seen, heights, boxes.high[:, 2])
    return tops, kinds.has_top[labels] & (seen | kinds.stands[labels])


@kernel(allocates=False)
def _pick_tops(
    rises: Array,
    groups: Array,
    level: Array,
    has_top: Array,
    floors: Array,
    votes: Array,
    fullest: Array,
    on_top: Array,
) -> None:
    """`on_top` is `groups`, but only for the level points in each one's three fullest layers."""
    for i in range(len(groups)):
        group, on_top[i] = groups[i], -1
        if level[i] and group >= 0 and has_top[group]:
            on_top[i] = layer = min(max(int((rises[i] - floors[group]) / _LAYER), 0), _LAYERS - 1)
            votes[group, layer] += layer >= int(_RESTING / _LAYER)
    for group in range(len(votes)):
        fullest[group], most = -_LAYERS, 0
        for layer in range(1, _LAYERS - 1):
            total = votes[group, layer - 1] + votes[group, layer] + votes[group, layer + 1]
            if total > most:
                fullest[group], most = layer, total
    for i in range(len(groups)):
        if on_top[i] >= 0:
            on_top[i] = groups[i] if abs(on_top[i] - fullest[groups[i]]) <= 1 else -1


@kernel(allocates=False)
def _find_carriers(
    axes: Array, low: Array, high: Array, centers: Array, lowest_shelves: Array, carriers: Array
) -> None:
    """For each object, the highest larger one that it rests on or in."""
    for load in range(len(low)):
        bottom, highest = low[load, 2], -1e9
        footprint = (high[load, 0] - low[load, 0]) * (high[load, 1] - low[load, 1])
        for other in range(len(low)):
            lowest = max(lowest_shelves[other] - _RESTING / 2, low[other, 2] + _MIN_SIZE)
            if not lowest < bottom < high[other, 2] + _RESTING or lowest < highest:
                continue
            room = 1.0
            for axis in range(2):
                at = (
                    centers[load, 0] * axes[other, 0, axis]
                    + centers[load, 1] * axes[other, 1, axis]
                )
                over = low[other, axis] - 0.05 < at < high[other, axis] + 0.05
                room *= over * (high[other, axis] - low[other, axis])
            if room > 1.01 * footprint:
                carriers[load], highest = other, lowest
