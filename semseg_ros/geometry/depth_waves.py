"""Measuring and flattening the waves in a stereo camera's depth.

Stereo matching errs alike over a whole window, so a wall ripples over several cells, which is too
wide for the bilateral filter. The smoothing here grows with the waves that a frame shows, and
leaves a frame without them as it is. Amplitudes are deviations of inverse depth, in 1/m.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.common.jit import kernel

WAVE_LAG = 4  # Cells from a crest to a trough.
TILE = 12  # Cells a side.
ROW_STRIDE = 3  # Waves are measured on every so many rows.
MIN_TILE_SAMPLES = 24
MIN_TILES = 8
FLAT_SHARE = 0.1  # At least this share of the tiles shows one plane, so their bends are noise.
BEND_PER_AMPLITUDE = 1.28  # The mean bend of the tile at that quantile, in waves of amplitude 1.
CALM_AMPLITUDE = 0.002  # What the clutter and noise of a Kinect's frames amount to.
MAX_AMPLITUDE = 0.012  # Beyond this a frame shows no plane at all, and not a worse camera.

SMOOTHING_STEPS = (2, 4)  # Cells to the neighbours. Two of the grid's margins must cover each.
MAX_BEND = 4.0  # Amplitudes. A sharper bend is an edge or a corner.
# The amplitude, as a share of the inverse depth, at which each kind of smoothing is half on.
HALF_DEPTH_SMOOTHING = 0.003
HALF_GRADIENT_SMOOTHING = 0.01


def wave_amplitude(grid: Float32Array) -> float:
    """By how much the waves in a grid of inverse depth exceed those of a calm camera."""
    bends = _tile_bends(grid)
    if bends.size < MIN_TILES:
        return 0.0
    rank = int(FLAT_SHARE * bends.size)
    amplitude = min(float(np.partition(bends, rank)[rank]) / BEND_PER_AMPLITUDE, MAX_AMPLITUDE)
    return max(amplitude**2 - CALM_AMPLITUDE**2, 0.0) ** 0.5


def flatten_waves(inverse_depth: Float32Array, width: int, amplitude: float) -> Float32Array:
    """Smooth a flattened grid along its rows and columns. Planes and edges stay where they are."""
    max_bend = MAX_BEND * amplitude
    half_on = amplitude / HALF_DEPTH_SMOOTHING
    for cells in SMOOTHING_STEPS:
        for step in (cells, cells * width):
            inverse_depth = _straighten(inverse_depth, step, max_bend, half_on)
    return inverse_depth


def smooth_gradient(
    gradient: Float32Array,
    inverse_depth: Float32Array,
    right: UInt8Array,
    down: UInt8Array,
    width: int,
    amplitude: float,
) -> None:
    """Average a gradient in place over each linked surface, most of all far from the camera."""
    half_on = np.float32(amplitude / HALF_GRADIENT_SMOOTHING)
    carry = half_on / (half_on + inverse_depth)
    for links, step in ((right, 1), (down, width)):
        _smooth_along(gradient, np.multiply(carry, links), step)


@kernel
def _tile_bends(grid: Float32Array) -> Float32Array:
    """Each measured tile's mean absolute second difference along rows. It is 0 on any plane."""
    rows, columns = grid.shape[0] // TILE, (grid.shape[1] - 2 * WAVE_LAG) // TILE
    bends = np.empty(rows * max(columns, 0), np.float32)
    tiles = 0
    for top in range(0, rows * TILE, TILE):
        for left in range(0, columns * TILE, TILE):
            total, count = np.float32(0), 0
            for v in range(top, top + TILE, ROW_STRIDE):
                for u in range(left, left + TILE):
                    before, here = grid[v, u], grid[v, u + WAVE_LAG]
                    after = grid[v, u + 2 * WAVE_LAG]
                    if min(before, here, after) > 0:
                        total += abs(before + after - here - here)
                        count += 1
            if count >= MIN_TILE_SAMPLES:
                bends[tiles] = total / count
                tiles += 1
    return bends[:tiles]


@kernel
def _straighten(
    inverse_depth: Float32Array, step: int, max_bend: float, half_on: float
) -> Float32Array:
    """Move each cell towards the mean of itself and the two cells `step` away."""
    smooth = inverse_depth.copy()
    before, here, after = inverse_depth, inverse_depth[step:], inverse_depth[2 * step :]
    target = smooth[step:]
    zero, one, third = np.float32(0), np.float32(1), np.float32(1 / 3)
    per_bend, half = np.float32(1 / max_bend), np.float32(half_on)
    for i in range(after.size):
        bend = before[i] + after[i] - here[i] - here[i]
        sharpness = bend * per_bend
        weight = max(one - sharpness * sharpness, zero) * half / (half + here[i])
        are_measured = (before[i] > 0) & (here[i] > 0) & (after[i] > 0)
        target[i] = here[i] + (third * weight * bend if are_measured else zero)
    return smooth


@kernel(allocates=False)
def _smooth_along(values: Float32Array, carry: Float32Array, step: int) -> None:
    """A recursive filter, forth and back. Cells i and i + step pass on the share `carry[i]`."""
    for i in range(values.size - step):
        values[i + step] += carry[i] * (values[i] - values[i + step])
    for i in range(values.size - step - 1, -1, -1):
        values[i] += carry[i] * (values[i + step] - values[i])
