"""The floor around a place as a grid: where it was seen, and where something is in the way.

Points are on axes with z up. Labels play no part, as a wrong one must not free a cell.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from semseg_ros.common.array_types import BoolArray, Float64Array, FloatArray

CELL = 0.05  # m
FLOOR_TOLERANCE = 0.07  # m above or below the floor from which a point is in the way.
_FLOOR_SEARCH = 0.25  # m by which the given floor's height may be wrong.
_HEIGHT_BIN = 0.02  # m
_MAX_GAP = 0.25  # m between points of the floor that counts as seen; far rows lie that far apart.
_MAX_DROP = 1.0  # m. Points further below the floor are on another storey.
_WALL_HEIGHTS = (1.2, 1.9)  # m. Most furniture is lower.


@dataclass(frozen=True, eq=False)
class FloorGrid:
    """NxN cells, indexed by x and then y."""

    centers: Float64Array  # NxNx2
    floor: float  # Its z.
    seen: BoolArray  # The floor was measured there.
    blocked: BoolArray  # By something lower than the robot's top, or by a drop.
    tall: BoolArray  # Something such as a wall stands there.

    @classmethod
    def around(
        cls, center: FloatArray, reach: float, points: FloatArray, floor: float, robot_height: float
    ) -> FloorGrid:
        """The cells within `reach` of `center` (x, y). `floor` is the rough z of the floor."""
        side = 2 * int(np.ceil(reach / CELL))
        corner = (np.floor(center / CELL) - side // 2) * CELL
        offsets = (points[:, :2] - corner) / CELL
        inside = ((offsets >= 0) & (offsets < side)).all(axis=1)
        cells, z = offsets[inside].astype(np.intp), points[inside, 2]
        floor = floor_height(z, floor)
        heights = z - floor

        def cells_with(low: float, high: float) -> BoolArray:
            grid = np.zeros((side, side), np.bool_)
            grid[tuple(cells[(heights >= low) & (heights < high)].T)] = True
            return grid

        drops = cells_with(-_MAX_DROP, -FLOOR_TOLERANCE)
        return cls(
            centers=corner + (np.moveaxis(np.indices((side, side)), 0, -1) + 0.5) * CELL,
            floor=floor,
            seen=_close_gaps(cells_with(-FLOOR_TOLERANCE, FLOOR_TOLERANCE)),
            blocked=cells_with(FLOOR_TOLERANCE, robot_height) | drops,
            tall=cells_with(*_WALL_HEIGHTS),
        )

    def cell_of(self, points: FloatArray) -> tuple[np.ndarray, ...]:
        """The index of the cell nearest to each of these (x, y)."""
        cells = np.rint((points - self.centers[0, 0]) / CELL).astype(np.intp)
        return tuple(np.moveaxis(np.clip(cells, 0, len(self.seen) - 1), -1, 0))


def clearance(cells: BoolArray) -> Float64Array:
    """The metres from each cell's centre to the edge of the nearest of these cells."""
    if not cells.any():
        return np.full(cells.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(~cells) - 0.5) * CELL


def floor_height(z: FloatArray, rough: float) -> float:
    """The commonest height near the rough one."""
    near = z[np.abs(z - rough) < _FLOOR_SEARCH]
    if not len(near):
        return rough
    counts, edges = np.histogram(near, np.arange(-1, 1, _HEIGHT_BIN) + rough)
    peak = edges[np.convolve(counts, np.ones(3), "same").argmax()] + _HEIGHT_BIN / 2
    return float(np.median(near[np.abs(near - peak) <= 2 * _HEIGHT_BIN]))


def _close_gaps(seen: BoolArray) -> BoolArray:
    side = round(_MAX_GAP / CELL)
    return np.asarray(seen | ndimage.binary_closing(seen, np.ones((side, side), np.bool_)))
