"""From CameraInfo to a pinhole camera, and images made to fit it."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera
from semseg_ros.io.calibration import Calibration
from semseg_ros.kernels import Array
from semseg_ros.streams.messages import Message

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala brandt4")
_NEGLIGIBLE_SHIFT = 0.5  # pixels


@dataclass(frozen=True, eq=False)
class Lens:
    """A pinhole camera. `sources` (int16 HxWx2) names the raw pixel behind each of its pixels."""

    camera: Camera
    sources: Array | None

    def undistort(self, image: Array) -> Array:
        """The image as `camera` sees it. Pixels are moved but never mixed, as depth requires."""
        if self.sources is None:
            return image
        return cv2.remap(image, self.sources, None, cv2.INTER_NEAREST)  # type: ignore[call-overload,unused-ignore]


def calibration_of(info: Message) -> Calibration:
    """The calibration of the images that come with a CameraInfo, after its ROI and binning."""
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    crop = np.diag([1 / across, 1 / down, 1])
    crop[:2, 2] = -info.roi.x_offset / across, -info.roi.y_offset / down
    Camera(*info.k[[0, 4, 2, 5]].tolist())  # Refuses NaN, and the zeros that mean uncalibrated.
    if len(info.d) > 14 or not np.isfinite(info.d).all():
        raise FrameError(f"the distortion is {info.d[:16].tolist()}: give up to 14 finite numbers")
    k = info.k.reshape(3, 3)
    p = info.p.reshape(3, 4) if info.p[0] > 0 else np.pad(k, ((0, 0), (0, 1)))
    return Calibration(
        width=(info.roi.width or info.width) // across,
        height=(info.roi.height or info.height) // down,
        k=(crop @ k).ravel(),
        d=np.array(info.d),
        p=(crop @ p).ravel(),
        distortion_model=info.distortion_model,
    )


def lens_for(calibration: Calibration, image: Array, *, rectified: bool) -> Lens:
    height, width = image.shape[:2]
    camera = calibration.camera(width, height, rectified=rectified)
    fisheye = calibration.distortion_model.lower() in _FISHEYE_MODELS
    if rectified or not (fisheye or calibration.d.any()):
        return Lens(camera, None)
    return _distorting_lens(camera, tuple(calibration.d), fisheye, (width, height))


@lru_cache(maxsize=2)  # colour's and depth's
def _distorting_lens(
    camera: Camera, coefficients: tuple[float, ...], fisheye: bool, size: tuple[int, int]
) -> Lens:
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], np.float64)
    d = np.pad(np.array(coefficients, np.float64), (0, 14 - len(coefficients)))
    if fisheye:
        x, y = cv2.fisheye.initUndistortRectifyMap(k, d[:4], np.eye(3), k, size, cv2.CV_32FC1)
    else:
        x, y = cv2.initUndistortRectifyMap(k, d, np.eye(3), k, size, cv2.CV_32FC1)
    shifts = np.abs(x - np.arange(size[0])).max(), np.abs(y.T - np.arange(size[1])).max()
    if max(shifts) < _NEGLIGIBLE_SHIFT:
        return Lens(camera, None)
    return Lens(camera, cv2.convertMaps(x, y, cv2.CV_16SC2, nninterpolation=True)[0])
