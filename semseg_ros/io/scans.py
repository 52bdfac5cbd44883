"""Coloured clouds and meshes in any order, from PLY and PCD files. PLY needs Open3D."""

import io
import re
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semseg_ros.common.array_types import Array, Float64Array, UInt8Array
from semseg_ros.errors import FileError
from semseg_ros.io.pcd import import_open3d, is_labelled_cloud, read_points
from semseg_ros.io.pcd_fields import read_header, read_start

MAX_POINTS = 30_000_000
_MESH_SPACING = 0.01  # m between the points that fill a mesh's faces.
_MAX_FILLING = 3_000_000  # Points.
_MIN_BYTES = 4  # That a vertex or a face takes in any PLY file.


class Scan(NamedTuple):
    """The file's N points come first, in its order. The rest fill the faces of a coarse mesh."""

    points: Float64Array
    rgb: UInt8Array
    in_file: int  # N


def is_scan(path: Path) -> bool:
    """Whether a file is a PLY, or a PCD that is no single camera frame."""
    if path.suffix.lower() != ".pcd":
        return path.suffix.lower() == ".ply"
    header = read_header(path)
    return min(header.width, header.height) < 2


def read_scan(path: Path, unit: float = 1.0) -> Scan:
    """`unit` is the file's length in metres. The points are returned in metres."""
    if path.suffix.lower() == ".ply":
        points, rgb, faces = _read_ply(path)
    else:
        if is_labelled_cloud(path):
            raise FileError(f"{path} is labelled already, in class colours: view it with --show")
        _check_count(read_header(path).points, path)
        points, rgb = read_points(path)
        faces = np.empty((0, 3), np.int32)
    if len(rgb) and (rgb == rgb[0]).all():
        raise FileError(f"all points of {path} have one colour, but the models need real colours")
    points = points * unit
    if not len(faces):
        return Scan(points, rgb, len(points))
    filling, colors = _fill_faces(points, rgb, faces)
    return Scan(np.concatenate([points, filling]), np.concatenate([rgb, colors]), len(points))


def _read_ply(path: Path) -> tuple[Float64Array, UInt8Array, Array]:
    counts = _ply_counts(path)
    open3d = import_open3d()
    # Open3D only prints that a file is damaged, and returns the rest as zeros.
    with redirect_stdout(io.StringIO()) as printed:
        if counts.get("face"):
            mesh = open3d.io.read_triangle_mesh(str(path))
            points, colors, faces = mesh.vertices, mesh.vertex_colors, np.asarray(mesh.triangles)
        else:
            cloud = open3d.io.read_point_cloud(str(path), format="ply")
            points, colors, faces = cloud.points, cloud.colors, np.empty((0, 3), np.int32)
    has_bad_faces = len(faces) and not 0 <= faces.min() <= faces.max() < len(points)
    if "failed" in printed.getvalue() or len(points) != counts["vertex"] or has_bad_faces:
        raise FileError(f"{path} is cut short or damaged: export it again")
    if len(colors) != len(points):
        raise FileError(
            f"{path} has no red, green and blue for its vertices, which the models need: export it "
            "with vertex colours, and bake any texture into them"
        )
    return np.array(points), _as_bytes(colors), faces


def _ply_counts(path: Path) -> dict[str, int]:
    """From the header, as Open3D allocates whatever that claims."""
    header = read_start(path).decode("latin-1").partition("end_header")[0]
    counts = {name: int(count) for name, count in re.findall(r"element\s+(\w+)\s+(\d+)", header)}
    if not header.startswith("ply") or "vertex" not in counts:
        raise FileError(f"{path} has no PLY header with vertices: export it again as PLY")
    _check_count(counts["vertex"], path)
    if _MIN_BYTES * (counts["vertex"] + counts.get("face", 0)) > path.stat().st_size:
        raise FileError(f"{path} is cut short or damaged: export it again")
    return counts


def _check_count(count: int, path: Path) -> None:
    if count > MAX_POINTS:
        raise FileError(
            f"{path} has {count} points, over the limit of {MAX_POINTS // 10**6} million: thin it "
            "to a spacing of 1 cm, or split it"
        )


def _as_bytes(colors: Any) -> UInt8Array:
    """Open3D divides by 255, even if the file has floats up to 1, or 16 bits."""
    values = np.nan_to_num(np.asarray(colors, np.float32)) * np.float32(255)
    largest = values.max(initial=0)
    if largest <= 1.001:
        values *= 255
    elif largest > 255.5:
        values /= 257
    return np.rint(np.clip(values, 0, 255)).astype(np.uint8)


def _fill_faces(
    points: Float64Array, rgb: UInt8Array, faces: Array
) -> tuple[Float64Array, UInt8Array]:
    """Points spread over the faces that are too large for their vertices to stand for them."""
    first = points[faces[:, 0]]
    sides = np.cross(points[faces[:, 1]] - first, points[faces[:, 2]] - first)
    areas = np.nan_to_num(np.linalg.norm(sides, axis=1) / 2, posinf=0)
    counts = (areas / max(_MESH_SPACING**2, areas.sum() / _MAX_FILLING)).astype(np.intp)
    corners = np.repeat(faces, counts, axis=0)
    weights = np.random.default_rng(0).dirichlet(np.ones(3), len(corners))
    filling, colors = (np.einsum("nc,nck->nk", weights, each[corners]) for each in (points, rgb))
    return filling, np.rint(colors).astype(np.uint8)
