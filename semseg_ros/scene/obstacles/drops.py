"""Where the floor ends in a drop, told apart from where it only mirrors the room.

Both give points below the ground. A reflection's mirror image lies on something real, and its
pixels keep the floor's colour. The mirror image of a lower floor lies in space that the camera
sees through.
"""

import cv2
import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, FloatArray, Int64Array
from semseg_ros.frame import Frame, Ground
from semseg_ros.scene.obstacles.blocks import Blocks
from semseg_ros.scene.obstacles.polar_grid import SECTORS

MIN_BLOCKS = 30  # in a patch below the ground; fewer are false readings
MIN_EVIDENCE = 0.2  # the share of a patch that must be no reflection
SEEN_THROUGH = 0.04  # of its depth, by which the camera must see past a mirror image
LOWEST_CEILING = 2.0  # m; a level surface deeper than this may be a mirrored ceiling
LEVEL_SLOPE = 0.25
COLOR_STEP = 45  # summed over red, green and blue, beyond the floor's own spread
EDGE_REACH = 2  # blocks between the ground and the drop, where depth is missing or smoothed
MIN_EDGE_SHARE = 0.5


def find_drops(
    frame: Frame,
    ground: Ground,
    blocks: Blocks,
    ground_heights: Float32Array,
    *,
    is_below: BoolArray,
    is_floor: BoolArray,
    floor_reach: Float32Array,
) -> BoolArray:
    """Which of the blocks below the ground show a drop.

    `floor_reach` is the distance to which the floor is seen in each sector.
    """
    if np.count_nonzero(is_below) < MIN_BLOCKS:
        return np.zeros_like(is_below)
    count, patches = cv2.connectedComponents(is_below.view(np.uint8))
    below = np.flatnonzero(is_below)
    points = blocks.points.reshape(-1, 3).take(below, axis=0)
    drops = ground_heights.take(below) - blocks.heights.take(below)

    mirrored = points + np.outer(drops + drops, ground.up)
    measured = _depth_towards(frame, blocks, mirrored)
    is_refuted = measured > (1 + SEEN_THROUGH) * mirrored[:, 2]
    is_lower_floor = np.isnan(measured) & (drops < LOWEST_CEILING) & _is_level(blocks, below)
    # From a low camera, stairs show nothing but the far wall, which is its own mirror image.
    opening_at = blocks.distances.take(below) * floor_shares(ground, blocks, ground_heights, below)
    floor_has_ended = floor_reach.take(blocks.cells.take(below) % SECTORS) < opening_at
    is_far_wall = floor_has_ended & _differs_from_floor(frame, blocks, below, is_floor)

    patch_of = patches.take(below)
    sizes = np.bincount(patch_of, minlength=count)
    evidence = np.bincount(patch_of, is_refuted | is_lower_floor | is_far_wall, count)
    is_drop = (sizes >= MIN_BLOCKS) & (evidence >= MIN_EVIDENCE * sizes)
    return is_drop.take(patches)


def floor_shares(
    ground: Ground, blocks: Blocks, ground_heights: Float32Array, chosen: Int64Array
) -> Float32Array:
    """How much of the way to each chosen block's point lies above the ground."""
    above_ground = ground.height - ground_heights.take(chosen)
    return np.asarray(above_ground / (ground.height - blocks.heights.take(chosen)), np.float32)


def _depth_towards(frame: Frame, blocks: Blocks, points: FloatArray) -> Float32Array:
    """The least depth that was measured around each point's direction; NaN where there is none."""
    camera, (rows, columns) = frame.camera, blocks.heights.shape
    x, y, z = points.T
    z = np.maximum(z, np.float32(1e-3))
    column = np.clip((camera.fx * x / z + camera.cx) / blocks.side + 1, 0, columns + 1)
    row = np.clip((camera.fy * y / z + camera.cy) / blocks.side + 1, 0, rows + 1)
    nearest = np.pad(cv2.erode(np.fmax(blocks.depths, 0), np.ones((1, 3), np.uint8)), 1)
    depths = nearest[row.astype(np.intp), column.astype(np.intp)]
    return np.where(depths > 0, depths, np.float32(np.nan))


def _is_level(blocks: Blocks, chosen: Int64Array) -> BoolArray:
    """Whether the blocks two to the side and two above are at about the same height."""
    points, heights = blocks.points.reshape(-1, 3), blocks.heights.reshape(-1)
    level = np.ones(len(chosen), np.bool_)
    for step in (2, 2 * blocks.heights.shape[1]):
        others = np.maximum(chosen - step, 0)
        apart = np.linalg.norm(points.take(chosen, 0) - points.take(others, 0), axis=1)
        level &= np.abs(heights.take(chosen) - heights.take(others)) < LEVEL_SLOPE * apart
    return level


def _differs_from_floor(
    frame: Frame, blocks: Blocks, chosen: Int64Array, is_floor: BoolArray
) -> BoolArray:
    """With no floor in view, every colour does."""
    rgb, floor_pixels = frame.rgb.reshape(-1, 3), blocks.pixels[is_floor][::8]
    if not len(floor_pixels):
        return np.ones(len(chosen), np.bool_)
    floor = rgb.take(floor_pixels, axis=0).astype(np.float32)
    usual = floor.mean(axis=0)
    spread = np.abs(floor - usual).sum(axis=1).mean()
    colors = rgb.take(blocks.pixels.take(chosen), axis=0)
    return np.abs(colors - usual).sum(axis=1) > COLOR_STEP + 2 * spread
