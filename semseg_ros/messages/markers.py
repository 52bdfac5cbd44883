"""A coarse picture of the labels for RViz: cubes, a name and object boxes for each class."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Float32Array, FloatArray, UInt8Array
from semseg_ros.frame import UNLABELLED
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.transforms import quaternion
from semseg_ros.messages.cdr import SOME_POINTS, Message, new, serialize_with_points
from semseg_ros.messages.geometry_msgs import pose, vector
from semseg_ros.scene.decimation import decimate, fitting_stride
from semseg_ros.scene.objects.scene_object import BOX_EDGES, SceneObject
from semseg_ros.scene.segmentation import Segmentation

MAX_CUBES = 3000
SAMPLES = 5000  # pixels that vote for the cubes
TEXT_HEIGHT, LINE_WIDTH = 0.15, 0.015  # m

CUBES_ID, NAME_ID, BOXES_ID = 0, 1, 2
_LINE_LIST, _CUBE_LIST, _TEXT, _DELETE_ALL = 5, 6, 9, 3  # Marker's constants
_WHITE = new("std_msgs/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0)


def markers(
    header: Message, result: Segmentation, axes: Float32Array, *, size: float, max_range: float
) -> bytes:
    """The serialised array, one namespace a class. `axes` takes the optical frame to `header`'s."""
    # Cubes are laid out on level axes, so that they stand upright however the camera tilts.
    to_level, objects = result.ground.rotation(), result.objects(max_range)
    level_pose = pose((0, 0, 0), quaternion(axes @ to_level.T))
    points, labels = decimate(result, fitting_stride(result.labels.shape, SAMPLES), max_range)
    labelled = labels != UNLABELLED
    cubes, size = _cubes(points[labelled] @ to_level.T, labels[labelled], size)

    # Clearing all first, rather than the classes that left, also works after a lost message.
    drawn = [new("visualization_msgs/Marker", header=header, action=_DELETE_ALL)]
    point_lists = []
    for label in sorted({*cubes, *(found.label for found in objects)}):
        name = result.classes[label]
        style = {"header": header, "ns": name, "color": _color(result.colors[label])}
        if label in cubes:
            point_lists.append(cubes[label])
            drawn.append(_marker(style, CUBES_ID, _CUBE_LIST, size, level_pose, points=SOME_POINTS))
            place = pose(axes @ to_level.T @ _name_position(cubes[label], size))
            white = style | {"color": _WHITE}
            drawn.append(_marker(white, NAME_ID, _TEXT, TEXT_HEIGHT, place, text=name))
        if of_class := [found for found in objects if found.label == label]:
            point_lists.append(_box_edges(of_class) @ to_level.T)
            drawn.append(
                _marker(style, BOXES_ID, _LINE_LIST, LINE_WIDTH, level_pose, points=SOME_POINTS)
            )
    return serialize_with_points(new("visualization_msgs/MarkerArray", markers=drawn), point_lists)


def object_markers(header: Message, objects: Sequence[SceneObject], colors: UInt8Array) -> bytes:
    """The serialised array of a box and a name for each object, one namespace a class."""
    drawn = [new("visualization_msgs/Marker", header=header, action=_DELETE_ALL)]
    point_lists, origin = [], pose((0, 0, 0))
    for label in sorted({found.label for found in objects}):
        of_class = [found for found in objects if found.label == label]
        style = {"header": header, "ns": of_class[0].name, "color": _color(colors[label])}
        point_lists.append(_box_edges(of_class))
        # The objects' ids begin at 1.
        drawn.append(_marker(style, 0, _LINE_LIST, LINE_WIDTH, origin, points=SOME_POINTS))
        white = style | {"color": _WHITE}
        for found in of_class:
            above = pose(found.center + (found.size[2] / 2 + TEXT_HEIGHT) * found.rotation[:, 2])
            drawn.append(_marker(white, found.id, _TEXT, TEXT_HEIGHT, above, text=found.name))
    return serialize_with_points(new("visualization_msgs/MarkerArray", markers=drawn), point_lists)


def _cubes(
    points: Float32Array, labels: UInt8Array, size: float
) -> tuple[dict[int, FloatArray], float]:
    """The occupied cubes' centres by commonest label, and the size that was needed."""
    cells, count = number_cells(points, size)
    while count > MAX_CUBES:
        size *= 1.5
        cells, count = number_cells(points, size)
    classes = int(labels.max(initial=0)) + 1
    votes = np.bincount(cells * classes + labels, minlength=count * classes)
    winners = votes.reshape(count, classes).argmax(axis=1)
    a_point_inside = np.empty(count, np.intp)
    a_point_inside[cells] = np.arange(len(cells))
    centers = (np.floor(points[a_point_inside] * np.float32(1 / size)) + 0.5) * size
    by_label = centers[np.argsort(winners, kind="stable")]
    parts = np.split(by_label, np.cumsum(np.bincount(winners)))
    return {label: part for label, part in enumerate(parts) if len(part)}, size


def _name_position(cubes: FloatArray, size: float) -> FloatArray:
    """At the most central cube, but a little towards the camera so that it is not hidden."""
    central = cubes[np.square(cubes - cubes.mean(axis=0)).sum(axis=1).argmin()]
    return central * max(1 - 2 * size / math.hypot(*central), 0.5)


def _box_edges(objects: Sequence[SceneObject]) -> FloatArray:
    return np.concatenate([box.corners()[BOX_EDGES.ravel()] for box in objects])


def _color(rgb: UInt8Array) -> Message:
    red, green, blue = (rgb / 255).tolist()
    return new("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=1.0)


def _marker(
    style: dict[str, Any], number: int, kind: int, size: float, place: Message, **content: Any
) -> Message:
    # RViz warns of scale components that a type of marker does not use.
    scale = {_CUBE_LIST: (size, size, size), _LINE_LIST: (size, 0, 0), _TEXT: (0, 0, size)}[kind]
    fields = {"id": number, "type": kind, "pose": place, "scale": vector("Vector3", scale)}
    return new("visualization_msgs/Marker", **style, **fields, **content)
