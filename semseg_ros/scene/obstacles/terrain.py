"""What a frame's depth says about the ground, before any label is read."""

from dataclasses import dataclass

import cv2
import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Frame, Ground
from semseg_ros.scene.obstacles.blocks import Blocks, find_blocks
from semseg_ros.scene.obstacles.floor_noise import floor_noise
from semseg_ros.scene.obstacles.ground_surface import ground_heights
from semseg_ros.scene.obstacles.polar_grid import SECTORS

FLOOR_BAND = np.float32(0.015)  # m around the ground in which a block is floor,
FLOOR_SIGMAS = np.float32(2)  # plus so many standard deviations of the noise
MIN_AREA_SHARE = 0.05  # of the largest area of floor
_NOT_A_WALLS_FOOT = np.ones((5, 5), np.uint8)  # The floor is wider than this many blocks.


@dataclass(frozen=True, eq=False)
class Terrain:
    """hxw arrays over the blocks."""

    frame: Frame
    ground: Ground
    blocks: Blocks
    noise: Float32Array  # m; the standard deviation of a height of the floor
    ground_heights: Float32Array  # above the ground plane
    rises: Float32Array  # The blocks' heights above that ground.
    is_floor: BoolArray
    floor_reach: Float32Array  # For each sector, the distance to which the floor is seen.


def survey_terrain(frame: Frame, ground: Ground) -> Terrain:
    blocks = find_blocks(frame, ground)
    noise = floor_noise(blocks, ground.height)
    heights = ground_heights(blocks, noise)
    rises = blocks.heights - heights
    is_floor = _find_floor(rises, noise)
    return Terrain(
        frame=frame,
        ground=ground,
        blocks=blocks,
        noise=noise,
        ground_heights=heights,
        rises=rises,
        is_floor=is_floor,
        floor_reach=_farthest(is_floor, blocks.cells, blocks.distances),
    )


def _find_floor(rises: Float32Array, noise: Float32Array) -> BoolArray:
    """The wide areas at the ground's height. A stairwell's wall has only a stripe there."""
    on_ground = np.abs(rises) < FLOOR_BAND + FLOOR_SIGMAS * noise
    may_be_floor = on_ground | np.isnan(rises)  # At a grazing angle, the floor is full of holes.
    is_wide = cv2.erode(may_be_floor.view(np.uint8), _NOT_A_WALLS_FOOT, borderValue=(0,))
    count, areas = cv2.connectedComponents(is_wide)
    sizes = np.bincount(areas[on_ground], minlength=count)
    sizes[0] = 0  # The background.
    return on_ground & (sizes > MIN_AREA_SHARE * sizes.max()).take(areas)


@kernel
def _farthest(is_floor: BoolArray, cells: Int32Array, distances: Float32Array) -> Float32Array:
    reach = np.zeros(SECTORS, np.float32)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if is_floor[row, column]:
                sector = np.uint32(cells[row, column]) % SECTORS
                reach[sector] = max(reach[sector], distances[row, column])
    return reach
