"""Where a region stands in the room, and how it meets what is around it."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.region_statistics import Features, RegionStatistics

PLAN_CELL = 0.12  # Metres.
PLAN_CELLS = 128  # A side. The plan wraps round, which only matters in halls.
HEIGHT_KNOTS = np.array([0.0, 0.12, 0.3, 0.5, 0.75, 1.0, 1.4, 1.9, 2.5])


def layout(regions: RegionStatistics) -> Features:
    """Walls end the scene, reach high and have little behind them; furniture stands before them."""
    own = slice(regions.segments.count)
    of_voxel = regions.segments.of_voxel
    gaps = _column_gaps(of_voxel, regions.segments.count, regions.points, regions.voxels.width)
    plan = _plan_cues(of_voxel, regions.segments.count, regions.points, regions.normals)
    behind = _behind(regions.center, regions.facing, regions.size[own] / regions.size[own].sum())
    # The outermost centres along each axis stand for the walls, where they are not by the camera.
    solid = regions.center[:, own][:, regions.size[own] >= min(12, regions.size[own].max())]
    low, high = solid.min(axis=1, keepdims=True), solid.max(axis=1, keepdims=True)
    inside = np.vstack([regions.center[:2] - low[:2], high[:2] - regions.center[:2]])
    inside[np.vstack([-low[:2], high[:2]])[:, 0] < 0.5] = 5
    return {
        "gap to the column's end": np.sqrt(regions.mean(gaps)),
        "floor plan": regions.mean(plan),
        "behind the plane": np.sqrt(behind),
        "wall distance": np.sqrt(np.abs(np.sort(inside, axis=0)[:2])),
        "below the top": high[2] - regions.top,
    }


def height_profile(regions: RegionStatistics) -> Features:
    """How much of the region lies near each height, and how much of it is level there."""
    own = slice(regions.segments.count)
    shares = np.array(
        [
            np.interp(regions.center[2, own], HEIGHT_KNOTS, knot)
            for knot in np.eye(len(HEIGHT_KNOTS))
        ]
    )
    level = shares[:6] * np.maximum(regions.normal[2, own], 0) ** 2
    sums = np.vstack([shares, level]) * regions.size[own]
    return {"height profile": np.sqrt(regions.mean(np.ascontiguousarray(sums.T)))}


def outline(regions: RegionStatistics) -> Features:
    """What ends the region: depth edges, or folds and colour edges into other regions."""
    voxels, segments = regions.voxels, regions.segments
    jumps = _depth_edges(
        segments.of_voxel,
        segments.count,
        voxels.inverse_depth,
        voxels.right,
        voxels.down,
        voxels.width,
    )
    joints = _joints(segments.edges, segments.levels, regions.center, regions.facing, regions.lab)
    side = np.sqrt(regions.size)
    return {
        "depth edges": np.sqrt(regions.mean(jumps[:, :-2].copy()) * side),
        "bending": np.sqrt(regions.mean(jumps[:, -2:].copy())),
        "joints": np.sqrt(joints[1:-4] / side),
        "contrast": joints[-4:] / (joints[0] + 1),
    }


@kernel
def _column_gaps(of_voxel: Array, count: int, points: Array, width: int) -> Array:
    """How much farther the scene goes above each voxel in its image column, and in all of it."""
    sums = np.zeros((count, 2))
    farthest, reach = np.zeros(width, np.float32), np.zeros(of_voxel.size, np.float32)
    for sweep in range(2):
        for row in range(of_voxel.size // width):
            for u in range(width):
                i = row * width + u
                if of_voxel[i] >= 0:
                    if sweep == 0:
                        reach[i] = np.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2)
                        farthest[u] = max(farthest[u], reach[i])
                    sums[of_voxel[i], sweep] += min(farthest[u] - reach[i], np.float32(3))
    return sums


@inline
def _plan_cell(coordinate: float) -> int:
    return int(coordinate * np.float32(1 / PLAN_CELL) + np.float32(4 * PLAN_CELLS)) % PLAN_CELLS


@kernel
def _plan_cues(of_voxel: Array, count: int, points: Array, normals: Array) -> Array:
    """Seen from above: the highest and lowest point and the highest level surface at a voxel."""
    plan = np.zeros((PLAN_CELLS * PLAN_CELLS, 3), np.float32)
    cells = np.empty(of_voxel.size, np.int32)
    ceiling = np.float32(3)
    for i in range(of_voxel.size):
        if of_voxel[i] >= 0:
            cell = _plan_cell(points[i, 0]) * PLAN_CELLS + _plan_cell(points[i, 1])
            z, cells[i] = min(points[i, 2], ceiling), cell
            plan[cell, 0] = max(plan[cell, 0], z if normals[i, 2] > -0.7 else np.float32(0))
            plan[cell, 1] = max(plan[cell, 1], ceiling - z)
            plan[cell, 2] = max(plan[cell, 2], z if normals[i, 2] > 0.8 else np.float32(0))
    sums = np.zeros((count, 4))
    for i in range(of_voxel.size):
        s = of_voxel[i]
        if s >= 0:
            sums[s, 0] += plan[cells[i], 0]
            sums[s, 1] += ceiling - plan[cells[i], 1]
            sums[s, 2] += plan[cells[i], 2]
            sums[s, 3] += plan[cells[i], 2] > 0.2
    return sums


@kernel
def _behind(center: Array, facing: Array, shares: Array) -> Array:
    """3xR: how far the scene goes behind a region's plane, and the shares behind it and on it."""
    behind = np.empty((3, center.shape[1]), np.float32)
    zero = np.float32(0)
    for r in range(center.shape[1]):
        nx, ny, nz = facing[0, r], facing[1, r], facing[2, r]
        plane = nx * center[0, r] + ny * center[1, r] + nz * center[2, r]
        mean = beyond = level = zero
        for s in range(shares.size):
            offset = plane - nx * center[0, s] - ny * center[1, s] - nz * center[2, s]
            mean += shares[s] * max(offset, zero)
            beyond += shares[s] if offset > np.float32(0.15) else zero
            level += shares[s] if abs(offset) < np.float32(0.06) else zero
        behind[0, r], behind[1, r], behind[2, r] = mean / (beyond + 0.02), beyond, level
    return behind


@kernel
def _depth_edges(
    of_voxel: Array, count: int, inverse_depth: Array, right: Array, down: Array, width: int
) -> Array:
    """Counts of edges in front of, behind and beside nothing: sideways, above and below.

    The last two columns sum how much the surface bulges and dents.
    """
    sums = np.zeros((count, 11))
    for i in range(of_voxel.size):
        s = of_voxel[i]
        if s < 0:
            continue
        if right[i] & right[i - 1] & down[i] & down[i - width]:
            around = (
                inverse_depth[i - 1]
                + inverse_depth[i + 1]
                + inverse_depth[i - width]
                + inverse_depth[i + width]
            )
            bend = np.float32(4) - around / inverse_depth[i]
            sums[s, 9] += max(bend, np.float32(0))
            sums[s, 10] += max(-bend, np.float32(0))
            continue
        for step, linked, column in (
            (1, right[i], 0),
            (-1, right[i - 1], 0),
            (-width, down[i - width], 3),
            (width, down[i], 6),
        ):
            if not linked:
                # Cameras drop the pixels on a depth edge, so look across a narrow hole.
                j = i + step
                for _ in range(3):
                    if inverse_depth[j] == 0 and 0 <= j + step < inverse_depth.size:
                        j += step
                if inverse_depth[j] == 0:
                    sums[s, column + 2] += 1
                elif abs(inverse_depth[j] - inverse_depth[i]) > 0.03 * inverse_depth[i]:
                    sums[s, column + (inverse_depth[j] > inverse_depth[i])] += 1
    return sums


@kernel
def _joints(edges: Array, levels: Array, center: Array, facing: Array, lab: Array) -> Array:
    """14xR, over the links into other regions of the same level.

    Their number; those that are flat, convex and concave, to the side, above and below; and the
    summed steps in lightness, colour, offset from the plane and size of that offset.
    """
    sums = np.zeros((14, center.shape[1]), np.float32)
    for e in range(2 * len(edges)):
        a, b, links = edges[e // 2, e % 2], edges[e // 2, 1 - e % 2], edges[e // 2, 2]
        cosine = offset = fold = length = shade = 0.0
        for axis in range(3):
            step = center[axis, b] - center[axis, a]
            cosine += facing[axis, a] * facing[axis, b]
            offset += facing[axis, a] * step
            fold += (facing[axis, a] - facing[axis, b]) * step
            length += step * step
            shade += (lab[axis, a] - lab[axis, b]) ** 2
        rise = center[2, b] - center[2, a]
        way = 0 if rise * rise < 0.25 * length else 1 if rise > 0 else 2
        kind = 0 if cosine > 0.9 else 1 if fold < 0 else 2
        offset, shade = min(max(offset, -0.15), 0.15), np.sqrt(np.sqrt(shade))
        for level in range(levels.shape[1]):
            r = levels[a, level]
            if r != levels[b, level]:
                sums[0, r] += links
                sums[1 + 3 * kind + way, r] += links
                sums[10, r] += links * (lab[0, a] - lab[0, b])
                sums[11, r] += links * shade
                sums[12, r] += links * offset
                sums[13, r] += links * abs(offset)
    return sums
