"""Frames to time with: real ones that no setting was chosen on, and a bare rendered room."""

from pathlib import Path

import cv2

from semseg_ros import Camera, Frame
from semseg_ros.datasets.folder import Dataset
from semseg_ros.render.room import Room, drive


def cluttered(dataset: Path, count: int) -> list[Frame]:
    source = Dataset(dataset)
    return [source.read(name).frame for name in source.split("test", count)]


def bare(count: int) -> list[Frame]:
    room = Room(furniture=())
    return [room.render(pose).frame for pose in drive(count)]


def resized(frame: Frame, width: int, height: int) -> Frame:
    """The frame as a camera of that size and the same horizontal view would give it."""
    scale, camera = width / frame.depth.shape[1], frame.camera
    full = (width, round(frame.depth.shape[0] * scale))
    top = (full[1] - height) // 2
    rgb = cv2.resize(frame.rgb, full)[top : top + height]
    depth = cv2.resize(frame.depth, full, interpolation=cv2.INTER_NEAREST)[top : top + height]
    lens = Camera(camera.fx * scale, camera.fy * scale, camera.cx * scale, camera.cy * scale - top)
    return Frame(rgb, depth, lens, camera_height=frame.camera_height)
