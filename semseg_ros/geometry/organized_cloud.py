"""A frame that came as an organised cloud."""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int64Array, UInt8Array
from semseg_ros.errors import FrameError
from semseg_ros.frame import MIN_DEPTH, Camera, Frame
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL

_SAMPLES_A_SIDE = 40
_MAX_ERROR = 0.02  # Of the image's size, which leaves room for lens distortion.


class OrganizedCloud(Frame):
    """Labelled through the pinhole camera that fits it best, but its points stay as measured.

    `x_forward` says that the cloud had the axes of a link, as Gazebo's has, and was rotated.
    """

    def __init__(
        self, points: Float32Array, rgb: UInt8Array, *, camera_height: float | None = None
    ) -> None:
        stride = _sample_stride(points)
        x, _, z = points[::stride, ::stride].reshape(-1, 3).T
        measured = np.isfinite(x) & np.isfinite(z) & ((x != 0) | (z != 0))
        self.x_forward = bool(measured.sum() > 1 and (x[measured] > 0).all() and _fits_link(points))
        if self.x_forward:
            points = _in_optical_axes(points)
        if measured.sum() > 1:
            camera = fit_camera(points)
            depth = points[..., 2]
        else:  # A covered lens is no error, and any camera fits it.
            height, width = points.shape[:2]
            camera = Camera(fx=width, fy=width, cx=width / 2, cy=height / 2)
            depth = np.zeros((height, width), np.float32)
        super().__init__(rgb, depth, camera, camera_height=camera_height)
        self._measured = points

    def points(self, stride: int = 1) -> Float32Array:
        points = self._measured[::stride, ::stride].copy()
        is_hole = (self.depth[::stride, ::stride] == 0) | ~np.isfinite(points).all(axis=2)
        points[is_hole] = np.nan
        return points


def fit_camera(points: Float32Array) -> Camera:
    """The pinhole camera that projects HxWx3 optical-frame points onto their own pixels."""
    height, width = points.shape[:2]
    stride = _sample_stride(points)
    sample = points[::stride, ::stride].astype(np.float64)
    in_front = np.isfinite(sample).all(axis=2) & (sample[..., 2] >= MIN_DEPTH)
    rows, columns = np.nonzero(in_front)
    if len(set(rows.tolist())) < 2 or len(set(columns.tolist())) < 2:
        raise FrameError(
            f"the {width}x{height} cloud has too few points in front of the camera to tell its "
            "intrinsics: give an organised cloud in metres and in the optical frame"
        )
    x, y, z = sample[rows, columns].T
    fx, cx, error_x = _fit_line(x / z, columns * stride)
    fy, cy, error_y = _fit_line(y / z, rows * stride)
    error = max(error_x, error_y)
    if min(fx, fy) <= 0 or error > _MAX_ERROR * max(width, height):
        raise FrameError(
            f"no camera fits the cloud (focal lengths {fx:.0f} and {fy:.0f}, {error:.0f} pixels "
            "off): give it in the camera's optical frame (x right, y down, z forward)"
        )
    return Camera(fx=fx, fy=fy, cx=cx, cy=cy)


def _fits_link(points: Float32Array) -> bool:
    """Signs alone cannot tell: an optical cloud may have readings only where x is positive."""
    stride = _sample_stride(points)
    try:
        fit_camera(_in_optical_axes(points[::stride, ::stride]))
    except FrameError:
        return False
    return True


def _sample_stride(points: Float32Array) -> int:
    return max(1, min(points.shape[:2]) // _SAMPLES_A_SIDE)


def _in_optical_axes(points: Float32Array) -> Float32Array:
    """`points @ LINK_FROM_OPTICAL`, by moving coordinates: a product would spread NaN and Inf."""
    link_axes = np.abs(LINK_FROM_OPTICAL).argmax(axis=0)
    signs = LINK_FROM_OPTICAL.sum(axis=0)
    return np.dstack([signs[axis] * points[..., link_axes[axis]] for axis in range(3)])


def _fit_line(rays: Float64Array, pixels: Int64Array) -> tuple[float, float, float]:
    """Slope, offset and RMS error, by least squares."""
    centered = rays - rays.mean()
    slope = float(centered @ pixels / max(centered @ centered, 1e-12))
    offset = float(pixels.mean() - slope * rays.mean())
    return slope, offset, float(np.std(slope * rays - pixels))
