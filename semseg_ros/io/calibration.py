"""Calibration files: camera_info YAML as ROS or OpenCV write it, or a bare 3x3 matrix."""

import re
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Float64Array
from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.rectification import Calibration, projection_matrix

# OpenCV's first line and its matrix tag are not YAML that other parsers accept.
_OPENCV_MARKS = re.compile(r"^%YAML.*$|!!opencv-matrix", re.MULTILINE)
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def read_calibration(path: Path) -> Calibration:
    text = read_text(path)
    if "camera_matrix" in text:
        calibration = _from_yaml(parse_yaml(_OPENCV_MARKS.sub("", text), path), path)
    else:
        calibration = _from_yaml({"camera_matrix": _bare_matrix(text, path)}, path)
    k = calibration.k
    if k[[3, 6, 7, 8]].tolist() != [0, 0, 0, 1]:
        raise FileError(
            f"the camera matrix in {path} is {k.tolist()}: it must read fx 0 cx, 0 fy cy, 0 0 1"
        )
    try:
        Camera.from_matrix(k.reshape(3, 3))
    except FrameError as error:
        raise FileError(f"{path}: {error}") from error
    return calibration


def _bare_matrix(text: str, path: Path) -> list[str]:
    """The numbers on the lines that hold nothing else, so titles and comments are passed over."""
    lines = [re.findall(r"""[^\s,;|\[\]"']+""", line.split("#")[0]) for line in text.splitlines()]
    plain = [all(re.fullmatch(_NUMBER, word) for word in line) for line in lines]
    numbers = [word for line in compress(lines, plain) for word in line]
    if len(numbers) != 9:
        mixed = [line for line, ok in zip(lines, plain, strict=True) if not ok]
        cause = f" (the line {' '.join(mixed[-1])[:80]!r} is not all numbers)" if mixed else ""
        raise FileError(
            f"{path} has no `camera_matrix` and holds {len(numbers)} numbers{cause}: give "
            "camera_info YAML, or the 9 numbers of the camera matrix with decimal points"
        )
    return numbers


def _from_yaml(content: dict[str, Any], path: Path) -> Calibration:
    def numbers(key: str, counts: tuple[int, ...], default: Any) -> Float64Array:
        value: Any = content.get(key, default)
        value = value.get("data") if isinstance(value, dict) else value
        try:
            # One by one, as YAML 1.1 takes 1e-05 for text.
            values = np.array([float(v) for v in (value if isinstance(value, list) else [value])])
        except (TypeError, ValueError, OverflowError) as error:
            raise FileError(f"`{key}` in {path} must hold plain numbers: {error}") from error
        if values.size not in counts or not np.isfinite(values).all():
            raise FileError(
                f"`{key}` in {path} is {values[:16].tolist()}: it must hold "
                f"{' or '.join(map(str, counts))} finite numbers"
            )
        return values

    k = numbers("camera_matrix", (9,), None)
    d = numbers("distortion_coefficients", (0, 4, 5, 8, 12, 14), [])
    k_as_p = projection_matrix(k.reshape(3, 3)).ravel().tolist()
    usual_model = "rational_polynomial" if d.size > 5 else "plumb_bob"
    return Calibration(
        width=int(numbers("image_width", (1,), 0)[0]),
        height=int(numbers("image_height", (1,), 0)[0]),
        k=k,
        d=d,
        p=numbers("projection_matrix", (12,), k_as_p),
        distortion_model=str(content.get("distortion_model") or usual_model),
    )
