"""Point cloud files and the 3D viewer. Reading and viewing need Open3D; writing does not."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from semseg_ros.errors import FileError, FrameError
from semseg_ros.files import written_whole
from semseg_ros.frame import Frame, check_image_size
from semseg_ros.geometry.cloud_frame import CloudFrame
from semseg_ros.kernels import Array

if TYPE_CHECKING:
    from semseg_ros.scene.segmentation import Segmentation

_MARK = "# semseg labelled cloud, format 1"
_MAX_HEADER_BYTES = 4096
_POINT = np.dtype([("xyz", "<f4", 3), ("bgr0", "u1", 4), ("label", "<u4"), ("confidence", "<f4")])


def write_labelled_cloud(path: Path, result: "Segmentation") -> None:
    """An organised binary PCD file in class colours, which PCL reads as PointXYZRGBL."""
    height, width = result.labels.shape
    palette = np.full((256, 4), (128, 128, 128, 0), np.uint8)
    palette[: len(result.colors), :3] = result.colors[:, ::-1]
    cloud = np.empty((height, width), _POINT)
    cloud["xyz"], cloud["bgr0"] = result.points, palette.take(result.labels, axis=0)
    cloud["label"], cloud["confidence"] = result.labels, result.confidence
    header = (
        f"{_MARK}\nVERSION 0.7\nFIELDS x y z rgb label confidence\nSIZE 4 4 4 4 4 4\n"
        f"TYPE F F F F U F\nCOUNT 1 1 1 1 1 1\nWIDTH {width}\nHEIGHT {height}\n"
        f"VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {cloud.size}\nDATA binary\n"
    )
    with written_whole(path) as scratch:
        scratch.write_bytes(header.encode() + cloud.tobytes())


def is_labelled_cloud(path: Path) -> bool:
    return _header_lines(path)[:1] == [_MARK]


def read_cloud(path: Path) -> tuple[Array, Array]:
    """The HxWx3 points (float32, NaN in holes) and colours (uint8) of an organised PCD file."""
    width, height = _organised_size(path)
    open3d = _open3d()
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
        return CloudFrame(points, rgb, camera_height=camera_height)
    except FrameError as error:
        raise FileError(f"{path}: {error}") from error


def show_cloud(points: Array, colors: Array, up: Array) -> None:
    """Open a window on points and their uint8 colours, until the user closes it."""
    open3d = _open3d()
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise FileError("the viewer needs a display, but DISPLAY is not set: run it on a desktop")
    measured = np.isfinite(points).all(axis=-1)
    cloud = open3d.geometry.PointCloud(
        open3d.utility.Vector3dVector(points[measured].astype(float))
    )
    cloud.colors = open3d.utility.Vector3dVector(colors[measured] / 255)
    center = cloud.get_center()
    # From the side of the origin, where the camera or the robot began, and a little above.
    front = up - 2 * center / max(float(np.linalg.norm(center)), 1e-6)
    open3d.visualization.draw_geometries(
        [cloud], "semseg", 1280, 800, lookat=center, up=up, front=front, zoom=0.6
    )


def _header_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_HEADER_BYTES).decode("latin-1").splitlines()
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error


def _organised_size(path: Path) -> tuple[int, int]:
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


def _open3d() -> Any:
    try:
        import open3d
    except ImportError as error:
        raise FileError(
            f"cloud files and the viewer need Open3D ({error}): run `pip install open3d`"
        ) from error
    return open3d
