"""A map from above, with a named box for each object."""

import math
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from PIL import Image

from semseg_ros.common.array_types import Float64Array, FloatArray, UInt8Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError
from semseg_ros.render.overlay import on_one_line
from semseg_ros.scene.map.semantic_map import SemanticMap
from semseg_ros.scene.objects.scene_object import SceneObject
from semseg_ros.scene.search import Goal
from semseg_ros.scene.search.floor_grid import FLOOR_TOLERANCE, floor_height

SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_CUT_HEIGHT = 2.0  # m. What is higher would hide the room.
_UNSEEN, _FREE = (205, 205, 205), (255, 255, 255)
_MAX_CELLS = 4000  # On a side.
_INCHES_PER_METER, _MIN_INCHES, _MAX_INCHES, _DPI = 1.0, 9, 36, 110
_NAME_INCHES, _MAX_MOVES = (0.8, 0.2), 3
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_ARROW = 0.35  # m


def draw_floor_plan(semantic_map: SemanticMap, path: Path, goal: Goal | None = None) -> None:
    """White is free floor, grey was not seen, and the rest has its class's colour."""
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f"{path} is no picture's name: end it in one of {', '.join(SUFFIXES)}")
    with atomic_write(path) as scratch:
        _figure(semantic_map, goal).savefig(scratch, bbox_inches="tight")


def floor_plan_picture(semantic_map: SemanticMap, goal: Goal | None, height: int) -> UInt8Array:
    """The same plan as an RGB array of that many rows."""
    content = BytesIO()
    _figure(semantic_map, goal).savefig(content, format="png", bbox_inches="tight")
    picture = Image.open(content).convert("RGB")
    return np.array(picture.resize((picture.width * height // picture.height, height)))


def _figure(semantic_map: SemanticMap, goal: Goal | None) -> Figure:
    upright = semantic_map.tracker.upright
    picture, extent = _from_above(semantic_map)
    size = np.diff(extent)[::2]
    inches = np.clip(size.max() * _INCHES_PER_METER, _MIN_INCHES, _MAX_INCHES) * size / size.max()
    figure = Figure(figsize=tuple(np.maximum(inches, _MIN_INCHES / 3)), dpi=_DPI)
    axes = figure.subplots()
    axes.imshow(picture, origin="lower", extent=tuple(extent), interpolation="nearest")
    is_turned = not np.allclose(upright, np.eye(3), atol=0.02)
    axes.set_title(semantic_map.frame_id + ", turned level" * is_turned, parse_math=False)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    for found in semantic_map.objects():
        _draw_box(axes, found, upright, semantic_map.colors[found.label])
    _write_names(axes, semantic_map.objects(), upright, size.max() / inches.max())
    if goal is not None:
        (x, y), (dx, dy) = upright[:2] @ goal.position, _ARROW * upright[:2] @ goal.rotation[:, 0]
        axes.plot(x, y, "o", color="black")
        axes.arrow(x, y, dx, dy, width=0.025, color="black", length_includes_head=True, zorder=4)
    return figure


def _from_above(semantic_map: SemanticMap) -> tuple[UInt8Array, Float64Array]:
    """The picture, with y up its rows; and its left, right, bottom and top in metres."""
    points, labels, _ = semantic_map.cloud()
    points = points @ semantic_map.tracker.upright.T
    floors = [track.viewpoint[2] for track in semantic_map.tracker.tracks.values()]
    rough = np.median(floors) if floors else np.percentile(points[:, 2], 1)
    heights = points[:, 2] - floor_height(points[:, 2], float(rough))

    cell = max(semantic_map.voxel_size, float(np.ptp(points[:, :2], axis=0).max()) / _MAX_CELLS)
    cells = np.floor(points[:, :2] / cell).astype(np.intp)
    margin = math.ceil(0.3 / cell)
    first, last = cells.min(axis=0) - margin, cells.max(axis=0) + margin + 1
    picture = np.full((*(last - first)[::-1], 3), _UNSEEN, np.uint8)
    columns, rows = (cells - first).T
    is_floor = np.abs(heights) < FLOOR_TOLERANCE
    picture[rows[is_floor], columns[is_floor]] = _FREE
    # The highest voxel is drawn last.
    solid = np.flatnonzero(~is_floor & (heights < _CUT_HEIGHT))
    solid = solid[np.argsort(heights[solid])]
    picture[rows[solid], columns[solid]] = semantic_map.colors[labels[solid]]
    return picture, cell * np.column_stack([first, last]).ravel()


def _draw_box(axes: Axes, found: SceneObject, upright: FloatArray, color: UInt8Array) -> None:
    center = upright[:2] @ found.center
    corners = center + (_CORNERS * found.size[:2]) @ (upright[:2] @ found.rotation[:, :2]).T
    axes.add_patch(
        Polygon(corners, fill=False, edgecolor=(0.6 * color / 255).tolist(), linewidth=1.5)
    )


def _write_names(
    axes: Axes, objects: list[SceneObject], upright: FloatArray, meters_per_inch: float
) -> None:
    """A name that would cover another moves down."""
    backing = {"facecolor": "white", "alpha": 0.75, "pad": 1, "linewidth": 0}
    room = np.array(_NAME_INCHES) * meters_per_inch
    places = np.full((len(objects), 2), np.inf)
    for index, found in enumerate(sorted(objects, key=lambda each: each.size[0])):
        place = upright[:2] @ found.center
        for _ in range(_MAX_MOVES):
            if (np.abs(places - place) < room).all(axis=1).any():
                place[1] -= 1.01 * room[1]
        x, y = places[index] = place
        name = f"{on_one_line(found.name)} {found.id}"
        axes.text(x, y, name, size=8, ha="center", va="center", bbox=backing, parse_math=False)
