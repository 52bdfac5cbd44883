"""The voxel graph.

Voxels are projective: one for each cell of about 1/130 rad square that has depth. So an organised
frame needs no octree, and every camera gives voxels of the same angular size.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.frame import Camera, Frame
from semseg_ros.geometry.depth_filter import CELL, RADIUS, bilateral_filter, pool_cells, tolerance
from semseg_ros.geometry.normals import points_and_normals, slopes

CELLS_PER_RADIAN = 130
MAX_SIDE = 256  # Cells; bounds the work for very wide lenses.
STEEPEST_SLOPE = 0.04  # Nearness per cell on a floor seen from 0.2 m.
_LAB_SCALE = np.array([100 / 255, 1, 1], np.float32)
_LAB_OFFSET = np.array([0, -128, -128], np.float32)


@dataclass(frozen=True)
class VoxelGraph:
    """Arrays over the G cells of a flattened grid, whose empty margin spares bounds checks."""

    shape: tuple[int, int]
    camera: Camera  # Of the grid.
    inverse_depth: Array  # float32 G: filtered 1 / depth, 0 where there is no voxel.
    points: Array  # float32 Gx3
    normals: Array  # float32 Gx3
    lab: Array  # float32 Gx3, CIELAB
    right: Array  # uint8 G: 1 where a voxel is adjacent to the next one in its row.
    down: Array  # uint8 G: likewise in its column.
    gray: Array  # uint8 photo, CELL pixels to a cell, without the margin.

    @property
    def width(self) -> int:
        return self.shape[1]

    def occupied(self) -> Array:
        """The indices of the cells that hold a voxel."""
        return np.flatnonzero(self.inverse_depth > 0)

    def sample(self, image: Array, margin: int) -> Array:
        """The value of a frame-sized image at the centre of each of the G cells."""
        size = (self.shape[1] - 2 * RADIUS, self.shape[0] - 2 * RADIUS)
        cells = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return np.pad(cells, RADIUS, constant_values=margin).reshape(-1)

    def spread(self, values: Array, depth: Array, *, over_holes: bool = False) -> Array:
        """Give each pixel the int32 value of its voxel. Holes get -1, or their cell's value."""
        rows, columns = (
            ((np.arange(pixels) + 0.5) * (cells - 2 * RADIUS) / pixels).astype(np.uint32) + RADIUS
            for pixels, cells in zip(depth.shape, self.shape, strict=True)
        )
        grid = self.inverse_depth.reshape(self.shape)
        return _spread(values.reshape(self.shape), grid, depth, rows, columns, over_holes)


def build_voxel_graph(frame: Frame, workers: Workers = SERIAL) -> VoxelGraph:
    """Filter the frame's depth and gather its pixels into linked voxels with normals."""
    height, width = frame.depth.shape
    rows, columns = _cells(height, frame.camera.fy), _cells(width, frame.camera.fx)
    shape = (rows + 2 * RADIUS, columns + 2 * RADIUS)
    camera = _grid_camera(frame.camera, columns / width, rows / height)
    size = (columns * CELL, rows * CELL)

    def surface() -> tuple[Array, Array, Array, Array, Array]:
        depth = _resized(frame.depth, size, cv2.INTER_NEAREST_EXACT)
        inverse_depth = bilateral_filter(pool_cells(depth)).reshape(-1)
        right, down = _links(inverse_depth, 1), _links(inverse_depth, shape[1])
        points, normals = points_and_normals(
            inverse_depth,
            slopes(inverse_depth, right, 1, down, shape[1]),
            slopes(inverse_depth, down, shape[1], right, 1),
            *camera.rays(np.arange(shape[0]), np.arange(shape[1])),
        )
        return inverse_depth, points, normals, right, down

    (inverse_depth, points, normals, right, down), (lab, gray) = workers.both(
        surface, lambda: _colors(_resized(frame.rgb, size, cv2.INTER_LINEAR))
    )
    return VoxelGraph(shape, camera, inverse_depth, points, normals, lab, right, down, gray)


def _cells(pixels: int, focal_length: float) -> int:
    side = max(round(focal_length / CELLS_PER_RADIAN), math.ceil(pixels / MAX_SIDE))
    return math.ceil(pixels / side)


def _grid_camera(camera: Camera, scale_u: float, scale_v: float) -> Camera:
    return Camera(
        camera.fx * scale_u,
        camera.fy * scale_v,
        (camera.cx + 0.5) * scale_u - 0.5 + RADIUS,
        (camera.cy + 0.5) * scale_v - 0.5 + RADIUS,
    )


def _resized(image: Array, size: tuple[int, int], interpolation: int) -> Array:
    same = image.shape[1::-1] == size
    return image if same else cv2.resize(image, size, interpolation=interpolation)


def _colors(rgb: Array) -> tuple[Array, Array]:
    cells = rgb
    for _ in range(2):  # OpenCV halves an image several times faster than it quarters one.
        cells = cv2.resize(cells, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cells = cv2.copyMakeBorder(cells, RADIUS, RADIUS, RADIUS, RADIUS, cv2.BORDER_REPLICATE)
    packed = cv2.cvtColor(cells, cv2.COLOR_RGB2Lab).astype(np.float32)
    lab = cv2.transform(packed, np.column_stack([np.diag(_LAB_SCALE), _LAB_OFFSET]))
    return lab.reshape(-1, 3), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


@kernel
def _links(inverse_depth: Array, step: int) -> Array:
    linked = np.zeros(inverse_depth.size, np.uint8)
    before, here, there, after = (
        inverse_depth,
        inverse_depth[step:],
        inverse_depth[2 * step :],
        inverse_depth[3 * step :],
    )
    for i in range(after.size):
        rise = there[i] - here[i]
        # A floor seen at a grazing angle takes large steps, but even ones.
        bend = max(abs(here[i] - before[i] - rise), abs(after[i] - there[i] - rise))
        even = (abs(rise) < STEEPEST_SLOPE) & (bend < np.float32(0.6) * abs(rise))
        close = abs(rise) < tolerance(here[i])
        linked[i + step] = (here[i] > 0) & (there[i] > 0) & (close | even)
    return linked


@kernel
def _spread(
    values: Array, inverse_depth: Array, depth: Array, rows: Array, columns: Array, over_holes: bool
) -> Array:
    pixels = np.empty(depth.shape, np.int32)
    for v in range(depth.shape[0]):
        row = rows[v]
        for u in range(depth.shape[1]):
            column, z = columns[u], depth[v, u]
            value = values[row, column]
            misfit = abs(inverse_depth[row, column] * z - np.float32(1))
            if z == 0:
                value = value if over_holes else -1
            elif misfit > np.float32(0.05):
                # The pixel is across a depth edge from its cell's voxel: find its own side.
                for r in range(row - 1, row + 2):
                    for c in range(column - 1, column + 2):
                        other = abs(inverse_depth[r, c] * z - np.float32(1))
                        if other < misfit and values[r, c] >= 0:
                            misfit, value = other, values[r, c]
            pixels[v, u] = value
    return pixels
