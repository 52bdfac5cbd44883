"""The ends of the rays along which a costmap may clear."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.scene.obstacles.blind_zone import BlindZone, blind_zone, is_over_blind_zone
from semseg_ros.scene.obstacles.detection import Obstacles
from semseg_ros.scene.obstacles.polar_grid import sector_of

# A hole may be a black or a very near thing, so it clears nothing, with one exception. Where the
# floor is seen to run on to the end of the camera's range, nothing stands on it.
MIN_OPEN_FLOOR = 3.5  # m
END_OF_RANGE = 0.5  # of the frame's farthest reading; a floor at a grazing angle fades first
OPEN_SHARE = np.float32(0.9)  # of the floor's reach, up to which such holes clear


def clearing_points(obstacles: Obstacles, max_range: float) -> Float32Array:
    """Nx3 points in the optical frame, up to each of which the camera has seen free space."""
    terrain = obstacles.terrain
    blocks, (rows, columns) = terrain.blocks, terrain.blocks.heights.shape
    farthest = np.fmax.reduce(blocks.distances, axis=None, initial=0)
    is_open = terrain.floor_reach >= max(MIN_OPEN_FLOOR, END_OF_RANGE * farthest)
    x, y = terrain.frame.camera.rays(
        np.arange(rows) * blocks.side, np.arange(columns) * blocks.side
    )
    return _ray_ends(
        blocks.points,
        blocks.heights,
        terrain.ground_heights,
        obstacles.is_drop,
        x,
        y,
        terrain.ground.rotation(),
        terrain.floor_reach * is_open,
        blind_zone(terrain.frame, terrain.ground),
        np.float32(max_range),
    )


@kernel
def _ray_ends(
    points: Float32Array,
    heights: Float32Array,
    ground_heights: Float32Array,
    is_drop: BoolArray,
    ray_x: Float32Array,
    ray_y: Float32Array,
    to_level: Float32Array,
    open_floor: Float32Array,
    zone: BlindZone,
    max_range: np.float32,
) -> Float32Array:
    ends = np.empty((heights.size, 3), np.float32)
    count = 0
    has_open_floor = open_floor.max() > 0
    for row in range(heights.shape[0]):
        for column in range(heights.shape[1]):
            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            height = heights[row, column]
            share = np.float32(1)  # of the way to the point
            if not z > 0:
                if not has_open_floor:
                    continue
                x, y, z = ray_x[column], ray_y[row], np.float32(1)
                share = _depth_over_open_floor(x, y, to_level, open_floor, zone)
                if share == 0:
                    continue
            elif height < zone.top:
                descent = zone.camera_height - height
                entry = (zone.camera_height - zone.top) / descent  # into the lowest voxels
                if is_drop[row, column] or is_over_blind_zone(
                    zone, x * entry, y * entry, z * entry
                ):
                    share = entry
                elif height < ground_heights[row, column]:
                    # A reflection has seen free space down to the floor only.
                    share = (zone.camera_height - ground_heights[row, column]) / descent
            share = min(share, max_range / np.sqrt(x * x + y * y + z * z))
            ends[count, 0], ends[count, 1], ends[count, 2] = share * x, share * y, share * z
            count += 1
    return ends[:count]


@inline
def _depth_over_open_floor(
    x: float, y: float, to_level: Float32Array, open_floor: Float32Array, zone: BlindZone
) -> np.float32:
    """The depth to which the ray of a hole runs above open floor, or 0."""
    ahead = to_level[0, 0] * x + to_level[0, 1] * y + to_level[0, 2]
    left = to_level[1, 0] * x + to_level[1, 1] * y + to_level[1, 2]
    rise = to_level[2, 0] * x + to_level[2, 1] * y + to_level[2, 2]
    reach = OPEN_SHARE * open_floor[sector_of(ahead, left)]
    depth = reach / np.sqrt(ahead * ahead + left * left + np.float32(1e-6))
    ends_above_floor = zone.camera_height + rise * depth > 0
    return np.float32(depth if ends_above_floor else 0)
