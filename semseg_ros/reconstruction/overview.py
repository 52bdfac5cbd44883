"""The one view that shows nearly all of a small scan, if there is such a view.

A scan that was taken from one place looks best from there: nothing hides anything, and its points
spread evenly over the image. So this looks for the view in which most points have a pixel to
themselves.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Float64Array
from semseg_ros.common.jit import kernel
from semseg_ros.reconstruction.rendering import CAMERA, HEIGHT, WIDTH, pixels_of, render
from semseg_ros.reconstruction.surfels import Surfels
from semseg_ros.render.room import camera_pose

_SAMPLES = 8000
_SHRINK = 5  # The image in which they are counted is this much smaller.
_COLUMNS, _ROWS, _FOCAL_LENGTH = WIDTH // _SHRINK, HEIGHT // _SHRINK, CAMERA.fx / _SHRINK
_MIN_SHARE = 0.5  # Of the samples. An even spread over the whole image gives 0.73.
_MIN_SHOWN = 0.6  # Of the points.
_MIN_DEPTH = 0.4  # m
_DISTANCES = (1.0, 1.5, 2.2, 3.2, 4.5)  # m from the scan's middle, where the search starts.
_HEADINGS, _PITCHES = 24, (0.0, 0.3, 0.6)
_STARTS = 5  # The best of those, which are refined.
_FIRST_STEP, _LAST_STEP = 0.3, 0.02  # m
_STEP_PER_TURN = 3.0  # m that count as much as a radian.


class Overview(NamedTuple):
    pose: Float64Array  # 4x4, from the optical frame.
    shown: float  # The share of the scan's points.


def find_overview(surfels: Surfels) -> Overview | None:
    """The surfels' z is up."""
    chances = surfels.counts / surfels.counts.sum()
    points = surfels.points[np.random.default_rng(0).choice(len(chances), _SAMPLES, p=chances)]
    taken = np.empty((_ROWS, _COLUMNS), np.bool_)

    def share(view: Float64Array) -> float:
        return _count_pixels(points, view, taken) / _SAMPLES

    middle, starts = np.median(points, axis=0), []
    for distance, heading, pitch in product(_DISTANCES, range(_HEADINGS), _PITCHES):
        yaw = 2 * math.pi * heading / _HEADINGS
        forward = camera_pose(yaw=yaw, pitch=pitch)[:3, 2]
        starts.append(np.array([*(middle - distance * forward), yaw, pitch]))

    views = []
    for view in sorted(starts, key=share)[-_STARTS:]:
        step = _FIRST_STEP
        while step > _LAST_STEP:
            best = max([view, *(view + step * _moves(view[3]))], key=share)
            step /= 2 if best is view else 1
            view = best
        views.append(view)
    best = max(views, key=share)
    if share(best) < _MIN_SHARE:
        return None
    # A whole room also fits in a view from outside, but its walls hide it.
    pose = camera_pose(*best.tolist())
    pixels = pixels_of(surfels, pose, render(surfels, pose, floor=0).depth)
    shown = float(chances[pixels >= 0].sum())
    return Overview(pose, shown) if shown >= _MIN_SHOWN else None


def _moves(yaw: float) -> Float64Array:
    """Changes of x, y, z, yaw and pitch. Some circle the scan, as those change the image least."""
    cos, sin, turn = math.cos(yaw), math.sin(yaw), 1 / _STEP_PER_TURN
    moves = np.array(
        [
            (cos, sin, 0, 0, 0),
            (-sin, cos, 0, 0, 0),
            (-sin, cos, 0, -turn, 0),
            (0, 0, 1, 0, 0),
            (0, 0, 1, 0, turn),
            (0, 0, 0, turn, 0),
            (0, 0, 0, 0, turn),
        ]
    )
    return np.concatenate([moves, -moves])


@kernel(allocates=False)
def _count_pixels(points: Float32Array, view: Float64Array, taken: BoolArray) -> int:
    """How many pixels the points fall on, from x, y, z, yaw and pitch."""
    for row in range(_ROWS):
        for column in range(_COLUMNS):
            taken[row, column] = False
    cos_yaw, sin_yaw = math.cos(view[3]), math.sin(view[3])
    cos_pitch, sin_pitch = math.cos(view[4]), math.sin(view[4])
    count = 0
    for i in range(len(points)):
        x, y, z = points[i, 0] - view[0], points[i, 1] - view[1], points[i, 2] - view[2]
        ahead, right = x * cos_yaw + y * sin_yaw, x * sin_yaw - y * cos_yaw
        depth, down = ahead * cos_pitch - z * sin_pitch, -ahead * sin_pitch - z * cos_pitch
        u, v = (
            _FOCAL_LENGTH * right / depth + _COLUMNS / 2,
            _FOCAL_LENGTH * down / depth + _ROWS / 2,
        )
        if depth > _MIN_DEPTH and 0 <= u < _COLUMNS and 0 <= v < _ROWS:
            count += not taken[int(v), int(u)]
            taken[int(v), int(u)] = True
    return count
