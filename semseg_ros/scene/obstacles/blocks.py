"""The depth image in small square blocks, each represented by its most prominent pixel.

That is the pixel farthest in front of the ground plane. So a bar one pixel thick is kept, where
taking every n-th pixel would miss it.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array, Int64Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import Frame, Ground
from semseg_ros.scene.decimation import fitting_stride
from semseg_ros.scene.obstacles.polar_grid import SECTORS, ring_of, sector_of

MAX_BLOCKS = 20_000  # A cloud of that many labelled points passes through stock DDS.
MIN_SIDE = 2  # pixels; one alone cannot be told from a false reading


class Blocks(NamedTuple):
    """hxw arrays. The floats are NaN in a block that has no depth."""

    side: int  # pixels
    pixels: Int64Array  # The pixel's index in the flattened image.
    points: Float32Array  # hxwx3, in the optical frame
    heights: Float32Array  # above the ground plane
    distances: Float32Array  # along the ground, from the point below the camera
    cells: Int32Array  # of the polar grid: ring * SECTORS + sector

    @property
    def depths(self) -> Float32Array:
        return self.points[..., 2]


def find_blocks(frame: Frame, ground: Ground) -> Blocks:
    height, width = frame.depth.shape
    side = max(fitting_stride((height, width), MAX_BLOCKS), MIN_SIDE)
    x, y = frame.camera.rays(np.arange(height), np.arange(width))
    camera_height = np.float32(ground.height)
    pixels, points = _most_prominent(frame.depth, x, y, ground.up, camera_height, side)
    heights, distances, cells = _locate(points, ground.rotation(), camera_height)
    return Blocks(
        side=side, pixels=pixels, points=points, heights=heights, distances=distances, cells=cells
    )


@kernel
def _most_prominent(
    depth: Float32Array,
    x: Float32Array,
    y: Float32Array,
    up: Float32Array,
    camera_height: np.float32,
    side: int,
) -> tuple[Int64Array, Float32Array]:
    """Prominence is height over depth: the disparity by which a pixel exceeds the ground's."""
    height, width = depth.shape
    rows, columns = (height + side - 1) // side, (width + side - 1) // side
    pixels = np.empty((rows, columns), np.int64)  # `take` would convert a narrower type.
    points = np.empty((rows, columns, 3), np.float32)
    best = np.empty(width, np.float32)
    best_rows = np.empty(width, np.int32)
    column_terms = np.empty(width, np.float32)
    for u in range(width):
        column_terms[u] = up[0] * x[u]
    hole = np.float32(-1e9)
    eye = max(camera_height, np.float32(0.01))  # At a height of 0, the nearest pixel still wins.
    for row in range(rows):
        # First the best of each pixel column, in a loop that vectorises.
        for u in range(width):
            best[u] = hole
            best_rows[u] = row * side
        for v in range(row * side, min((row + 1) * side, height)):
            line, row_term = depth[v], up[1] * y[v] + up[2]
            for u in range(width):
                prominence = column_terms[u] + row_term + eye / line[u]
                prominence = prominence if line[u] > 0 else hole
                best_row = best_rows[u]
                best_rows[u] = np.int32(v) if prominence > best[u] else best_row
                best[u] = max(prominence, best[u])
        for column in range(columns):
            winner = np.uint32(column * side)
            highest = best[winner]
            for u in range(winner + 1, min((column + 1) * side, width)):
                winner = np.uint32(u) if best[np.uint32(u)] > highest else winner
                highest = max(highest, best[np.uint32(u)])
            winner_row = np.uint32(best_rows[winner])
            z = depth[winner_row, winner] if highest > hole else np.float32(np.nan)
            pixels[row, column] = winner_row * width + winner
            points[row, column, 0] = x[winner] * z
            points[row, column, 1] = y[winner_row] * z
            points[row, column, 2] = z
    return pixels, points


@kernel
def _locate(
    points: Float32Array, to_level: Float32Array, camera_height: np.float32
) -> tuple[Float32Array, Float32Array, Int32Array]:
    heights = np.empty(points.shape[:2], np.float32)
    distances = np.empty(points.shape[:2], np.float32)
    cells = np.empty(points.shape[:2], np.int32)
    zero = np.float32(0)
    for row in range(points.shape[0]):
        for column in range(points.shape[1]):
            x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
            ahead = to_level[0, 0] * x + to_level[0, 1] * y + to_level[0, 2] * z
            left = to_level[1, 0] * x + to_level[1, 1] * y + to_level[1, 2] * z
            rise = to_level[2, 0] * x + to_level[2, 1] * y + to_level[2, 2] * z
            distance = np.sqrt(ahead * ahead + left * left)
            heights[row, column] = rise + camera_height
            distances[row, column] = distance
            if not z > 0:
                ahead = left = distance = zero
            cells[row, column] = ring_of(distance) * SECTORS + sector_of(ahead, left)
    return heights, distances, cells
