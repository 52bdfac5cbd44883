"""From a calibration to a pinhole camera, and images made to fit it."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from semseg_ros.common.array_types import Array, Float64Array
from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera

MAX_COEFFICIENTS = 14  # of distortion, in OpenCV's largest model
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala brandt4")
_NEGLIGIBLE_SHIFT = 0.5  # pixels


@dataclass(frozen=True, eq=False)
class Calibration:
    """The fields of a CameraInfo message, flat. A size of 0 is unknown."""

    width: int
    height: int
    k: Float64Array
    d: Float64Array
    p: Float64Array
    distortion_model: str

    def camera(self, width: int, height: int, *, rectified: bool = False) -> Camera:
        """The intrinsics of a raw (K) or rectified (P) image of this size."""
        if self.width and (self.width, self.height) != (width, height):
            raise FrameError(
                f"the calibration is for {self.width}x{self.height} but the image is "
                f"{width}x{height}: give the calibration of that resolution"
            )
        return Camera.from_matrix(self.p.reshape(3, 4) if rectified else self.k.reshape(3, 3))


def projection_matrix(k: Float64Array) -> Float64Array:
    """The 3x4 matrix P of a camera whose rectified image keeps the 3x3 matrix K."""
    return np.column_stack([k, np.zeros(3)])


@dataclass(frozen=True, eq=False)
class Rectifier:
    camera: Camera
    raw_pixels: Array | None  # int16 HxWx2: the source of each pixel. None without distortion.

    def undistort(self, image: Array) -> Array:
        """The image as `camera` sees it. Pixels are moved but never mixed, as depth requires."""
        if self.raw_pixels is None:
            return image
        return cv2.remap(image, self.raw_pixels, None, cv2.INTER_NEAREST)


def rectifier_for(calibration: Calibration, image: Array, *, rectified: bool) -> Rectifier:
    """`rectified` says that the image has no distortion left."""
    height, width = image.shape[:2]
    camera = calibration.camera(width, height, rectified=rectified)
    fisheye = calibration.distortion_model.lower() in _FISHEYE_MODELS
    distorts = fisheye or calibration.d.any()
    if rectified or not distorts:
        return Rectifier(camera, None)
    return _undistorting(camera, tuple(calibration.d), fisheye, (width, height))


@lru_cache(maxsize=2)  # colour's and depth's
def _undistorting(
    camera: Camera, coefficients: tuple[float, ...], fisheye: bool, size: tuple[int, int]
) -> Rectifier:
    k = camera.matrix()
    d = np.pad(np.array(coefficients, np.float64), (0, MAX_COEFFICIENTS - len(coefficients)))
    if fisheye:
        x, y = cv2.fisheye.initUndistortRectifyMap(k, d[:4], np.eye(3), k, size, cv2.CV_32FC1)
    else:
        x, y = cv2.initUndistortRectifyMap(k, d, np.eye(3), k, size, cv2.CV_32FC1)
    shifts = np.abs(x - np.arange(size[0])).max(), np.abs(y.T - np.arange(size[1])).max()
    if max(shifts) < _NEGLIGIBLE_SHIFT:
        return Rectifier(camera, None)
    return Rectifier(camera, cv2.convertMaps(x, y, cv2.CV_16SC2, nninterpolation=True)[0])
