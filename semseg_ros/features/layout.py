"""Where a region stands in the room, and how it meets what is around it.

Square roots spread out the small values, where most regions lie.
"""

import numpy as np

from semseg_ros.common.array_types import Float32Array, Float64Array, Int32Array, UInt8Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.region_statistics import Features, RegionStatistics

# The gap to the end of an image column.
MAX_GAP = np.float32(3)  # Metres.
GAP_ABOVE, GAP_IN_COLUMN = range(2)

# The floor plan.
PLAN_CELL = 0.12  # Metres.
PLAN_CELLS = 128  # A side. The plan wraps round, which only matters in halls.
PLAN_CEILING = np.float32(3)  # Metres. Higher points count as this high.
CEILING_NORMAL_Z = -0.7  # A surface that faces down this much is a ceiling.
LEVEL_NORMAL_Z = 0.8  # One that faces up this much is level.
MIN_RAISED_HEIGHT = 0.2  # Metres. A lower level surface is the floor.
HIGHEST, LOWEST, HIGHEST_LEVEL, HAS_RAISED_LEVEL = range(4)

# The scene behind a region's plane.
MIN_BEHIND = np.float32(0.15)  # Metres.
MAX_ON_PLANE = np.float32(0.06)  # Metres.
BEHIND_PRIOR = 0.02  # A share of the scene, which steadies the mean when little is behind.
MEAN_BEHIND, SHARE_BEHIND, SHARE_ON_PLANE = range(3)

# The walls.
MIN_WALL_VOXELS = 12  # Of a segment that may mark a wall.
MIN_WALL_RANGE = 0.5  # Metres. If the scene ends nearer the camera, that wall is out of view.
UNSEEN_WALL_DISTANCE = 5  # Metres.

# The height profile.
HEIGHT_KNOTS = np.array([0.0, 0.12, 0.3, 0.5, 0.75, 1.0, 1.4, 1.9, 2.5])  # Metres.
LEVEL_KNOTS = 6  # Level surfaces are measured at this many of the lowest.

# Depth edges. The column of an edge is its side plus its kind.
MIN_DEPTH_JUMP = 0.03  # As a share of the inverse depth.
MAX_EDGE_HOLE = 3  # Cells.
SIDEWAYS_EDGES, UPPER_EDGES, LOWER_EDGES = 0, 3, 6
OCCLUDING, OCCLUDED, BESIDE_HOLE = range(3)
EDGE_COLUMNS = 9
BULGE, DENT = range(2)

# Joints with other regions. The row of a joint is its shape plus its direction.
MIN_FLAT_COSINE = 0.9  # Between the two normals.
MAX_SIDEWAYS_SINE = 0.5  # Of the slope from one centre to the other.
MAX_PLANE_OFFSET = 0.15  # Metres.
FLAT_JOINTS, CONVEX_JOINTS, CONCAVE_JOINTS = 0, 3, 6
SIDEWAYS, UPWARD, DOWNWARD = range(3)
JOINT_ROWS = 9
LIGHTNESS_STEP, COLOR_STEP, PLANE_OFFSET, ABSOLUTE_PLANE_OFFSET = range(4)


def layout(regions: RegionStatistics) -> Features:
    """Walls end the scene, reach high and have little behind them; furniture stands before them."""
    of_voxel, count = regions.segments.of_voxel, regions.segments.count
    sizes = regions.size[:count]  # The first regions are the segments themselves.
    gaps = _column_gaps(of_voxel, count, regions.points, regions.voxels.width)
    plan = _floor_plan(of_voxel, count, regions.points, regions.normals)
    behind = _behind_planes(regions.center, regions.facing, sizes / sizes.sum())

    # The outermost centres of the larger segments stand for the walls and the ceiling.
    is_large = sizes >= min(MIN_WALL_VOXELS, sizes.max())
    large_centers = regions.center[:, :count][:, is_large]
    low, high = large_centers.min(axis=1), large_centers.max(axis=1)
    return {
        "gap to the column's end": np.sqrt(regions.mean(gaps)),
        "floor plan": regions.mean(plan),
        "behind the plane": np.sqrt(behind),
        "wall distance": np.sqrt(_wall_distances(regions.center[:2], low[:2], high[:2])),
        "below the top": high[2] - regions.top,
    }


def height_profile(regions: RegionStatistics) -> Features:
    """How much of the region lies near each height, and how much of it is level there."""
    count = regions.segments.count
    heights = regions.center[2, :count]
    levelness = np.maximum(regions.normal[2, :count], 0) ** 2
    # Each segment is shared out between the two knots around its height.
    knots = np.arange(len(HEIGHT_KNOTS))
    shares = np.maximum(1 - np.abs(np.interp(heights, HEIGHT_KNOTS, knots) - knots[:, None]), 0)
    level_shares = shares[:LEVEL_KNOTS] * levelness
    sums = np.vstack([shares, level_shares]) * regions.size[:count]
    return {"height profile": np.sqrt(regions.mean(np.ascontiguousarray(sums.T)))}


def outline(regions: RegionStatistics) -> Features:
    """What ends the region: depth edges, or folds and colour edges into other regions."""
    voxels, segments = regions.voxels, regions.segments
    edge_counts, bending = _depth_edges(
        segments.of_voxel,
        segments.count,
        voxels.inverse_depth,
        voxels.right,
        voxels.down,
        voxels.width,
    )
    link_counts, joint_counts, contrasts = _joints(
        segments.edges, segments.levels, regions.center, regions.facing, regions.lab
    )
    side = np.sqrt(regions.size)  # An outline's length grows with this.
    return {
        "depth edges": np.sqrt(regions.mean(edge_counts) * side),
        "bending": np.sqrt(regions.mean(bending)),
        "joints": np.sqrt(joint_counts / side),
        "contrast": contrasts / (link_counts + 1),
    }


def _wall_distances(centers: Float32Array, low: Float32Array, high: Float32Array) -> Float32Array:
    """2xR: from the 2xR `centers` to the nearest two of the walls at x and y `low` and `high`."""
    distances = np.vstack([centers - low[:, None], high[:, None] - centers])
    wall_ranges = np.concatenate([-low, high])  # The camera is above the origin.
    distances[wall_ranges < MIN_WALL_RANGE] = UNSEEN_WALL_DISTANCE
    return np.abs(np.sort(distances, axis=0)[:2])


@kernel
def _column_gaps(
    of_voxel: Int32Array, count: int, points: Float32Array, width: int
) -> Float64Array:
    """Sx2 sums of how much farther the scene goes in a voxel's image column."""
    sums = np.zeros((count, 2))
    ranges = np.zeros(of_voxel.size, np.float32)
    farthest = np.zeros(width, np.float32)
    # In the first sweep down the image, `farthest` covers the rows so far. In the second, all.
    for sweep in (GAP_ABOVE, GAP_IN_COLUMN):
        for v in range(of_voxel.size // width):
            for u in range(width):
                i = v * width + u
                if of_voxel[i] >= 0:
                    if sweep == GAP_ABOVE:
                        ranges[i] = np.sqrt(points[i, 0] ** 2 + points[i, 1] ** 2)
                        farthest[u] = max(farthest[u], ranges[i])
                    sums[of_voxel[i], sweep] += min(farthest[u] - ranges[i], MAX_GAP)
    return sums


@inline
def _plan_index(coordinate: float) -> int:
    # Whole turns of the plan make the value positive, so that `int` rounds it down.
    return int(coordinate * np.float32(1 / PLAN_CELL) + np.float32(4 * PLAN_CELLS)) % PLAN_CELLS


@kernel
def _floor_plan(
    of_voxel: Int32Array, count: int, points: Float32Array, normals: Float32Array
) -> Float64Array:
    """Sx4 sums of what stands in each voxel's cell of a plan seen from above."""
    zero = np.float32(0)
    highest = np.zeros(PLAN_CELLS * PLAN_CELLS, np.float32)  # Leaving out ceilings.
    lowest_from_ceiling = np.zeros(PLAN_CELLS * PLAN_CELLS, np.float32)
    highest_level = np.zeros(PLAN_CELLS * PLAN_CELLS, np.float32)
    cells = np.empty(of_voxel.size, np.uint32)
    for i in range(of_voxel.size):
        if of_voxel[i] >= 0:
            cell = np.uint32(_plan_index(points[i, 0]) * PLAN_CELLS + _plan_index(points[i, 1]))
            cells[i] = cell
            z = min(points[i, 2], PLAN_CEILING)
            normal_z = normals[i, 2]
            highest[cell] = max(highest[cell], z if normal_z > CEILING_NORMAL_Z else zero)
            lowest_from_ceiling[cell] = max(lowest_from_ceiling[cell], PLAN_CEILING - z)
            highest_level[cell] = max(highest_level[cell], z if normal_z > LEVEL_NORMAL_Z else zero)

    sums = np.zeros((count, 4))
    for i in range(of_voxel.size):
        if of_voxel[i] >= 0:
            segment, cell = np.uint32(of_voxel[i]), cells[i]
            sums[segment, HIGHEST] += highest[cell]
            sums[segment, LOWEST] += PLAN_CEILING - lowest_from_ceiling[cell]
            sums[segment, HIGHEST_LEVEL] += highest_level[cell]
            sums[segment, HAS_RAISED_LEVEL] += highest_level[cell] > MIN_RAISED_HEIGHT
    return sums


@kernel
def _behind_planes(
    centers: Float32Array, normals: Float32Array, segment_shares: Float32Array
) -> Float32Array:
    """3xR: how far the scene goes behind a region's plane, and the shares behind it and on it."""
    rows = np.empty((3, centers.shape[1]), np.float32)
    zero = np.float32(0)
    for region in range(centers.shape[1]):
        nx, ny, nz = normals[0, region], normals[1, region], normals[2, region]
        plane = nx * centers[0, region] + ny * centers[1, region] + nz * centers[2, region]
        total_behind = share_behind = share_on_plane = zero
        for i in range(segment_shares.size):
            behind = plane - nx * centers[0, i] - ny * centers[1, i] - nz * centers[2, i]
            share = segment_shares[i]  # Read outside the conditions, so that the loop vectorises.
            total_behind += share * max(behind, zero)
            share_behind += share if behind > MIN_BEHIND else zero
            share_on_plane += share if abs(behind) < MAX_ON_PLANE else zero
        rows[MEAN_BEHIND, region] = total_behind / (share_behind + BEHIND_PRIOR)
        rows[SHARE_BEHIND, region] = share_behind
        rows[SHARE_ON_PLANE, region] = share_on_plane
    return rows


@kernel
def _depth_edges(
    of_voxel: Int32Array,
    count: int,
    inverse_depth: Float32Array,
    right: UInt8Array,
    down: UInt8Array,
    width: int,
) -> tuple[Float64Array, Float64Array]:
    """Each segment's counts of depth edges, and sums of how much its inside bulges and dents."""
    edge_counts = np.zeros((count, EDGE_COLUMNS))
    bending = np.zeros((count, 2))
    for i in range(of_voxel.size):
        segment = of_voxel[i]
        if segment < 0:
            continue
        if right[i] & right[i - 1] & down[i] & down[i - width]:
            neighbor_sum = (
                inverse_depth[i - 1]
                + inverse_depth[i + 1]
                + inverse_depth[i - width]
                + inverse_depth[i + width]
            )
            # The Laplacian of inverse depth, negated and relative. It is 0 on a plane.
            curvature = np.float32(4) - neighbor_sum / inverse_depth[i]
            bending[segment, BULGE] += max(curvature, np.float32(0))
            bending[segment, DENT] += max(-curvature, np.float32(0))
            continue
        for step, linked, side in (
            (1, right[i], SIDEWAYS_EDGES),
            (-1, right[i - 1], SIDEWAYS_EDGES),
            (-width, down[i - width], UPPER_EDGES),
            (width, down[i], LOWER_EDGES),
        ):
            if not linked:
                # Cameras drop the pixels on a depth edge, so look across a narrow hole.
                across = i + step
                for _ in range(MAX_EDGE_HOLE):
                    if inverse_depth[across] == 0 and 0 <= across + step < inverse_depth.size:
                        across += step
                jump = inverse_depth[across] - inverse_depth[i]
                if inverse_depth[across] == 0:
                    edge_counts[segment, side + BESIDE_HOLE] += 1
                elif abs(jump) > MIN_DEPTH_JUMP * inverse_depth[i]:
                    edge_counts[segment, side + (OCCLUDED if jump > 0 else OCCLUDING)] += 1
    return edge_counts, bending


@kernel
def _joints(
    edges: Int32Array,
    levels: Int32Array,
    centers: Float32Array,
    normals: Float32Array,
    lab: Float32Array,
) -> tuple[Float32Array, Float32Array, Float32Array]:
    """Sums over each region's links into other regions of the same level.

    They are the number of links (R), that of each kind of joint (9xR), and the contrasts (4xR).
    """
    regions = centers.shape[1]
    link_counts = np.zeros(regions, np.float32)
    joint_counts = np.zeros((JOINT_ROWS, regions), np.float32)
    contrasts = np.zeros((4, regions), np.float32)
    for half_edge in range(2 * len(edges)):  # Each edge is seen from both of its ends.
        edge, end = half_edge // 2, half_edge % 2
        segment, neighbor, links = edges[edge, end], edges[edge, 1 - end], edges[edge, 2]
        cosine = plane_offset = concavity = squared_distance = squared_color_step = 0.0
        for axis in range(3):
            step = centers[axis, neighbor] - centers[axis, segment]
            cosine += normals[axis, segment] * normals[axis, neighbor]
            plane_offset += normals[axis, segment] * step
            concavity += (normals[axis, segment] - normals[axis, neighbor]) * step
            squared_distance += step * step
            squared_color_step += (lab[axis, segment] - lab[axis, neighbor]) ** 2
        plane_offset = min(max(plane_offset, -MAX_PLANE_OFFSET), MAX_PLANE_OFFSET)
        lightness_step = lab[0, segment] - lab[0, neighbor]
        root_color_step = np.sqrt(np.sqrt(squared_color_step))

        rise = centers[2, neighbor] - centers[2, segment]
        direction = UPWARD if rise > 0 else DOWNWARD
        if rise * rise < MAX_SIDEWAYS_SINE**2 * squared_distance:
            direction = SIDEWAYS
        shape = CONVEX_JOINTS if concavity < 0 else CONCAVE_JOINTS
        if cosine > MIN_FLAT_COSINE:
            shape = FLAT_JOINTS

        for level in range(levels.shape[1]):
            region = levels[segment, level]
            if region != levels[neighbor, level]:
                link_counts[region] += links
                joint_counts[shape + direction, region] += links
                contrasts[LIGHTNESS_STEP, region] += links * lightness_step
                contrasts[COLOR_STEP, region] += links * root_color_step
                contrasts[PLANE_OFFSET, region] += links * plane_offset
                contrasts[ABSOLUTE_PLANE_OFFSET, region] += links * abs(plane_offset)
    return link_counts, joint_counts, contrasts
