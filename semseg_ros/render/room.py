"""A furnished room that renders to frames with exact ground truth.

The room's frame has its origin in the middle of the floor, and z up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from semseg_ros.common.array_types import Float64Array, Int32Array, UInt8Array
from semseg_ros.frame import UNLABELLED, Camera, Frame, Ground
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL
from semseg_ros.render import furniture
from semseg_ros.render.furniture import Block, Piece, Span
from semseg_ros.render.palette import NYU13, class_colors
from semseg_ros.render.raycast import cast
from semseg_ros.scene.segmentation import Segmentation

LIVING_ROOM = (
    furniture.table(0.9, -0.7),
    furniture.chair(0.2, -1.05),
    furniture.chair(0.15, -0.3, yaw=-0.25),
    furniture.chair(1.6, -0.7, yaw=math.pi),
    furniture.box(0.9, -0.5, z=0.75, yaw=0.4),
    furniture.sofa(2.3, 1.0, yaw=math.pi),
    furniture.picture(2.8, 1.0, yaw=math.pi),
    furniture.window(2.8, -1.1, yaw=math.pi),
    furniture.cabinet(0.7, 2.05, yaw=-math.pi / 2),
    furniture.tv(0.7, 2.05, z=0.85, yaw=-math.pi / 2),
    furniture.bookshelf(1.7, -2.13, yaw=math.pi / 2),
)

_KINECT_FOCAL_LENGTH, _KINECT_WIDTH = 525, 640  # Pixels.
_LAMP_X, _LAMP_Y, _LAMP_BELOW_CEILING = -0.4, 0.3, 0.5  # Metres.
_WALL_THICKNESS = 1  # Metres.
_TREAD, _RISER = 0.28, 0.17  # Metres, of a stair.
_WALL_COLOR, _FLOOR_COLOR, _CEILING_COLOR = (206, 194, 176), (146, 120, 96), (232, 228, 220)
_PAINT_GRAIN, _FLOOR_GRAIN = 0.02, 0.15


@dataclass(frozen=True, eq=False)
class View:
    """A rendered frame and the truth about it. The frame itself holds no ground pose."""

    frame: Frame
    labels: UInt8Array  # HxW, an index into NYU13.
    pieces: Int32Array  # HxW, an index into the room's furniture; -1 elsewhere.
    ground: Ground
    pose: Float64Array  # 4x4, from the optical frame to the room's.

    def truth(self) -> Segmentation:
        colors = class_colors(NYU13)
        return Segmentation.from_labels(self.frame, self.ground, NYU13, colors, self.labels)


@dataclass(frozen=True)
class Room:
    furniture: Sequence[Piece] = LIVING_ROOM
    size: tuple[float, float, float] = (5.6, 4.6, 2.6)
    stairwell: tuple[Span, Span] | None = None  # The x and y of an opening. Its steps go down x.

    def render(
        self,
        pose: Float64Array | None = None,
        size: tuple[int, int] = (640, 480),
        camera: Camera | None = None,
    ) -> View:
        """The view from `pose`. The default camera has a Kinect's field of view at any width."""
        pose = camera_pose() if pose is None else pose
        camera = camera or _kinect_camera(*size)
        rotation, position = pose[:3, :3], pose[:3, 3]
        pieces = [*self.furniture, *self._shell()]
        blocks = [block for piece in pieces for block in piece.blocks]
        block_poses = [piece.pose() @ block.pose() for piece in pieces for block in piece.blocks]
        views = np.linalg.inv(np.array(block_poses)) @ pose
        lamp = np.array([_LAMP_X, _LAMP_Y, self.size[2] - _LAMP_BELOW_CEILING])
        rgb, depth, seen = cast(blocks, views, (lamp - position) @ rotation, camera, size)

        piece_of_block = np.repeat(np.arange(len(pieces)), [len(piece.blocks) for piece in pieces])
        label_of_block = [NYU13.index(pieces[piece].name) for piece in piece_of_block]
        furniture_of_block = np.where(piece_of_block < len(self.furniture), piece_of_block, -1)
        # Where no block is seen, the index -1 picks the last entry of each table.
        return View(
            frame=Frame(rgb, depth, camera),
            labels=np.array([*label_of_block, UNLABELLED], np.uint8)[seen],
            pieces=np.array([*furniture_of_block, -1], np.int32)[seen],
            ground=Ground(up=rotation[2], height=position[2]),
            pose=pose,
        )

    def _shell(self) -> list[Piece]:
        """The floor, the ceiling and the walls."""
        half_x, half_y, height = self.size[0] / 2, self.size[1] / 2, self.size[2]
        x = (-half_x - _WALL_THICKNESS, half_x + _WALL_THICKNESS)
        y = (-half_y - _WALL_THICKNESS, half_y + _WALL_THICKNESS)
        z = (-_WALL_THICKNESS, height + _WALL_THICKNESS)
        walls = [
            Block((x[0], -half_x), y, z, _WALL_COLOR, grain=_PAINT_GRAIN),
            Block((half_x, x[1]), y, z, _WALL_COLOR, grain=_PAINT_GRAIN),
            Block(x, (y[0], -half_y), z, _WALL_COLOR, grain=_PAINT_GRAIN),
            Block(x, (half_y, y[1]), z, _WALL_COLOR, grain=_PAINT_GRAIN),
        ]
        ceiling = Block(x, y, (height, z[1]), _CEILING_COLOR, grain=_PAINT_GRAIN)
        parts = {"floor": self._floor(x, y), "ceiling": [ceiling], "wall": walls}
        return [
            Piece(name, position=(0, 0, 0), yaw=0, blocks=tuple(blocks))
            for name, blocks in parts.items()
        ]

    def _floor(self, x: Span, y: Span) -> list[Block]:
        def slab(x: Span, y: Span, top: float = 0) -> Block:
            return Block(x, y, (top - _WALL_THICKNESS, top), _FLOOR_COLOR, grain=_FLOOR_GRAIN)

        if self.stairwell is None:
            return [slab(x, y)]
        (near, far), (right, left) = self.stairwell
        around = [slab((x[0], near), y), slab((far, x[1]), y)]
        around += [slab(x, (y[0], right)), slab(x, (left, y[1]))]
        starts = np.arange(near, far, _TREAD).tolist()
        steps = [
            slab((start, start + _TREAD), (right, left), top=-_RISER * number)
            for number, start in enumerate(starts, 1)
        ]
        return around + steps


def camera_pose(
    x: float = -1.9,
    y: float = 0.0,
    height: float = 1.3,
    yaw: float = 0.0,
    pitch: float = 0.2,
    roll: float = 0.0,
) -> Float64Array:
    """4x4, from the optical frame to the room's. Yaw turns left and pitch looks down."""
    room_from_link = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_matrix()
    pose = np.eye(4)
    pose[:3, :3] = room_from_link @ LINK_FROM_OPTICAL
    pose[:3, 3] = x, y, height
    return pose


def drive(frames: int, height: float = 1.3) -> list[Float64Array]:
    """The poses of a robot that crosses the living room, turning from the sofa to the table."""
    return [
        camera_pose(
            x=-2.0 + 0.9 * progress,
            y=-0.6 + 1.5 * progress,
            height=height,
            yaw=0.55 - 1.1 * progress,
            pitch=0.17 * height,  # A higher camera looks further down.
        )
        for progress in np.linspace(0, 1, frames).tolist()
    ]


def _kinect_camera(width: int, height: int) -> Camera:
    focal_length = _KINECT_FOCAL_LENGTH * width / _KINECT_WIDTH
    return Camera(fx=focal_length, fy=focal_length, cx=(width - 1) / 2, cy=(height - 1) / 2)
