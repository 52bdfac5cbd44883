"""The 3D viewer, which needs Open3D."""

import os
import sys

import numpy as np

from semseg_ros.common.array_types import Float32Array, FloatArray, UInt8Array
from semseg_ros.errors import FileError
from semseg_ros.io.pcd import import_open3d


def show_cloud(points: Float32Array, colors: UInt8Array, up: FloatArray) -> None:
    """Open a window on points and their uint8 colours, until the user closes it."""
    open3d = import_open3d()
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise FileError("the viewer needs a display, but DISPLAY is not set: run it on a desktop")
    measured = np.isfinite(points).all(axis=-1)
    cloud = open3d.geometry.PointCloud(
        open3d.utility.Vector3dVector(points[measured].astype(float))
    )
    cloud.colors = open3d.utility.Vector3dVector(colors[measured] / 255)
    center = cloud.get_center()
    # From the side of the origin, where the camera or the robot began, and a little above.
    front = up - 2 * center / max(float(np.linalg.norm(center)), 1e-6)
    open3d.visualization.draw_geometries(
        [cloud], "semseg", 1280, 800, lookat=center, up=up, front=front, zoom=0.6
    )
