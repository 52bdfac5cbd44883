"""A frame's voxels and segments in the room's axes: x and y along its walls, z from its floor."""

import math
from functools import cached_property

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, FloatArray, Int32Array, Scalar
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Ground
from semseg_ros.geometry.ground import room_axes
from semseg_ros.geometry.outlines import BACKWARD, FORWARD, add_point, empty_outlines, fan_of
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.segments.hierarchy import Segments

# Named rows, with one column for each region. A name may cover several rows.
Features = dict[str, FloatArray]

DIRECTIONS = 8  # Horizontal extents are measured this many ways over half a turn.
_FAN = fan_of(DIRECTIONS)
_OUTLINE_STRIDE = 4  # Inside a run along a row, every fourth voxel is enough for the outline.
# A voxel's area grows with its squared distance. This stands in for the vertical part of that.
_SQUARED_DROP = 0.5  # m2

# The columns of `_moments`.
_COUNT = 0
_POINT, _NORMAL, _LAB, _LAB_SQUARED = 1, 4, 7, 10  # Three each.
_TILT_SINE, _ALIGNMENT, _RANGE, _SQUARED_DISTANCE = range(13, 17)
_XX, _YY, _ZZ, _XY, _XZ, _YZ = range(17, 23)
_COLUMNS = 23


class RegionStatistics:
    """What feature groups work from. Statistics have one column for each of the R regions.

    - points, normals: Gx3, those of the voxels.
    - size: the number of voxels. area: the m2 that they show to the camera.
    - center, normal, lab: 3xR means. The normal is not of unit length.
    - lab_deviation: 3xR standard deviations.
    - tilt_sine: the mean sine of the angle between a normal and up.
    - alignment: the mean cosine between a normal and the nearest of the room's axes.
    - range: the mean horizontal distance from the camera.
    - covariance: 6xR of the points, in the order xx, yy, zz, xy, xz, yz.
    - extents: DIRECTIONSxR horizontal widths. top, bottom: heights above the floor.
    """

    def __init__(self, voxels: VoxelGraph, segments: Segments, ground: Ground) -> None:
        self.voxels = voxels
        self.segments = segments
        self.ground = ground
        self._axes = room_axes(voxels, ground)
        self.points = self.transform_to_room(voxels.points)
        self.normals = _rotate_and_lift(voxels.normals, self._axes, np.float32(0))

        moments = _moments(segments.of_voxel, segments.count, self.points, self.normals, voxels.lab)
        sums = self._sum(moments)
        self.size = sums[_COUNT].astype(np.float32)
        focal_area = voxels.camera.fx * voxels.camera.fy
        self.area = (sums[_SQUARED_DISTANCE] / focal_area).astype(np.float32)

        means = sums / sums[_COUNT]
        center, lab = means[_POINT : _POINT + 3], means[_LAB : _LAB + 3]
        self.center = center.astype(np.float32)
        self.normal = means[_NORMAL : _NORMAL + 3].astype(np.float32)
        self.lab = lab.astype(np.float32)
        self.tilt_sine = means[_TILT_SINE].astype(np.float32)
        self.alignment = means[_ALIGNMENT].astype(np.float32)
        self.range = means[_RANGE].astype(np.float32)
        lab_variance = means[_LAB_SQUARED : _LAB_SQUARED + 3] - lab**2
        self.lab_deviation = np.sqrt(np.maximum(lab_variance, 0))
        x, y, z = center
        self.covariance = means[_XX : _YZ + 1] - [x * x, y * y, z * z, x * y, x * z, y * z]

        outlines = _region_outlines(segments, self.points)
        self.extents = outlines[FORWARD, :DIRECTIONS] + outlines[BACKWARD, :DIRECTIONS]
        self.top = outlines[FORWARD, DIRECTIONS]
        self.bottom = -outlines[BACKWARD, DIRECTIONS]

    def transform_to_room(self, points: Float32Array) -> Float32Array:
        """Nx3 optical-frame points in the room's axes; the camera is above the origin."""
        height = np.float32(self.ground.height)
        return _rotate_and_lift(np.ascontiguousarray(points), self._axes, height)

    def mean(self, sums: FloatArray) -> Float64Array:
        """From sums over each segment's voxels (SxK) to each region's means (KxR)."""
        return self._sum(sums) / self.size

    @cached_property
    def facing(self) -> Float32Array:
        """3xR unit normals."""
        return self.normal / (np.linalg.norm(self.normal, axis=0) + np.float32(1e-6))

    @cached_property
    def eigenvalues(self) -> Float64Array:
        """3xR, ascending, of each region's scatter matrix."""
        # Cardano's formula, since LAPACK spends a microsecond on each small matrix.
        xx, yy, zz, xy, xz, yz = self.covariance
        mean = (xx + yy + zz) / 3
        xx, yy, zz = xx - mean, yy - mean, zz - mean
        scale = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
        determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - 2 * xz * yz) - yy * xz * xz
        cosine = determinant / (2 * scale * scale * scale + 1e-30)
        angle = np.arccos(np.clip(cosine, -1, 1)) / 3
        along, across = scale * np.cos(angle), math.sqrt(3) * scale * np.sin(angle)
        return np.maximum([mean - along - across, mean - along + across, mean + 2 * along], 0)

    def _sum(self, values: FloatArray) -> Float64Array:
        """From SxK to KxR."""
        return self.segments.region_sums(values).T.copy()


def _region_outlines(segments: Segments, points: Float32Array) -> Float32Array:
    """2x(DIRECTIONS+1)xR: the outlines, with the region as their last axis."""
    outlines = empty_outlines(segments.count, _FAN)
    _add_voxels(segments.of_voxel, points, outlines)
    reaches = segments.region_maxima(outlines.reshape(segments.count, 2 * (DIRECTIONS + 1)))
    return reaches.T.copy().reshape(2, DIRECTIONS + 1, segments.region_count)


@kernel
def _rotate_and_lift(vectors: Float32Array, rotation: Float32Array, lift: Scalar) -> Float32Array:
    """Nx3. With only three columns, this is several times quicker than BLAS."""
    turned = np.empty_like(vectors)
    source, target = vectors.reshape(-1), turned.reshape(-1)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    for i in range(len(vectors)):
        x, y, z = source[3 * i], source[3 * i + 1], source[3 * i + 2]
        target[3 * i] = xx * x + xy * y + xz * z
        target[3 * i + 1] = yx * x + yy * y + yz * z
        target[3 * i + 2] = zx * x + zy * y + zz * z + lift
    return turned


@kernel(allocates=False)
def _add_voxels(of_voxel: Int32Array, points: Float32Array, outlines: Float32Array) -> None:
    for i in range(1, of_voxel.size - 1):
        s = of_voxel[i]
        if s < 0:
            continue
        ends_run = of_voxel[i - 1] != s or of_voxel[i + 1] != s
        if ends_run or i % _OUTLINE_STRIDE == 0:
            add_point(outlines, np.uint32(s), _FAN, points[i, 0], points[i, 1], points[i, 2])


@kernel
def _moments(
    of_voxel: Int32Array, count: int, points: Float32Array, normals: Float32Array, lab: Float32Array
) -> Float64Array:
    """Sums over each segment's voxels."""
    sums = np.zeros((count, _COLUMNS))
    for i in range(of_voxel.size):
        if of_voxel[i] < 0:
            continue
        s = np.uint32(of_voxel[i])
        x, y, z = np.float64(points[i, 0]), np.float64(points[i, 1]), np.float64(points[i, 2])
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        squared_range = np.float32(x * x + y * y)
        sums[s, _COUNT] += 1
        for axis in range(3):
            sums[s, _POINT + axis] += points[i, axis]
            sums[s, _NORMAL + axis] += normals[i, axis]
            sums[s, _LAB + axis] += lab[i, axis]
            sums[s, _LAB_SQUARED + axis] += lab[i, axis] * lab[i, axis]
        sums[s, _TILT_SINE] += np.sqrt(nx * nx + ny * ny)
        sums[s, _ALIGNMENT] += max(abs(nx), abs(ny), abs(nz))
        sums[s, _RANGE] += np.sqrt(squared_range)
        sums[s, _SQUARED_DISTANCE] += squared_range + _SQUARED_DROP
        sums[s, _XX] += x * x
        sums[s, _YY] += y * y
        sums[s, _ZZ] += z * z
        sums[s, _XY] += x * y
        sums[s, _XZ] += x * z
        sums[s, _YZ] += y * z
    return sums
