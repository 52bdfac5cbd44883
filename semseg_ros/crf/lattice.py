"""Gaussian filtering in six dimensions on the permutohedral lattice (Adams, Baek and Davis 2010).

Each point spreads its value over the 7 corners of the simplex around it. The lattice is blurred
along its 7 axes, and each point reads its corners back. Only occupied corners are stored.
"""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.crf.lanes import LANES, add_scaled, get_lane, load, store, with_lane, zeros
from semseg_ros.crf.vertices import AXES, find_vertices


class Lattice:
    """The kernel exp(-|f - f'|^2 / 2) between all columns of the float32 6xN `features`.

    It is normalised on both sides: with the kernel's row sums d, pair (i, j) weighs
    k(i, j) / sqrt(d[i] d[j]). So the filter's gain is about 1, however dense the points are.
    """

    def __init__(self, features: Array) -> None:
        self.points = features.shape[1]
        self._vertices, self._corners, self._weights, self._chains, self._linked = find_vertices(
            features
        )
        sums = np.empty((1, self.points), np.float32)
        self.filter(np.ones_like(sums), sums)
        self._weights /= np.sqrt(sums.T)

    def filter(self, values: Array, out: Array, transposed: bool = False) -> None:
        """Filter each row of the float32 CxN `values` into `out`; LANES rows cost the same as one.

        Blurs along different axes do not commute where vertices are missing, so the filter is not
        quite its own transpose.
        """
        chains, linked = self._chains, self._linked
        if transposed:
            chains, linked = chains[::-1].copy(), linked[::-1].copy()
        grid = _aligned_rows(self._vertices)
        for first in range(0, len(values), LANES):
            rows = slice(first, first + LANES)
            _splat(values[rows], self._corners, self._weights, grid)
            _blur(grid, chains, linked)
            _slice(grid, self._corners, self._weights, out[rows])


def _aligned_rows(count: int) -> Array:
    """Scratch rows of LANES floats, none of which straddles two cache lines."""
    memory = np.empty((count + 1) * LANES, np.float32)
    start = -memory.ctypes.data // 4 % LANES
    return memory[start : start + count * LANES].reshape(count, LANES)


@kernel
def _splat(values: Array, corners: Array, weights: Array, grid: Array) -> None:
    for vertex in range(len(grid)):
        store(grid, vertex, zeros())
    for i in range(len(corners)):
        value = zeros()
        for lane in range(LANES):
            value = with_lane(value, values[min(lane, len(values) - 1), i], lane)
        for corner in range(AXES):
            vertex = corners[i, corner]
            store(grid, vertex, add_scaled(load(grid, vertex), weights[i, corner], value))


@kernel
def _blur(grid: Array, chains: Array, linked: Array) -> None:
    """Add half of each vertex to its neighbours in the chains."""
    current, total = zeros(), zeros()
    for gap in range(len(linked)):
        share, after = np.float32(0.5) * np.float32(linked[gap]), load(grid, chains[gap + 1])
        store(grid, chains[gap], add_scaled(total, share, after))
        current, total = after, add_scaled(after, share, current)


@kernel
def _slice(grid: Array, corners: Array, weights: Array, out: Array) -> None:
    for i in range(len(corners)):
        total = zeros()
        for corner in range(AXES):
            total = add_scaled(total, weights[i, corner], load(grid, corners[i, corner]))
        for lane in range(LANES):
            if lane < len(out):
                out[lane, i] = get_lane(total, lane)
