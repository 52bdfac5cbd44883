"""The ground that the robot stands on, followed outwards over slopes.

It starts on the ground plane and grows ring by ring over a polar grid. A cell continues the
ground if it holds points within a small step of the cell before it or beside it. So a ramp is
followed, while a platform, a book and the floor below a step are not.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.scene.obstacles.blocks import Blocks
from semseg_ros.scene.obstacles.polar_grid import RINGS, SECTOR_ANGLE, SECTORS, ring_radius

MAX_SLOPE = 0.11  # A wheelchair ramp has 1:12. The rest allows for a ground plane that is tilted.
STEP = 0.011  # m; a rug or a sill is lower
NOISE_STEP = 2  # standard deviations that are added to it
DRIFT = 0.004  # m that the floor and the camera's calibration may warp over each unseen metre
MIN_POINTS = 2  # in a cell, to continue the ground
MAX_HIGHER_SHARE = 0.25  # of those. With more points above them, something stands in the cell.

# A ramp may begin where the camera cannot see. It is then told from a platform by its own slope.
RAMP_LENGTH = 0.4  # m over which that is measured
RAMP_SLOPES = (0.04, 0.14)
MIN_HIDDEN = 0.15  # m without any point, for a ramp to have begun there


class _Cells(NamedTuple):
    """The heights of the points that could be ground, sorted by cell."""

    starts: Int32Array  # Where each cell's heights start, and where the last ones end.
    heights: Float32Array
    noise: Float32Array  # of each cell


def ground_heights(blocks: Blocks, noise: Float32Array) -> Float32Array:
    """For each block, the ground's height there, above the ground plane.

    Where no ground is seen, it is that of the last ground on the way there.
    """
    cells = _sort_by_cell(
        blocks.cells.ravel(), blocks.heights.ravel(), blocks.distances.ravel(), noise.ravel()
    )
    return _grow(cells).take(blocks.cells)


@kernel
def _sort_by_cell(
    cells: Int32Array, heights: Float32Array, distances: Float32Array, noise: Float32Array
) -> _Cells:
    starts = np.zeros(RINGS * SECTORS + 2, np.int32)
    cell_noise = np.zeros(RINGS * SECTORS, np.float32)
    reachable = np.empty(cells.size, np.uint32)
    count = 0
    for i in range(cells.size):
        reachable[count] = i
        count += abs(heights[i]) < np.float32(0.1) + np.float32(RAMP_SLOPES[1]) * distances[i]
    for i in reachable[:count]:
        starts[cells[i] + 2] += 1
        cell_noise[cells[i]] = noise[i]
    for cell in range(2, starts.size):
        starts[cell] += starts[cell - 1]
    sorted_heights = np.empty(count, np.float32)
    for i in reachable[:count]:  # This moves each entry of `starts` on to the next cell's start.
        sorted_heights[starts[cells[i] + 1]] = heights[i]
        starts[cells[i] + 1] += 1
    return _Cells(starts, sorted_heights, cell_noise)


@kernel
def _grow(cells: _Cells) -> Float32Array:
    surface = np.zeros((RINGS, SECTORS), np.float32)
    ground = np.zeros(SECTORS, np.float32)  # The last ground in each sector,
    ground_at = np.zeros(SECTORS, np.float32)  # its distance,
    seen_at = np.zeros(SECTORS, np.float32)  # and that of the last point of any height.
    is_ground = np.zeros(SECTORS, np.bool_)
    for ring in range(RINGS):
        first, radius = ring * SECTORS, ring_radius(ring)
        if cells.starts[first + SECTORS] > cells.starts[first]:
            width = radius - ring_radius(ring - 1)
            for sector in range(SECTORS):
                cell = first + sector
                is_ground[sector] = False
                if cells.starts[cell + 1] == cells.starts[cell]:
                    continue
                gap = radius - ground_at[sector]
                height = _continue(cells, cell, ground[sector], min(gap, 2 * width), gap)
                if np.isnan(height):  # The plane itself is always ground.
                    height = _continue(cells, cell, 0.0, width, radius)
                hidden = radius - seen_at[sector]
                if np.isnan(height) and hidden > MIN_HIDDEN:
                    height = _ramp_height(cells, ring, sector, ground[sector], hidden)
                seen_at[sector] = radius
                if not np.isnan(height):
                    ground[sector], ground_at[sector], is_ground[sector] = height, radius, True

            # Sideways, which leads the ground around obstacles. First one way, then the other.
            for step in range(2 * SECTORS):
                sector = step if step < SECTORS else 2 * SECTORS - 1 - step
                beside = (sector - 1 if step < SECTORS else sector + 1) % SECTORS
                if is_ground[beside] and not is_ground[sector]:
                    across = radius * SECTOR_ANGLE
                    height = _continue(cells, first + sector, ground[beside], across, across)
                    if not np.isnan(height):
                        ground[sector], ground_at[sector], is_ground[sector] = height, radius, True
        for sector in range(SECTORS):
            surface[ring, sector] = ground[sector]
    return surface


@kernel(allocates=False)
def _continue(cells: _Cells, cell: int, reference: float, run: float, unseen: float) -> float:
    """The ground's height in a cell `run` away from ground of height `reference`, or NaN."""
    drift = DRIFT * unseen
    gate = max(STEP, MAX_SLOPE * run * 0.75) + drift + NOISE_STEP * cells.noise[cell]
    total, count, higher = 0.0, 0, 0
    for i in range(cells.starts[cell], cells.starts[cell + 1]):
        rise = cells.heights[i] - reference
        total += rise if abs(rise) < gate else 0.0
        count += abs(rise) < gate
        higher += rise >= gate
    if count < MIN_POINTS:
        return np.nan
    # The ground must not creep up a cushion, nor up the foot of what stands in the cell.
    limit = MAX_SLOPE * run + drift
    max_rise = 0.0 if higher > MAX_HIGHER_SHARE * count else limit
    return reference + min(max(total / count, -limit), max_rise)


@kernel(allocates=False)
def _ramp_height(cells: _Cells, ring: int, sector: int, reference: float, hidden: float) -> float:
    """The cell's height, if a ramp leads to it from ground that is `hidden` metres back, or NaN."""
    radius = ring_radius(ring)
    near = _even_height(cells, ring * SECTORS + sector)
    # Fit a line through the rings beyond, which must all be even.
    squares = products = length = previous_rise = 0.0
    for far_ring in range(ring + 1, RINGS):
        cell = far_ring * SECTORS + sector
        if cells.starts[cell + 1] == cells.starts[cell]:
            continue
        run, rise = ring_radius(far_ring) - radius, _even_height(cells, cell) - near
        max_step = RAMP_SLOPES[1] * (run - length) + STEP + NOISE_STEP * cells.noise[cell]
        if not abs(rise - previous_rise) < max_step:
            return np.nan
        squares += run * run
        products += run * rise
        length, previous_rise = run, rise
        if length >= RAMP_LENGTH:
            break
    if length < RAMP_LENGTH:
        return np.nan
    slope = products / squares
    run_to_reference = (near - reference) / slope
    is_ramp = RAMP_SLOPES[0] < abs(slope) < RAMP_SLOPES[1]
    return near if is_ramp and 0 < run_to_reference < 1.25 * hidden else np.nan


@inline
def _even_height(cells: _Cells, cell: int) -> float:
    """The mean height in a cell, or NaN if its points are not of one surface."""
    total = squares = 0.0
    count = cells.starts[cell + 1] - cells.starts[cell]
    for i in range(cells.starts[cell], cells.starts[cell + 1]):
        total += cells.heights[i]
        squares += cells.heights[i] ** 2
    mean = total / count
    deviation = np.sqrt(max(squares / count - mean * mean, 0.0))
    return mean if deviation < STEP + NOISE_STEP * cells.noise[cell] else np.nan
