"""Gaussian filtering in six dimensions on the permutohedral lattice (Adams, Baek and Davis 2010).

Splat: each point spreads its value over the 7 corners of the simplex around it. Blur: the lattice
is blurred along its 7 axes. Slice: each point reads its corners back. Only occupied corners are
stored.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array, UInt32Array
from semseg_ros.common.jit import kernel
from semseg_ros.crf.lanes import LANES, add_scaled, get_lane, load, store, with_lane, zeros
from semseg_ros.crf.vertices import AXES, find_vertices


class Lattice:
    """The kernel exp(-|f - f'|^2 / 2) between all columns of the 6xN `features`.

    It is normalised on both sides: with the kernel's row sums d, pair (i, j) weighs
    k(i, j) / sqrt(d[i] d[j]). So the filter's gain is about 1, however dense the points are.
    """

    def __init__(self, features: Float32Array) -> None:
        self.points = features.shape[1]
        self._vertices = find_vertices(features)
        row_sums = np.empty((1, self.points), np.float32)
        self.filter(np.ones_like(row_sums), row_sums)
        # Splatting and slicing both use these weights, so this normalises both sides.
        self._vertices.weights[:] /= np.sqrt(row_sums.T)

    def filter(self, values: Float32Array, out: Float32Array, transposed: bool = False) -> None:
        """Filter each row of the CxN `values` into `out`. LANES rows cost the same as one.

        Blurs along different axes do not commute where vertices are missing, so the filter is not
        quite its own transpose.
        """
        vertices = self._vertices
        chains, linked = vertices.chains, vertices.linked
        if transposed:
            chains, linked = chains[::-1].copy(), linked[::-1].copy()
        vertex_values = _aligned_rows(vertices.total)
        for first in range(0, len(values), LANES):
            rows = slice(first, first + LANES)
            _splat(values[rows], vertices.corners, vertices.weights, vertex_values)
            _blur(vertex_values, chains, linked)
            _slice(vertex_values, vertices.corners, vertices.weights, out[rows])


def _aligned_rows(count: int) -> Float32Array:
    """Scratch rows of LANES floats, none of which straddles two cache lines."""
    memory = np.empty((count + 1) * LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + count * LANES].reshape(count, LANES)


@kernel
def _splat(
    values: Float32Array, corners: UInt32Array, weights: Float32Array, vertex_values: Float32Array
) -> None:
    for vertex in range(len(vertex_values)):
        store(vertex_values, vertex, zeros())
    last_row = len(values) - 1  # It also fills any spare lanes.
    for point in range(len(corners)):
        value = zeros()
        for lane in range(LANES):
            value = with_lane(value, values[min(lane, last_row), point], lane)
        for corner in range(AXES):
            vertex = corners[point, corner]
            total = add_scaled(load(vertex_values, vertex), weights[point, corner], value)
            store(vertex_values, vertex, total)


@kernel
def _blur(vertex_values: Float32Array, chains: UInt32Array, linked: UInt8Array) -> None:
    """Convolve each chain with (1/2, 1, 1/2), in place."""
    current = zeros()  # The value at chains[i] before this blur.
    partial_sum = zeros()  # That, plus half of the value before it.
    for i in range(len(linked)):
        share = np.float32(0.5) * np.float32(linked[i])
        following = load(vertex_values, chains[i + 1])
        store(vertex_values, chains[i], add_scaled(partial_sum, share, following))
        partial_sum = add_scaled(following, share, current)
        current = following


@kernel
def _slice(
    vertex_values: Float32Array, corners: UInt32Array, weights: Float32Array, out: Float32Array
) -> None:
    for point in range(len(corners)):
        total = zeros()
        for corner in range(AXES):
            value = load(vertex_values, corners[point, corner])
            total = add_scaled(total, weights[point, corner], value)
        for lane in range(LANES):
            if lane < len(out):
                out[lane, point] = get_lane(total, lane)
