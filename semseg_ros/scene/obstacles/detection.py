"""Which points a costmap should mark.

Geometry decides, and labels settle what it leaves in doubt: within the depth's noise, a block
needs less height to be an obstacle if the model is sure that it is no floor.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int64Array
from semseg_ros.common.class_names import label_mask
from semseg_ros.common.jit import kernel
from semseg_ros.frame import UNLABELLED
from semseg_ros.scene.obstacles.blind_zone import blind_zone, unmark_unclearable
from semseg_ros.scene.obstacles.drops import find_drops, openings
from semseg_ros.scene.obstacles.false_readings import is_real
from semseg_ros.scene.obstacles.rules import ObstacleRules
from semseg_ros.scene.obstacles.terrain import Terrain, survey_terrain
from semseg_ros.scene.segmentation import Segmentation

# A thing must pass the threshold with enough pixels, so that is lower than the thing itself.
THRESHOLD_SHARE = 0.6
EXACT_RANGE = 2.0  # m; beyond it, the threshold grows
WARP = 0.008  # m for each further metre, for the floor's unevenness and the camera's calibration
CORNER_ERROR = 0.03  # of the depth; a Kinect bends a plane by that much in the image's corners
SIGMAS, SIGMAS_IF_NO_FLOOR = 4.5, 3.0  # standard deviations of the floor's noise
SURE = 0.7  # The confidence from which a label counts.


class Obstacles(NamedTuple):
    points: Float32Array  # Nx3, in the optical frame: things as measured, drops at floor height
    pixels: Int64Array  # N indices into the flattened image
    is_drop: BoolArray  # for each block of `terrain`
    terrain: Terrain


def find_obstacles(result: Segmentation, rules: ObstacleRules) -> Obstacles:
    """If the ground is only a guess, every point is an obstacle."""
    terrain = survey_terrain(result.frame, result.ground)
    blocks = terrain.blocks
    squared_ranges = np.square(blocks.distances) + np.square(blocks.heights - result.ground.height)
    in_range = squared_ranges <= rules.max_range**2
    if result.ground.is_guess:
        is_thing, is_drop = in_range, np.zeros_like(in_range)
    else:
        is_thing = _find_things(result, terrain, rules, in_range)
        is_drop = find_drops(terrain, rules.min_drop_depth)

    things, drops = np.flatnonzero(is_thing), np.flatnonzero(is_drop)
    points = blocks.points.reshape(-1, 3)
    # A drop is marked where its rays pass through the floor, which is from its edge on.
    drop_points = openings(terrain, drops)
    is_near = np.linalg.norm(drop_points, axis=1) <= rules.max_range
    return Obstacles(
        points=np.concatenate([points.take(things, axis=0), drop_points[is_near]]),
        pixels=blocks.pixels.take(np.concatenate([things, drops[is_near]])),
        is_drop=is_drop,
        terrain=terrain,
    )


def _find_things(
    result: Segmentation, terrain: Terrain, rules: ObstacleRules, in_range: BoolArray
) -> BoolArray:
    blocks, rises = terrain.blocks, terrain.rises
    is_labelled_thing = _thing_labels(result, rules).take(result.labels.take(blocks.pixels))
    is_sure_thing = is_labelled_thing & (result.confidence.take(blocks.pixels) >= SURE)
    thresholds = _thresholds(
        blocks.distances,
        terrain.noise,
        is_sure_thing,
        np.float32(CORNER_ERROR * result.ground.height) * _cornerness(*rises.shape),
        np.float32(THRESHOLD_SHARE * rules.min_obstacle_height),
        np.float32(rules.obstacle_clearance),
    )
    in_the_way = (rises > thresholds) & ((rises <= rules.robot_height) | is_labelled_thing)
    min_heights = terrain.ground_heights + thresholds
    things = is_real(result.frame, result.ground, blocks, in_the_way & in_range, min_heights)
    zone = blind_zone(result.frame, result.ground)
    unmark_unclearable(things, blocks.points, blocks.heights, blocks.cells, zone)
    return things


def _thing_labels(result: Segmentation, rules: ObstacleRules) -> BoolArray:
    """For each value of a label, whether it speaks for an obstacle."""
    floor_classes = [name for name in rules.free_classes if name.casefold() != "ceiling"]
    knows_floor = label_mask(result.classes, floor_classes).any()
    if not knows_floor:  # The floor then has some other class, so only heights can tell.
        return np.zeros(256, np.bool_)
    is_thing = ~label_mask(result.classes, rules.free_classes)
    is_thing[UNLABELLED] = False
    return is_thing


@lru_cache(maxsize=4)
def _cornerness(rows: int, columns: int) -> Float32Array:
    """0 in most of the image, and 1 in its corners."""
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    radii = np.hypot(x, y) / np.sqrt(2)
    return np.asarray(np.maximum(2 * radii - 1, 0), np.float32)


@kernel
def _thresholds(
    distances: Float32Array,
    noise: Float32Array,
    is_sure_thing: BoolArray,
    bends: Float32Array,
    least: np.float32,
    clearance: np.float32,
) -> Float32Array:
    """The height above the ground from which each block is an obstacle."""
    thresholds = np.empty(distances.shape, np.float32)
    for row in range(distances.shape[0]):
        for u in range(distances.shape[1]):
            beyond = max(distances[row, u] - np.float32(EXACT_RANGE), np.float32(0))
            exact = min(least + np.float32(WARP) * beyond + bends[row, u], clearance)
            sigmas = np.float32(SIGMAS_IF_NO_FLOOR) if is_sure_thing[row, u] else np.float32(SIGMAS)
            threshold = np.sqrt(exact * exact + (sigmas * noise[row, u]) ** 2)
            thresholds[row, u] = min(threshold, clearance) if is_sure_thing[row, u] else threshold
    return thresholds
