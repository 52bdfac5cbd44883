"""The floor that is too near for the camera to see, and the costmap's lowest voxels there.

A low box that the robot drives up to leaves the view, and rays then pass over it through the top
of its voxel. They would erase it. So no ray may enter the lowest voxels of the blind zone. Nor is
the foot of a tall thing marked there, since nothing could clear it again. The same goes for its
points at the upper and lower edge of the view, whose voxels the rays only graze.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Frame, Ground
from semseg_ros.scene.obstacles.polar_grid import RINGS, SECTORS

LOWEST_VOXEL = 0.13  # m; just above the top of the lowest voxel in config/nav2_costmap.yaml
VOXEL_HEIGHT = np.float32(0.135)  # m, likewise
MIN_SENSOR_DEPTH = np.float32(0.45)  # m; a Kinect or an Xtion measures nothing nearer
SIDE_SLACK = np.float32(0.1)  # rad; only the lower edge of the view makes a blind zone
MARGIN = np.float32(0.1)  # m added to the zone, for the costmap's cells and the robot's speed


class BlindZone(NamedTuple):
    up: Float32Array
    camera_height: np.float32
    top: np.float32  # of the lowest voxels. Under a very low camera, rays must enter them early.
    edges: Float32Array  # The least and the largest x/z of the image, then the same of y/z.


def blind_zone(frame: Frame, ground: Ground) -> BlindZone:
    height, width = frame.depth.shape
    x, y = frame.camera.rays(np.array([0, height - 1]), np.array([0, width - 1]))
    return BlindZone(
        up=ground.up,
        camera_height=np.float32(ground.height),
        top=np.float32(min(LOWEST_VOXEL, 0.6 * ground.height)),
        edges=np.concatenate([x, y]),
    )


@kernel(allocates=False)
def is_over_blind_zone(zone: BlindZone, x: Scalar, y: Scalar, z: Scalar) -> bool:
    """Whether the floor under an optical-frame point, but MARGIN nearer, is out of view."""
    up_x, up_y, up_z = zone.up[0], zone.up[1], zone.up[2]
    rise = up_x * x + up_y * y + up_z * z
    distance = np.sqrt(max(x * x + y * y + z * z - rise * rise, np.float32(1e-6)))
    nearer = max(np.float32(1) - MARGIN / distance, np.float32(0))
    down = nearer * rise + zone.camera_height
    floor_z = nearer * z - down * up_z
    if floor_z < MIN_SENSOR_DEPTH:
        return True
    return not _is_in_view(zone, nearer * x - down * up_x, nearer * y - down * up_y, floor_z)


@kernel
def unmark_unclearable(
    marks: BoolArray,
    points: Float32Array,
    heights: Float32Array,
    cells: Int32Array,
    zone: BlindZone,
) -> None:
    """Leave out the marks that no ray could clear, if others in their cell stand in for them."""
    lowest_clearable = np.full(RINGS * SECTORS, np.inf, np.float32)
    is_unclearable = np.zeros(marks.shape, np.bool_)
    for row in range(marks.shape[0]):
        for u in range(marks.shape[1]):
            if not marks[row, u]:
                continue
            x, y, z = points[row, u, 0], points[row, u, 1], points[row, u, 2]
            height, cell = heights[row, u], np.uint32(cells[row, u])
            if height <= zone.top:
                is_unclearable[row, u] = is_over_blind_zone(zone, x, y, z)
            elif _is_at_edge_of_view(zone, x, y, z):
                is_unclearable[row, u] = True
            else:
                lowest_clearable[cell] = min(lowest_clearable[cell], height)
    for row in range(marks.shape[0]):
        for u in range(marks.shape[1]):
            if is_unclearable[row, u]:
                stand_in = lowest_clearable[np.uint32(cells[row, u])]
                marks[row, u] = stand_in > heights[row, u] + 2 * VOXEL_HEIGHT


@inline
def _is_at_edge_of_view(zone: BlindZone, x: Scalar, y: Scalar, z: Scalar) -> bool:
    dx, dy, dz = VOXEL_HEIGHT * zone.up[0], VOXEL_HEIGHT * zone.up[1], VOXEL_HEIGHT * zone.up[2]
    above = _is_in_view(zone, x + dx, y + dy, z + dz)
    below = _is_in_view(zone, x - dx, y - dy, z - dz)
    return not (above & below)


@inline
def _is_in_view(zone: BlindZone, x: Scalar, y: Scalar, z: Scalar) -> bool:
    slack_x, slack_y = SIDE_SLACK * abs(zone.up[1]), SIDE_SLACK * abs(zone.up[0])
    in_columns = (x > (zone.edges[0] - slack_x) * z) & (x < (zone.edges[1] + slack_x) * z)
    in_rows = (y > (zone.edges[2] - slack_y) * z) & (y < (zone.edges[3] + slack_y) * z)
    return bool(in_columns & in_rows)
