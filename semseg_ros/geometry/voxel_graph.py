"""The voxel graph.

Voxels are projective: one for each cell of about 1/130 rad square that has depth. So an organised
frame needs no octree, and every camera gives voxels of the same angular size.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.common.array_types import (
    Array,
    Float32Array,
    Int32Array,
    Int64Array,
    Scalar,
    UInt8Array,
    UInt32Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Camera, Frame
from semseg_ros.geometry.depth_filter import CELL, RADIUS, bilateral_filter, pool_cells, tolerance
from semseg_ros.geometry.depth_waves import flatten_waves, smooth_gradient, wave_amplitude
from semseg_ros.geometry.normals import gradient_along, points_and_normals

CELLS_PER_RADIAN = 130
MAX_SIDE = 256  # Cells; bounds the work for very wide lenses.
MAX_GRADIENT = 0.13  # 1/m a cell: that of the inverse depth of a floor seen from 0.06 m.
MAX_STEP_CHANGE = np.float32(0.6)  # As a share of a step, between the even steps of a plane.
MAX_PIXEL_MISFIT = np.float32(0.05)  # As a share of depth, between a pixel and its own voxel.
# The affine map from OpenCV's 8-bit Lab to CIELAB.
_LAB_FROM_BYTES = np.array([[100 / 255, 0, 0, 0], [0, 1, 0, -128], [0, 0, 1, -128]], np.float32)


@dataclass(frozen=True)
class VoxelGraph:
    """Arrays over the G cells of a flattened grid, whose empty margin spares bounds checks."""

    shape: tuple[int, int]
    camera: Camera  # Of the grid.
    inverse_depth: Float32Array  # G: filtered 1 / depth, 0 where there is no voxel.
    points: Float32Array  # Gx3
    normals: Float32Array  # Gx3
    lab: Float32Array  # Gx3, CIELAB
    right: UInt8Array  # G: 1 where a voxel is linked to the next one in its row.
    down: UInt8Array  # G: likewise in its column.
    gray: UInt8Array  # The photo, CELL pixels to a cell, without the margin.

    @property
    def width(self) -> int:
        return self.shape[1]

    def occupied(self) -> Int64Array:
        """The indices of the cells that hold a voxel."""
        return np.flatnonzero(self.inverse_depth > 0)

    def sample(self, image: Array, margin: int) -> Array:
        """The value of a frame-sized image at the centre of each cell; `margin` in the margin."""
        size = (self.shape[1] - 2 * RADIUS, self.shape[0] - 2 * RADIUS)
        cells = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return np.pad(cells, RADIUS, constant_values=margin).reshape(-1)

    def to_pixels(
        self, values: Int32Array, depth: Float32Array, *, over_holes: bool = False
    ) -> Int32Array:
        """Give each pixel the value of its voxel. Holes get -1, or else their cell's value."""
        rows = _cell_of_each_pixel(depth.shape[0], self.shape[0])
        columns = _cell_of_each_pixel(depth.shape[1], self.shape[1])
        inverse_depth = self.inverse_depth.reshape(self.shape)
        return _spread(values.reshape(self.shape), inverse_depth, depth, rows, columns, over_holes)


class _Surface(NamedTuple):
    """The fields of a VoxelGraph that come from depth."""

    inverse_depth: Float32Array
    points: Float32Array
    normals: Float32Array
    right: UInt8Array
    down: UInt8Array


def build_voxel_graph(frame: Frame) -> VoxelGraph:
    """Filter the frame's depth and gather its pixels into linked voxels with normals."""
    height, width = frame.depth.shape
    rows = _cell_count(height, frame.camera.fy)
    columns = _cell_count(width, frame.camera.fx)
    camera = _grid_camera(frame.camera, columns / width, rows / height)
    size = (columns * CELL, rows * CELL)
    surface = _surface(_resized(frame.depth, size, cv2.INTER_NEAREST_EXACT), camera)
    lab, gray = _lab_and_gray(_resized(frame.rgb, size, cv2.INTER_LINEAR))
    shape = (rows + 2 * RADIUS, columns + 2 * RADIUS)
    return VoxelGraph(shape=shape, camera=camera, lab=lab, gray=gray, **surface._asdict())


def _cell_count(pixels: int, focal_length: float) -> int:
    pixels_per_cell = max(round(focal_length / CELLS_PER_RADIAN), math.ceil(pixels / MAX_SIDE))
    return math.ceil(pixels / pixels_per_cell)


def _cell_of_each_pixel(pixels: int, cells_with_margin: int) -> UInt32Array:
    centers = (np.arange(pixels) + 0.5) * (cells_with_margin - 2 * RADIUS) / pixels
    return centers.astype(np.uint32) + np.uint32(RADIUS)


def _grid_camera(camera: Camera, scale_u: float, scale_v: float) -> Camera:
    return Camera(
        fx=camera.fx * scale_u,
        fy=camera.fy * scale_v,
        cx=(camera.cx + 0.5) * scale_u - 0.5 + RADIUS,
        cy=(camera.cy + 0.5) * scale_v - 0.5 + RADIUS,
    )


def _resized(image: Array, size: tuple[int, int], interpolation: int) -> Array:
    height, width = image.shape[:2]
    if (width, height) == size:
        return image
    return cv2.resize(image, size, interpolation=interpolation)


def _surface(depth: Float32Array, grid_camera: Camera) -> _Surface:
    grid = bilateral_filter(pool_cells(depth))
    height, width = grid.shape
    inverse_depth = grid.reshape(-1)
    waves = wave_amplitude(grid)
    if waves:
        inverse_depth = flatten_waves(inverse_depth, width, waves)
    right = _links(inverse_depth, 1)
    down = _links(inverse_depth, width)
    gradient_u = gradient_along(inverse_depth, right, 1, down, width)
    gradient_v = gradient_along(inverse_depth, down, width, right, 1)
    if waves:
        for gradient in (gradient_u, gradient_v):
            smooth_gradient(gradient, inverse_depth, right, down, width, waves)
    x, y = grid_camera.rays(np.arange(height), np.arange(width))
    points, normals = points_and_normals(inverse_depth, gradient_u, gradient_v, x, y)
    return _Surface(
        inverse_depth=inverse_depth, points=points, normals=normals, right=right, down=down
    )


def _lab_and_gray(rgb: UInt8Array) -> tuple[Float32Array, UInt8Array]:
    cells = rgb
    for _ in range(2):  # OpenCV halves an image several times faster than it quarters one.
        cells = cv2.resize(cells, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cells = cv2.copyMakeBorder(cells, RADIUS, RADIUS, RADIUS, RADIUS, cv2.BORDER_REPLICATE)
    lab_bytes = cv2.cvtColor(cells, cv2.COLOR_RGB2Lab)
    lab = cv2.transform(lab_bytes.astype(np.float32), _LAB_FROM_BYTES)
    return lab.reshape(-1, 3), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


@kernel
def _links(inverse_depth: Float32Array, step: int) -> UInt8Array:
    """1 where cell i and cell i + step lie on one surface."""
    linked = np.zeros(inverse_depth.size, np.uint8)
    # Four cells in a line. The link is between the middle two.
    before = inverse_depth
    here = inverse_depth[step:]
    there = inverse_depth[2 * step :]
    after = inverse_depth[3 * step :]
    for i in range(after.size):
        rise = there[i] - here[i]
        is_close = abs(rise) < tolerance(here[i])
        # A floor seen at a grazing angle takes large steps, but even ones.
        step_change = max(abs(here[i] - before[i] - rise), abs(after[i] - there[i] - rise))
        is_even = (abs(rise) < MAX_GRADIENT) & (step_change < MAX_STEP_CHANGE * abs(rise))
        linked[i + step] = (here[i] > 0) & (there[i] > 0) & (is_close | is_even)
    return linked


@kernel
def _spread(
    values: Int32Array,
    inverse_depth: Float32Array,
    depth: Float32Array,
    rows: UInt32Array,
    columns: UInt32Array,
    over_holes: bool,
) -> Int32Array:
    height, width = depth.shape
    pixels = np.empty((height, width), np.int32)
    # One row of cells, stretched to the pixels' width, so that the loop over those vectorises.
    row_values = np.empty(width, np.int32)
    row_inverse_depth = np.empty(width, np.float32)
    misfits = np.zeros((width + 7) // 8 * 8, np.bool_)
    eight_misfits = misfits.view(np.uint64)
    for v in range(height):
        row = rows[v]
        if v == 0 or row != rows[v - 1]:
            for u in range(width):
                row_values[u] = values[row, columns[u]]
                row_inverse_depth[u] = inverse_depth[row, columns[u]]
        for u in range(width):
            z, value = depth[v, u], row_values[u]
            pixels[v, u] = value if (z > 0) | over_holes else -1
            misfits[u] = (z > 0) & (_misfit(row_inverse_depth[u], z) > MAX_PIXEL_MISFIT)

        # A depth edge parts a few pixels from their cell's voxel.
        for group in range(eight_misfits.size):
            if eight_misfits[group]:
                for u in range(8 * group, 8 * group + 8):
                    if misfits[u]:
                        pixels[v, u] = _best_fit(
                            values, inverse_depth, row, columns[u], depth[v, u]
                        )
    return pixels


@inline
def _misfit(inverse_depth: Scalar, z: Scalar) -> Scalar:
    return abs(inverse_depth * z - np.float32(1))


@inline
def _best_fit(
    values: Int32Array, inverse_depth: Float32Array, row: Scalar, column: Scalar, z: Scalar
) -> Scalar:
    """The value of the voxel in or around a cell that is closest to the depth `z`."""
    best, least = values[row, column], _misfit(inverse_depth[row, column], z)
    for dv in range(3):
        for du in range(3):
            near = np.uint32(row + dv - 1), np.uint32(column + du - 1)
            value, misfit = values[near], _misfit(inverse_depth[near], z)
            is_better = (misfit < least) & (value >= 0)
            best = value if is_better else best
            least = misfit if is_better else least
    return best
