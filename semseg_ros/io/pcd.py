"""Coloured clouds in PCD files."""

from pathlib import Path
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, Float64Array, UInt8Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import Frame, check_image_size
from semseg_ros.geometry.organized_cloud import OrganizedCloud
from semseg_ros.io.labelled_points import labelled_points
from semseg_ros.io.pcd_fields import PcdHeader, read_fields, read_header, read_start

_MARK = "# semseg labelled cloud, format 1"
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
    return read_start(path).splitlines()[:1] == [_MARK.encode()]


def read_cloud(path: Path) -> tuple[Float32Array, UInt8Array]:
    """The HxWx3 points (float32, NaN in holes) and colours (uint8) of an organised PCD file."""
    header = read_header(path)
    _check_organized(header, path)
    points, colors = read_points(path)
    shape = (header.height, header.width, 3)
    with np.errstate(all="ignore"):
        return points.astype(np.float32).reshape(shape), colors.reshape(shape)


def read_points(path: Path) -> tuple[Float64Array, UInt8Array]:
    """The Nx3 points and colours of any PCD file."""
    header = read_header(path)
    _check_fields(header.names, path)
    fields = read_fields(path, header)
    with np.errstate(all="ignore"):
        points = np.column_stack([fields[axis] for axis in "xyz"]).astype(np.float64)
        return points, _unpack_colors(fields["rgb" if "rgb" in fields else "rgba"])


def read_cloud_frame(path: Path, camera_height: float | None = None) -> Frame:
    if is_labelled_cloud(path):
        raise FileError(f"{path} is labelled already, in class colours: view it with --show")
    points, rgb = read_cloud(path)
    try:
        return OrganizedCloud(points, rgb, camera_height=camera_height)
    except FrameError as error:
        raise FileError(f"{path}: {error}") from error


def _unpack_colors(packed: Array) -> UInt8Array:
    """Nx3 RGB from 0xAARRGGBB, given as a whole number or as the bits of a float32."""
    is_whole = packed.dtype.kind != "f" or bool(
        ((packed == np.rint(packed)) & (packed >= -(2**31)) & (packed < 2**32)).all()
    )
    bits = packed.astype(np.int64) if is_whole else packed.astype(np.float32).view(np.uint32)
    return np.column_stack([(bits >> shift) & 255 for shift in (16, 8, 0)]).astype(np.uint8)


def _check_organized(header: PcdHeader, path: Path) -> None:
    width, height, count = header.width, header.height, header.points
    if min(width, height) < 2 or count != width * height:
        raise FileError(
            f"{path} is not organised ({count} points as {width}x{height}): save the cloud as the "
            "camera gives it, with NaN in its holes, before any filter"
        )
    check_image_size(width, height)


def _check_fields(fields: list[str], path: Path) -> None:
    if not {"rgb", "rgba"} & set(fields):
        raise FileError(
            f"{path} has no colour (its fields are {' '.join(fields)}), which the models need: "
            "save a cloud with an rgb field"
        )
    if not set("xyz") <= set(fields):
        raise FileError(f"{path} has the fields {' '.join(fields)}: it needs x, y and z")


def import_open3d() -> Any:
    try:
        import open3d
    except ImportError as error:
        raise FileError(
            f"cloud files and the viewer need Open3D ({error}): run `pip install open3d`"
        ) from error
    return open3d
