"""A frame that came as an organised cloud."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.errors import FrameError
from semseg_ros.frame import MIN_DEPTH, Camera, Frame


class OrganizedCloud(Frame):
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


_SAMPLES_A_SIDE = 40
_MAX_ERROR = 0.02  # of the image's size, which leaves room for lens distortion


def fit_camera(points: Array) -> Camera:
    """The pinhole camera that projects HxWx3 optical-frame points onto their own pixels."""
    height, width = points.shape[:2]
    step = max(1, min(height, width) // _SAMPLES_A_SIDE)
    sample = points[::step, ::step].astype(np.float64)
    rows, columns = np.nonzero(np.isfinite(sample).all(axis=2) & (sample[..., 2] >= MIN_DEPTH))
    x, y, z = sample[rows, columns].T
    if len(set(rows.tolist())) < 2 or len(set(columns.tolist())) < 2:
        raise FrameError(
            f"the {width}x{height} cloud has too few points in front of the camera to tell its "
            "intrinsics: give an organised cloud in metres and in the optical frame"
        )
    fx, cx, error_x = _fit_line(x / z, columns * step)
    fy, cy, error_y = _fit_line(y / z, rows * step)
    error = max(error_x, error_y)
    if min(fx, fy) <= 0 or error > _MAX_ERROR * max(width, height):
        raise FrameError(
            f"no camera fits the cloud (focal lengths {fx:.0f} and {fy:.0f}, {error:.0f} pixels "
            "off): give it in the camera's optical frame (x right, y down, z forward)"
        )
    return Camera(fx, fy, cx, cy)


def _fit_line(rays: Array, pixels: Array) -> tuple[float, float, float]:
    """Slope, offset and RMS error."""
    centered = rays - rays.mean()
    slope = float(centered @ pixels / max(centered @ centered, 1e-12))
    offset = float(pixels.mean() - slope * rays.mean())
    return slope, offset, float(np.std(slope * rays - pixels))
