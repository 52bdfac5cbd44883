"""Calibration files as ROS, OpenCV, Kalibr and Open3D write them, or a bare 3x3 matrix."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Float64Array
from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.plausibility import check_intrinsics
from semseg_ros.geometry.rectification import Calibration, is_fisheye, projection_matrix
from semseg_ros.io.calibration_text import read_values

_MAX_SKEW = 0.005  # of the focal length, which moves no pixel by more than about one

# Keys are compared in lower case and without underscores.
_MATRIX = ("camera_matrix", "k", "mtx", "intrinsic_matrix")
_DISTORTION = (
    *("distortion_coefficients", "distortion_coeffs", "distortion"),
    *("dist_coeffs", "dist_coeff", "dist_coefs", "dist", "d"),
)
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_LOOKS_LIKE_DISTORTION = re.compile(r"dist|coef|^(kc|xi|[kps]\d)$")
# These say how the calibration was made or where the camera is, which changes no pixel.
_HARMLESS = re.compile(
    r"cameraname|header|r|rectificationmatrix|localtransform|rostopic|camoverlaps|tcncnm1|tcamimu"
    r"|timeshiftcamimu|linedelay|classname|versionm..or|extrinsic.*|calibration(time|date)"
    r"|(nr?|nrof)frames|framescount|board.*|(square|marker)size|(fix)?aspectratio|flags|.*error.*"
    r"|rms|ret|[rt]vecs|(image|grid)points|.*stddev"
)


def read_calibration(path: Path, topic: str = "") -> Calibration:
    """`topic`, the images' own, picks the camera from a Kalibr file that has several."""
    entries = _Entries(_one_camera(read_values(path), topic, path), path)
    projection_model = entries.text("camera_model") or "pinhole"
    if projection_model.lower() != "pinhole":
        raise FileError(f"{path} has the camera model {projection_model}: calibrate as a pinhole")
    k, d = _camera_matrix(entries), _distortion(entries)
    width, height = _size(entries)
    k_as_p = projection_matrix(k.reshape(3, 3)).ravel()
    p = entries.numbers(("projection_matrix", "p"), (12,))
    calibration = Calibration(
        width=width,
        height=height,
        k=k,
        d=d,
        p=p if p.any() else k_as_p,
        distortion_model=_distortion_model(entries, d),
    )
    try:
        check_intrinsics(Camera.from_matrix(k.reshape(3, 3)), width, height)
        is_fisheye(calibration.distortion_model)  # Refuses a model that is not known.
    except FrameError as error:
        raise FileError(f"{path}: {error}") from error
    calibration = _cropped(calibration, entries)
    entries.report_unread()
    return calibration


class _Entries:
    """A file's values. Each is removed as it is read, so that none is dropped unnoticed."""

    def __init__(self, values: dict[str, Any], path: Path) -> None:
        self.path = path
        self._unread = {_folded(key): (key, value) for key, value in values.items()}

    def __contains__(self, name: str) -> bool:
        return _folded(name) in self._unread

    def take(self, *names: str) -> tuple[str, Any]:
        """The key and the value of the first of these names; None if the file has none."""
        for name in names:
            if name in self:
                return self._unread.pop(_folded(name))
        return names[0], None

    def text(self, name: str) -> str:
        return " ".join(map(str, _flat(self.take(name)[1]))).strip('"')

    def numbers(self, names: tuple[str, ...], counts: tuple[int, ...]) -> Float64Array:
        """Flat, and empty if the file has none of these names."""
        key, value = self.take(*names)
        if value is None:
            return np.zeros(0)
        try:
            # One by one, as YAML 1.1 takes 1e-05 for text.
            values = np.array([float(number) for number in _flat(value)])
        except (TypeError, ValueError, OverflowError) as error:
            raise FileError(f"`{key}` in {self.path} must hold plain numbers: {error}") from error
        if values.size not in counts or not np.isfinite(values).all():
            raise FileError(
                f"`{key}` in {self.path} is {values[:16].tolist()}: it must hold "
                f"{' or '.join(map(str, counts))} finite numbers"
            )
        return values

    def number(self, *names: str) -> float:
        """0 if the file has none of these names."""
        return float(self.numbers(names, (1,)).sum())

    def report_unread(self) -> None:
        unknown = [key for name, (key, _) in self._unread.items() if not _HARMLESS.fullmatch(name)]
        for key in unknown:
            if _LOOKS_LIKE_DISTORTION.search(_folded(key)):
                raise FileError(
                    f"`{key}` in {self.path} looks like distortion but is not understood: give "
                    "`distortion_coefficients` once, as k1 k2 p1 p2 k3, or remove it"
                )
        if unknown:
            names = ", ".join(map(str, unknown[:20]))
            logging.getLogger(__name__).warning(
                "warning: %s has keys that are not known, and so ignored: %s", self.path, names
            )


def _folded(key: object) -> str:
    return str(key).lower().replace("_", "")


def _flat(value: Any) -> list[Any]:
    """The items of a list, of a list of rows, or of a matrix as ROS and OpenCV write it."""
    value = value.get("data", [value]) if isinstance(value, dict) else value
    if not isinstance(value, list):
        return [] if value is None else [value]
    if value and all(isinstance(row, list) for row in value):
        return [item for row in value for item in row]
    return value


def _one_camera(values: dict[str, Any], topic: str, path: Path) -> dict[str, Any]:
    """Kalibr has a section for each camera, and Open3D may have one for the intrinsics."""
    cameras = {
        name: section
        for name, section in values.items()
        if re.fullmatch(r"cam\d+|intrinsic", str(name)) and isinstance(section, dict)
    }
    fitting = [section for section in cameras.values() if section.get("rostopic") == topic]
    if len(cameras) > 1 and len(fitting) != 1:
        raise FileError(
            f"{path} has the cameras {', '.join(cameras)}: keep only the one that took the images"
        )
    return next(iter(fitting or cameras.values()), values)


def _camera_matrix(entries: _Entries) -> Float64Array:
    if "intrinsics" in entries:  # Kalibr
        return _matrix_of(*entries.numbers(("intrinsics",), (4,)))
    if not any(name in entries for name in _MATRIX):
        if not all(name in entries for name in ("fx", "fy", "cx", "cy")):
            raise FileError(f"{entries.path} has no `camera_matrix`: give camera_info YAML")
        return _matrix_of(*(entries.number(name) for name in ("fx", "fy", "cx", "cy")))
    may_be_by_columns = "intrinsic_matrix" in entries  # Open3D
    k = entries.numbers(_MATRIX, (9,))
    if may_be_by_columns and k[6:8].any():
        k = k.reshape(3, 3).T.ravel()
    if not k.any():
        raise FileError(f"the camera matrix in {entries.path} is empty: calibrate the camera")
    if k[[3, 6, 7, 8]].tolist() != [0, 0, 0, 1] or abs(k[1]) > _MAX_SKEW * abs(k[0]):
        raise FileError(
            f"the camera matrix in {entries.path} is {k.tolist()}: it must read "
            "fx 0 cx, 0 fy cy, 0 0 1"
        )
    return k


def _matrix_of(fx: float, fy: float, cx: float, cy: float) -> Float64Array:
    return np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1], np.float64)


def _distortion(entries: _Entries) -> Float64Array:
    if "k1" in entries and "p1" in entries:  # Without p1 they might be a fisheye's.
        return np.array([entries.number(name) for name in _COEFFICIENTS])
    return entries.numbers(_DISTORTION, (0, 1, 4, 5, 8, 12, 14))


def _distortion_model(entries: _Entries, d: Float64Array) -> str:
    if entries.number("fisheye_model"):  # OpenCV's tutorial
        return "equidistant"
    usual_model = "rational_polynomial" if d[5:].any() else "plumb_bob"
    return entries.text("distortion_model") or usual_model


def _size(entries: _Entries) -> tuple[int, int]:
    size = entries.numbers(("resolution", "camera_resolution", "image_size"), (2,))
    if size.size:
        return int(size[0]), int(size[1])
    width = entries.number("image_width", "width")
    height = entries.number("image_height", "height")
    return int(width), int(height)


def _cropped(calibration: Calibration, entries: _Entries) -> Calibration:
    """After the ROI and the binning that a printed CameraInfo has."""
    _, roi = entries.take("roi")
    window = _Entries(roi if isinstance(roi, dict) else {}, entries.path)
    return calibration.cropped(
        offset=(int(window.number("x_offset")), int(window.number("y_offset"))),
        size=(int(window.number("width")), int(window.number("height"))),
        binning=(int(entries.number("binning_x")), int(entries.number("binning_y"))),
    )
