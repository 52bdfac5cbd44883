"""A frame as its camera would have taken it after turning about its axis by right angles."""

import numpy as np

from semseg_ros.frame import Camera, Frame


def turn_frame(frame: Frame, turns: int) -> Frame:
    """The images turned anticlockwise, as by `np.rot90`. Any exact ground is left out."""
    camera, (height, width) = frame.camera, frame.depth.shape
    for _ in range(turns % 4):
        camera = Camera(fx=camera.fy, fy=camera.fx, cx=camera.cy, cy=width - 1 - camera.cx)
        height, width = width, height
    rgb, depth = np.rot90(frame.rgb, turns), np.rot90(frame.depth, turns)
    return Frame(rgb, depth, camera, camera_height=frame.camera_height)
