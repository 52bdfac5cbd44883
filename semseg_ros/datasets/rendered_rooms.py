"""Randomly furnished rooms, rendered from a low mount.

They show the legs and undersides that no hand-held recording has. A pair of numbers here is the
range that a value is drawn from, in metres or radians.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from semseg_ros.datasets.folder import LabelledFrame
from semseg_ros.frame import Frame
from semseg_ros.render import furniture
from semseg_ros.render.furniture import Block, Piece
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room, camera_pose

IMAGE_SIZE = (480, 360)  # Pixels.
CAMERA_HEIGHT = (0.1, 0.8)
CAMERA_PITCH = (-0.15, 0.2)
CAMERA_YAW = (-0.4, 0.4)
ROOM_SIZE = ((4.5, 3.5, 2.4), (7.5, 6, 3))
DESK_SIZE = ((0.6, 0.8, 0.68), (1.0, 1.9, 0.8))
LOW_TABLE_SIZE = ((0.45, 0.5, 0.33), (0.8, 1.3, 0.55))
BOX_SIZE = (0.1, 0.4)
STRETCH = (0.88, 1.15)  # Of a piece, along each axis.
BRIGHTNESS = (0.3, 1.5)  # A factor on the colour of a piece.
SHELL_BRIGHTNESS = (0.6, 1.15)  # Likewise of the floor, the walls and the ceiling.
TINT_DEVIATION = 0.07
_GRAY = (110, 110, 110)


def render_low_view(rng: np.random.Generator) -> LabelledFrame:
    """A new room. Its raw ids are one more than each class's index in NYU13."""
    length, width, height = rng.uniform(*ROOM_SIZE).tolist()
    pieces = [*_along_walls(length, width, rng), *_in_the_open(length, width, rng)]
    pose = camera_pose(
        x=0.2 - length / 2,
        y=rng.uniform(-width, width) / 5,
        height=rng.uniform(*CAMERA_HEIGHT),
        yaw=rng.uniform(*CAMERA_YAW),
        pitch=rng.uniform(*CAMERA_PITCH),
    )
    room = Room([_stretched(piece, rng) for piece in pieces], (length, width, height))
    view = room.render(pose, IMAGE_SIZE)

    # Paint each piece, and each part of the room's shell, another colour.
    brightness = np.append(
        rng.uniform(*SHELL_BRIGHTNESS, len(NYU13)), rng.uniform(*BRIGHTNESS, len(pieces))
    )
    saturation = rng.random()
    gains = brightness[:, None] * np.exp(rng.normal(0, TINT_DEVIATION, (len(brightness), 3)))
    parts = np.where(view.pieces >= 0, view.pieces + len(NYU13), view.labels)
    rgb = cv2.transform(view.frame.rgb, saturation * np.eye(3) + (1 - saturation) / 3)
    rgb = cv2.multiply(rgb, gains.astype(np.float32).take(parts, 0, mode="clip"), dtype=cv2.CV_8U)

    frame = Frame(rgb, view.frame.depth, view.frame.camera, camera_height=view.ground.height)
    return LabelledFrame(frame, (view.labels + np.uint8(1)).astype(np.uint16))


def _along_walls(length: float, width: float, rng: np.random.Generator) -> list[Piece]:
    """Large furniture with its back to the three walls in view, and things that hang on them."""
    places = [
        (length / 2, width / 4, math.pi),
        (length / 2, -width / 4, math.pi),
        (length / 8, width / 2, -math.pi / 2),
        (length / 8, -width / 2, math.pi / 2),
    ]
    makers = (
        furniture.sofa,
        furniture.cabinet,
        furniture.bookshelf,
        furniture.bed,
        furniture.table,
    )
    pieces = []
    for x, y, yaw in places:
        make = makers[rng.integers(len(makers))]
        from_wall = make(0, 0).size[0] / 2 + 0.1
        if rng.random() < 0.75:
            pieces.append(make(x + from_wall * math.cos(yaw), y + from_wall * math.sin(yaw), yaw))
        if rng.random() < 0.4:
            hang = furniture.picture if rng.random() < 0.5 else furniture.window
            pieces.append(hang(x, y, yaw))
    return pieces


def _in_the_open(length: float, width: float, rng: np.random.Generator) -> list[Piece]:
    """A table, chairs and boxes, from 1 m before the camera on."""
    low, high = (1.6 - length / 2, -width / 4), (length / 2 - 1.3, width / 4)
    x, y = rng.uniform(low, high).tolist()
    is_low = rng.random() < 0.4
    depth, breadth, top = rng.uniform(*(LOW_TABLE_SIZE if is_low else DESK_SIZE)).tolist()
    pieces = [furniture.table(x, y, _any_yaw(rng), (depth, breadth, top))]
    for _ in range(rng.integers(3)):
        pieces.append(_box(x + rng.normal(0, 0.1), y + rng.normal(0, 0.1), top, rng))
    for side in rng.permutation(6)[: rng.integers(1, 4)]:
        bearing, distance = side * math.pi / 3, rng.uniform(0.8, 1.2)
        place = x + distance * math.cos(bearing), y + distance * math.sin(bearing)
        make = _swivel_chair if rng.random() < 0.5 else furniture.chair
        pieces.append(make(*place, _any_yaw(rng), _GRAY))
    for _ in range(rng.integers(3)):
        pieces.append(_box(rng.uniform(low[0], length / 2), rng.uniform(-width, width) / 2, 0, rng))
    return pieces


def _swivel_chair(x: float, y: float, yaw: float, color: furniture.Color) -> Piece:
    blocks = [
        Block((-0.24, 0.24), (-0.24, 0.24), (0.42, 0.52), color, radius=0.045),
        Block((-0.3, -0.22), (-0.22, 0.22), (0.56, 1.0), color, radius=0.039, lean=0.12),
        Block((-0.28, -0.25), (-0.04, 0.04), (0.42, 0.62), color),
        Block((-0.03, 0.03), (-0.03, 0.03), (0.08, 0.43), color, radius=0.029),
        Block((-0.31, 0.31), (-0.025, 0.025), (0.04, 0.11), color, radius=0.02),
        Block((-0.025, 0.025), (-0.31, 0.31), (0.04, 0.11), color, radius=0.02),
    ]
    for side in ((-0.29, -0.24), (0.24, 0.29)):
        blocks.append(Block((-0.15, 0.15), side, (0.65, 0.69), color, radius=0.015))
        blocks.append(Block((-0.05, 0), side, (0.45, 0.66), color, radius=0.015))
    return Piece("chair", (x, y, 0), yaw, tuple(blocks))


def _box(x: float, y: float, z: float, rng: np.random.Generator) -> Piece:
    length, width, height = rng.uniform(*BOX_SIZE, 3).tolist()
    red, green, blue = rng.integers(60, 200, 3).tolist()
    return furniture.box(x, y, z, _any_yaw(rng), (length, width, height), (red, green, blue))


def _any_yaw(rng: np.random.Generator) -> float:
    return rng.uniform(-math.pi, math.pi)


def _stretched(piece: Piece, rng: np.random.Generator) -> Piece:
    """In other proportions. Tables keep their height, as things stand on them."""
    if piece.name == "table":
        return piece
    along_x, along_y, along_z = rng.uniform(*STRETCH, 3).tolist()
    blocks = tuple(
        block._replace(
            x=(block.x[0] * along_x, block.x[1] * along_x),
            y=(block.y[0] * along_y, block.y[1] * along_y),
            z=(block.z[0] * along_z, block.z[1] * along_z),
            radius=block.radius * STRETCH[0],
        )
        for block in piece.blocks
    )
    return replace(piece, blocks=blocks)
