"""The floor that is too near for the camera to see, and the costmap's lowest voxels there.

A low box that the robot drives up to leaves the view, and rays then pass over it through the top
of its voxel. They would erase it. So no ray may enter the lowest voxels of the blind zone. Nor is
the foot of a tall thing marked there, since nothing could clear it again.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Scalar
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Frame, Ground

LOWEST_VOXEL = 0.13  # m; just above the top of the lowest voxel in config/nav2_costmap.yaml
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
    ray_x, ray_y = (nearer * x - down * up_x) / floor_z, (nearer * y - down * up_y) / floor_z
    slack_x, slack_y = SIDE_SLACK * abs(up_y), SIDE_SLACK * abs(up_x)
    in_columns = zone.edges[0] - slack_x < ray_x < zone.edges[1] + slack_x
    in_rows = zone.edges[2] - slack_y < ray_y < zone.edges[3] + slack_y
    return not (in_columns and in_rows)
