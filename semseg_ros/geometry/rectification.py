"""From a calibration to a pinhole camera, and images made to fit it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from semseg_ros.common.array_types import Array, Float64Array
from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.plausibility import check_intrinsics

MAX_COEFFICIENTS = 14  # of distortion, in OpenCV's largest model
# As ROS, Kalibr and the RealSense SDK name them, with spaces for other separators.
_FISHEYE_MODELS = ("equidistant", "equi", "fisheye", "kannala brandt", "kannala brandt4")
_PINHOLE_MODELS = (
    *("", "none", "pinhole", "plumb bob", "rational polynomial", "radtan", "radial tangential"),
    *("brown conrady", "modified brown conrady", "inverse brown conrady"),
)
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
        camera = Camera.from_matrix(self.p.reshape(3, 4) if rectified else self.k.reshape(3, 3))
        check_intrinsics(camera, width, height)
        return camera

    def cropped(
        self, *, offset: tuple[int, int], size: tuple[int, int], binning: tuple[int, int]
    ) -> "Calibration":
        """For a region of interest, which is then binned. Zeros mean the whole, unbinned image."""
        binning_x, binning_y = max(binning[0], 1), max(binning[1], 1)
        crop = np.diag([1 / binning_x, 1 / binning_y, 1])
        crop[:2, 2] = -offset[0] / binning_x, -offset[1] / binning_y
        return replace(
            self,
            width=(size[0] or self.width) // binning_x,
            height=(size[1] or self.height) // binning_y,
            k=(crop @ self.k.reshape(3, 3)).ravel(),
            p=(crop @ self.p.reshape(3, 4)).ravel(),
        )


def is_fisheye(distortion_model: str) -> bool:
    """Refuses a model that is not known, as its coefficients would be misread."""
    name = distortion_model.strip().lower().replace("_", " ").replace("-", " ")
    if name not in (*_FISHEYE_MODELS, *_PINHOLE_MODELS):
        raise FrameError(
            f"the distortion model {distortion_model!r:.40} is not known: give rectified images, "
            "or a calibration with plumb_bob, rational_polynomial or equidistant"
        )
    return name in _FISHEYE_MODELS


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
    if rectified:
        return Rectifier(camera, None)
    fisheye = is_fisheye(calibration.distortion_model)
    if not fisheye and not calibration.d.any():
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
