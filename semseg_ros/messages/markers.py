"""A coarse picture of the labels for RViz: cubes, a name and object boxes for each class."""

import math
from itertools import product
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.frame import UNLABELLED
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.transforms import quaternion
from semseg_ros.messages.cdr import SOME_POINTS, Message, new, serialize_with_points
from semseg_ros.messages.geometry_msgs import pose, vector
from semseg_ros.messages.point_clouds import fitting_stride, sample
from semseg_ros.scene.segmentation import Segmentation

MAX_CUBES = 3000
SAMPLES = 5000  # pixels that vote for the cubes
TEXT_HEIGHT, LINE_WIDTH = 0.15, 0.015  # metres

CUBES_ID, NAME_ID, BOXES_ID = 0, 1, 2
_LINE_LIST, _CUBE_LIST, _TEXT, _DELETE_ALL = 5, 6, 9, 3  # Marker's constants
_WHITE = new("std_msgs/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0)

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = _CORNERS[[end for a in range(8) for bit in (1, 2, 4) if a & bit for end in (a - bit, a)]]


def markers(
    header: Message,
    result: Segmentation,
    axes: Array,
    *,
    size: float,
    max_range: float,
) -> bytes:
    """The serialised array, one namespace a class. `axes` takes the optical frame to `header`'s."""
    level, objects = result.ground.rotation(), result.objects()
    points, labels = sample(result, fitting_stride(result.labels.shape, SAMPLES), max_range)
    labelled = labels != UNLABELLED
    cubes, size = _cubes(points[labelled] @ level.T, labels[labelled], size)
    upright = pose((0, 0, 0), quaternion(axes @ level.T))

    # Clearing all first, rather than the classes that left, also works after a lost message.
    found = [new("visualization_msgs/Marker", header=header, action=_DELETE_ALL)]
    lists = []
    for label in sorted({*cubes, *(each.label for each in objects)}):
        name = result.classes[label]
        red, green, blue = (result.colors[label] / 255).tolist()
        color = new("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=1.0)
        style = {"header": header, "ns": name, "color": color}
        if (own := cubes.get(label)) is not None:
            found.append(_marker(style, CUBES_ID, _CUBE_LIST, size, upright, points=SOME_POINTS))
            lists.append(own)
            middle = own[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()] @ level
            # A little towards the camera, so that the cubes do not hide it.
            place = pose(axes @ middle * max(1 - 2 * size / math.hypot(*middle), 0.5))
            white = {**style, "color": _WHITE}
            found.append(_marker(white, NAME_ID, _TEXT, TEXT_HEIGHT, place, text=name))
        boxes = [o.center + (_EDGES * o.size) @ o.rotation.T for o in objects if o.label == label]
        if boxes:
            lists.append(np.concatenate(boxes) @ level.T)
            found.append(
                _marker(style, BOXES_ID, _LINE_LIST, LINE_WIDTH, upright, points=SOME_POINTS)
            )
    return serialize_with_points(new("visualization_msgs/MarkerArray", markers=found), lists)


def _cubes(points: Array, labels: Array, size: float) -> tuple[dict[int, Array], float]:
    """The occupied cubes' centres by commonest label, and the size that was needed."""
    cells, count = number_cells(points, size)
    while count > MAX_CUBES:
        size *= 1.5
        cells, count = number_cells(points, size)
    classes = int(labels.max(initial=0)) + 1
    votes = np.bincount(cells * classes + labels, minlength=count * classes)
    members = np.empty(count, np.intp)
    members[cells] = np.arange(len(cells))
    centers = (np.floor(points[members] * np.float32(1 / size)) + 0.5) * size
    winners = votes.reshape(count, classes).argmax(axis=1)
    parts = np.split(centers[np.argsort(winners, kind="stable")], np.cumsum(np.bincount(winners)))
    return {label: part for label, part in enumerate(parts) if len(part)}, size


def _marker(
    style: dict[str, Any], number: int, kind: int, size: float, place: Message, **content: Any
) -> Message:
    # RViz warns of scale components that a type of marker does not use.
    scale = {_CUBE_LIST: (size, size, size), _LINE_LIST: (size, 0, 0), _TEXT: (0, 0, size)}[kind]
    fields = {"id": number, "type": kind, "pose": place, "scale": vector("Vector3", scale)}
    return new("visualization_msgs/Marker", **style, **fields, **content)
