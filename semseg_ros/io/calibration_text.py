"""The named values in a calibration file, whatever its syntax."""

import json
import re
from itertools import compress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.errors import FileError
from semseg_ros.io.npz import read_arrays

_MAX_MEGABYTES = 50
# OpenCV's first line and its matrix tags are not YAML that other parsers accept.
_OPENCV_MARKS = re.compile(r"^%YAML.*$|!!opencv-[\w-]+", re.MULTILINE)
_DOCUMENT_BREAK = re.compile(r"^---\s*$", re.MULTILINE)
# A line that names a camera matrix. A bare matrix may have a title, such as `K:`, above it.
_MATRIX_KEY = re.compile(
    r"^\W*(camera_?matrix|intrinsic_matrix|fx|(k|mtx|intrinsics)(?=\s*:\s*[-\[!]))\W*:",
    re.MULTILINE | re.IGNORECASE,
)
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def read_values(path: Path) -> dict[str, Any]:
    """From YAML, JSON, OpenCV's XML, NumPy's .npz, or a bare 3x3 matrix."""
    if path.suffix.lower() == ".npz":
        arrays = read_arrays(path, "calibration", _MAX_MEGABYTES)
        return {name: array.tolist() for name, array in arrays.items()}
    text = read_text(path).strip()
    if text.startswith("<"):
        return _xml_values(text, path)
    if text.startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):  # YAML has braces too, and better errors.
            return parse_yaml(text, path)
    # `ros2 topic echo` repeats the message, and Ctrl-C may cut the last one short.
    for document in _DOCUMENT_BREAK.split(_OPENCV_MARKS.sub("", text)):
        if _MATRIX_KEY.search(document):
            return parse_yaml(document, path)
    return {"camera_matrix": _bare_matrix(text, path)}


def _xml_values(text: str, path: Path) -> dict[str, Any]:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise FileError(f"{path} is not valid XML: {error}") from error
    return {entry.tag: (entry.findtext("data") or entry.text or "").split() for entry in root}


def _bare_matrix(text: str, path: Path) -> list[str]:
    """The numbers on the lines that hold nothing else, so titles and comments are passed over."""
    lines = [re.findall(r"""[^\s,;|\[\]"']+""", line.split("#")[0]) for line in text.splitlines()]
    plain = [all(re.fullmatch(_NUMBER, word) for word in line) for line in lines]
    numbers = [word for line in compress(lines, plain) for word in line]
    mixed = [" ".join(line) for line, ok in zip(lines, plain, strict=True) if not ok]
    if len(numbers) != 9:
        cause = f" (the line {mixed[-1][:80]!r} is not all numbers)" if mixed else ""
        raise FileError(
            f"{path} has no `camera_matrix` and holds {len(numbers)} numbers{cause}: give "
            "camera_info YAML, or the 9 numbers of the camera matrix with decimal points"
        )
    for line in mixed:
        if re.match(r"(dist\w*|d|k1)\b.*\d", line, re.IGNORECASE):
            raise FileError(
                f"the line {line[:80]!r} in {path} looks like distortion, which a bare matrix "
                "cannot hold: give camera_info YAML"
            )
    return numbers
