"""From CameraInfo to a pinhole camera, and images made to fit it."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala brandt4")
_NEGLIGIBLE_SHIFT = 0.5  # pixels


@dataclass(frozen=True, eq=False)
class Rectifier:
    """A pinhole camera. `sources` (int16 HxWx2) names the raw pixel behind each of its pixels."""

    camera: Camera
    sources: Array | None

    def undistort(self, image: Array) -> Array:
        """The image as `camera` sees it. Pixels are moved but never mixed, as depth requires."""
        if self.sources is None:
            return image
        return cv2.remap(image, self.sources, None, cv2.INTER_NEAREST)  # type: ignore[call-overload,unused-ignore]


def rectifier_for(calibration: "Calibration", image: Array, *, rectified: bool) -> Rectifier:
    height, width = image.shape[:2]
    camera = calibration.camera(width, height, rectified=rectified)
    fisheye = calibration.distortion_model.lower() in _FISHEYE_MODELS
    if rectified or not (fisheye or calibration.d.any()):
        return Rectifier(camera, None)
    return _distorting_lens(camera, tuple(calibration.d), fisheye, (width, height))


@lru_cache(maxsize=2)  # colour's and depth's
def _distorting_lens(
    camera: Camera, coefficients: tuple[float, ...], fisheye: bool, size: tuple[int, int]
) -> Rectifier:
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], np.float64)
    d = np.pad(np.array(coefficients, np.float64), (0, 14 - len(coefficients)))
    if fisheye:
        x, y = cv2.fisheye.initUndistortRectifyMap(k, d[:4], np.eye(3), k, size, cv2.CV_32FC1)
    else:
        x, y = cv2.initUndistortRectifyMap(k, d, np.eye(3), k, size, cv2.CV_32FC1)
    shifts = np.abs(x - np.arange(size[0])).max(), np.abs(y.T - np.arange(size[1])).max()
    if max(shifts) < _NEGLIGIBLE_SHIFT:
        return Rectifier(camera, None)
    return Rectifier(camera, cv2.convertMaps(x, y, cv2.CV_16SC2, nninterpolation=True)[0])


@dataclass(frozen=True, eq=False)
class Calibration:
    """The fields of a CameraInfo message, flat and float64. A size of 0 is unknown."""

    width: int
    height: int
    k: Array
    d: Array
    p: Array
    distortion_model: str

    def camera(self, width: int, height: int, *, rectified: bool = False) -> Camera:
        """The intrinsics of a raw (K) or rectified (P) image of this size."""
        if self.width and (self.width, self.height) != (width, height):
            raise FrameError(
                f"the calibration is for {self.width}x{self.height} but the image is "
                f"{width}x{height}: give the calibration of that resolution"
            )
        return _camera(self.p.reshape(3, 4) if rectified else self.k.reshape(3, 3))


def _camera(matrix: Array) -> Camera:
    return Camera(*matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())
