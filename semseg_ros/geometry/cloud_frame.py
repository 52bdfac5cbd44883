"""A frame that came as an organised cloud."""

import numpy as np

from semseg_ros.frame import Camera, Frame
from semseg_ros.geometry.pinhole import fit_camera
from semseg_ros.kernels import Array


class CloudFrame(Frame):
    """Labelled through the pinhole camera that fits it best, but its points stay as measured.

    `x_forward` says that the cloud had the axes of a link, as Gazebo's has, and was turned.
    """

    def __init__(self, points: Array, rgb: Array, *, camera_height: float | None = None) -> None:
        step = max(1, min(points.shape[:2]) // 40)
        x, _, z = points[::step, ::step].reshape(-1, 3).T
        measured = np.isfinite(x) & np.isfinite(z) & ((x != 0) | (z != 0))
        self.x_forward = bool((x[measured] > 0).all() and (z[measured] <= 0).any())
        if self.x_forward:
            points = np.dstack([-points[..., 1], -points[..., 2], points[..., 0]])
        height, width = points.shape[:2]
        if measured.sum() > 1:
            camera, depth = fit_camera(points), points[..., 2]
        else:  # A covered lens is no error, and any camera fits it.
            camera, depth = Camera(width, width, width / 2, height / 2), np.zeros((height, width))
        super().__init__(rgb, depth, camera, camera_height=camera_height)
        self._measured = points

    def points(self, stride: int = 1) -> Array:
        points = self._measured[::stride, ::stride].copy()
        points[(self.depth[::stride, ::stride] == 0) | ~np.isfinite(points).all(axis=2)] = np.nan
        return points
