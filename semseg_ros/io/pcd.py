"""PCD files. Reading them needs Open3D; writing does not."""

from pathlib import Path
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import Frame, check_image_size
from semseg_ros.geometry.organized_cloud import OrganizedCloud
from semseg_ros.io.labelled_points import labelled_points

_MARK = "# semseg labelled cloud, format 1"
_MAX_HEADER_BYTES = 4096
_UNLABELLED_COLOR = (128, 128, 128)


def write_labelled_cloud(
    path: Path,
    points: Float32Array,
    labels: UInt8Array,
    confidence: Float32Array,
    colors: UInt8Array,
) -> None:
    """A binary PCD file in the classes' `colors`. It is organised if `labels` is an image."""
    height, width = np.atleast_2d(labels).shape
    palette = np.full((256, 3), _UNLABELLED_COLOR, np.uint8)
    palette[: len(colors)] = colors
    cloud = labelled_points(points, palette.take(labels, axis=0), labels, confidence)
    header = (
        f"{_MARK}\nVERSION 0.7\nFIELDS x y z rgb label confidence\nSIZE 4 4 4 4 4 4\n"
        f"TYPE F F F F U F\nCOUNT 1 1 1 1 1 1\nWIDTH {width}\nHEIGHT {height}\n"
        f"VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {cloud.size}\nDATA binary\n"
    )
    with atomic_write(path) as scratch:
        scratch.write_bytes(header.encode() + cloud.tobytes())


def is_labelled_cloud(path: Path) -> bool:
    return _header_lines(path)[:1] == [_MARK]


def read_cloud(path: Path) -> tuple[Float32Array, UInt8Array]:
    """The HxWx3 points (float32, NaN in holes) and colours (uint8) of an organised PCD file."""
    width, height = _organized_size(path)
    open3d = import_open3d()
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        cloud = open3d.io.read_point_cloud(str(path), format="pcd")
    if len(cloud.points) != width * height or not cloud.has_colors():
        raise FileError(f"{path} is cut short or damaged: it lacks its {width}x{height} points")
    points = np.asarray(cloud.points, np.float32).reshape(height, width, 3)
    return points, np.rint(np.asarray(cloud.colors) * 255).astype(np.uint8).reshape(points.shape)


def read_cloud_frame(path: Path, camera_height: float | None = None) -> Frame:
    if is_labelled_cloud(path):
        raise FileError(f"{path} is labelled already, in class colours: view it with --show")
    points, rgb = read_cloud(path)
    try:
        return OrganizedCloud(points, rgb, camera_height=camera_height)
    except FrameError as error:
        raise FileError(f"{path}: {error}") from error


def _header_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_HEADER_BYTES).decode("latin-1").splitlines()
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error


def _organized_size(path: Path) -> tuple[int, int]:
    """From the header, as Open3D drops the size and allocates whatever POINTS claims."""
    header = {words[0]: words[1:] for line in _header_lines(path)[::-1] if (words := line.split())}
    try:
        width, height, count = (int(header[key][0]) for key in ("WIDTH", "HEIGHT", "POINTS"))
        fields = header["FIELDS"]
    except (KeyError, IndexError, ValueError) as error:
        raise FileError(
            f"{path} has no PCD header: give an organised .pcd file, or colour and depth images"
        ) from error
    if min(width, height) < 2 or count != width * height:
        raise FileError(
            f"{path} is not organised ({count} points as {width}x{height}): save the cloud as the "
            "camera gives it, with NaN in its holes, before any filter"
        )
    if not {"rgb", "rgba"} & set(fields):
        raise FileError(
            f"{path} has no colour (its fields are {' '.join(fields)}), which the models need: "
            "save a cloud with an rgb field"
        )
    check_image_size(width, height)
    return width, height


def import_open3d() -> Any:
    try:
        import open3d
    except ImportError as error:
        raise FileError(
            f"cloud files and the viewer need Open3D ({error}): run `pip install open3d`"
        ) from error
    return open3d
