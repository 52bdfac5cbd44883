"""A frame as its camera would have taken it after turning about its axis by right angles."""

import math

import numpy as np

from semseg_ros.common.array_types import FloatArray
from semseg_ros.frame import Camera, Frame, Ground

MIN_LEVEL = 0.25  # The cosine of the pitch. The image of a camera that looks down has no top.


def turns_to_upright(up: FloatArray) -> int:
    """The quarter turns anticlockwise, 0 to 3, that bring `up` nearest to the image's top."""
    x, y, _ = up.tolist()
    if math.hypot(x, y) < MIN_LEVEL:
        return 0
    return round(math.atan2(x, -y) / (math.pi / 2)) % 4


def turn_ground(ground: Ground, turns: int) -> Ground:
    """The ground under the frame that `turn_frame` gives."""
    x, y, z = ground.up.tolist()
    for _ in range(turns % 4):
        x, y = y, -x
    return Ground((x, y, z), ground.height, ground.source)


def upright_frame(frame: Frame, ground: Ground) -> Frame:
    """The frame turned so that up is nearest to its top. It carries the ground under it."""
    turns = turns_to_upright(ground.up)
    upright = turn_frame(frame, turns)
    upright.ground = turn_ground(ground, turns)
    return upright


def turn_frame(frame: Frame, turns: int) -> Frame:
    """The images turned anticlockwise, as by `np.rot90`. Any exact ground is left out."""
    camera, (height, width) = frame.camera, frame.depth.shape
    for _ in range(turns % 4):
        camera = Camera(fx=camera.fy, fy=camera.fx, cx=camera.cy, cy=width - 1 - camera.cx)
        height, width = width, height
    rgb, depth = np.rot90(frame.rgb, turns), np.rot90(frame.depth, turns)
    return Frame(rgb, depth, camera, camera_height=frame.camera_height)
