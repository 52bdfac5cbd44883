"""A furnished room that renders to frames with exact ground truth.

The room's frame has its origin in the middle of the floor, and z up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from semseg_ros.common.array_types import Array
from semseg_ros.frame import UNLABELLED, Camera, Frame, Ground
from semseg_ros.render import furniture
from semseg_ros.render.furniture import Block, Piece
from semseg_ros.render.palette import NYU13, class_colors
from semseg_ros.render.raycast import cast
from semseg_ros.scene.segmentation import Segmentation

LIVING_ROOM = (
    furniture.table(0.9, -0.7),
    furniture.chair(0.2, -1.05),
    furniture.chair(0.15, -0.3, -0.25),
    furniture.chair(1.6, -0.7, math.pi),
    furniture.box(0.9, -0.5, 0.75, 0.4),
    furniture.sofa(2.3, 1.0, math.pi),
    furniture.picture(2.8, 1.0, math.pi),
    furniture.window(2.8, -1.1, math.pi),
    furniture.cabinet(0.7, 2.05, -math.pi / 2),
    furniture.tv(0.7, 2.05, 0.85, -math.pi / 2),
    furniture.bookshelf(1.7, -2.13, math.pi / 2),
)


@dataclass(frozen=True, eq=False)
class View:
    """A rendered frame, which is not told its ground, and the truth about it."""

    frame: Frame
    labels: Array  # uint8 HxW, an index into NYU13
    pieces: Array  # int32 HxW, an index into the room's furniture; -1 elsewhere
    ground: Ground
    pose: Array  # 4x4, from the optical frame to the room's

    def truth(self) -> Segmentation:
        colors = class_colors(NYU13)
        return Segmentation.from_labels(self.frame, self.ground, NYU13, colors, self.labels)


@dataclass(frozen=True)
class Room:
    furniture: Sequence[Piece] = LIVING_ROOM
    size: tuple[float, float, float] = (5.6, 4.6, 2.6)

    def render(
        self,
        pose: Array | None = None,
        size: tuple[int, int] = (640, 480),
        camera: Camera | None = None,
    ) -> View:
        """The view from `pose`. The default camera has a Kinect's field of view at any width."""
        pose = camera_pose() if pose is None else pose
        focal = 525 * size[0] / 640
        camera = camera or Camera(focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)
        pieces = [*self.furniture, *self._shell()]
        owners = np.repeat(np.arange(len(pieces)), [len(piece.blocks) for piece in pieces])
        placed = [piece.pose() @ block.pose() for piece in pieces for block in piece.blocks]
        lamp = (np.array([-0.4, 0.3, self.size[2] - 0.5]) - pose[:3, 3]) @ pose[:3, :3]
        blocks = [block for piece in pieces for block in piece.blocks]
        rgb, depth, seen = cast(blocks, np.linalg.inv(np.array(placed)) @ pose, lamp, camera, size)
        labels = [NYU13.index(pieces[owner].name) for owner in owners]
        movable = np.where(owners < len(self.furniture), owners, -1)
        return View(
            Frame(rgb, depth, camera),
            np.array([*labels, UNLABELLED], np.uint8)[seen],
            np.array([*movable, -1], np.int32)[seen],
            Ground(pose[2, :3], pose[2, 3]),
            pose,
        )

    def _shell(self) -> list[Piece]:
        a, b, height = self.size[0] / 2, self.size[1] / 2, self.size[2]
        x, y, z, paint = (-a - 1, a + 1), (-b - 1, b + 1), (-1, height + 1), (206, 194, 176)
        walls = [Block(side, y, z, paint, 0.02) for side in ((-a - 1, -a), (a, a + 1))]
        walls += [Block(x, side, z, paint, 0.02) for side in ((-b - 1, -b), (b, b + 1))]
        parts = {
            "floor": [Block(x, y, (-1, 0), (146, 120, 96), 0.15)],
            "ceiling": [Block(x, y, (height, height + 1), (232, 228, 220), 0.02)],
            "wall": walls,
        }
        return [Piece(name, (0, 0, 0), 0, tuple(blocks)) for name, blocks in parts.items()]


def camera_pose(
    x: float = -1.9,
    y: float = 0.0,
    height: float = 1.3,
    yaw: float = 0.0,
    pitch: float = 0.2,
    roll: float = 0.0,
) -> Array:
    """4x4, from the optical frame to the room's. Yaw turns left and pitch looks down."""
    body_from_optical = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_matrix() @ body_from_optical
    pose[:3, 3] = x, y, height
    return pose


def drive(frames: int, height: float = 1.3) -> list[Array]:
    """The poses of a robot that crosses the living room, turning from the sofa to the table."""
    return [
        camera_pose(-2.0 + 0.9 * t, -0.6 + 1.5 * t, height, 0.55 - 1.1 * t, 0.17 * height)
        for t in np.linspace(0, 1, frames).tolist()
    ]
