"""Where the floor ends in a drop, told apart from where it only mirrors the room.

Both give points below the ground. A reflection's mirror image lies on something real, and its
pixels keep the floor's colour. The mirror image of a lower floor lies in space that the camera
sees through.
"""

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    FloatArray,
    Int32Array,
    Int64Array,
    UInt8Array,
)
from semseg_ros.scene.obstacles.polar_grid import sectors_of
from semseg_ros.scene.obstacles.terrain import FLOOR_BAND, Terrain

THRESHOLD_SHARE = 0.7  # of the least drop, so that enough of its blocks pass
SIGMAS, RIM_SIGMAS = 5.0, 2.5  # standard deviations of the floor's noise
MIN_BLOCKS = 30  # in a patch below the ground; fewer are false readings
MIN_EVIDENCE = 0.2  # the share of a patch that must be no reflection
SEEN_THROUGH = 0.04  # of its depth, by which the camera must see past a mirror image,
SEEN_THROUGH_DISPARITY = 0.02  # 1/m, and by more than a stereo camera's waves
LOWEST_CEILING = 2.0  # m; what lies deeper than this may be a mirrored ceiling
SECTORS_ASIDE = 4  # At the image's corner, a sector leaves the view before the floor ends.
COLOR_STEP = 30  # summed over red, green and blue
SURROUNDINGS = np.ones((11, 11), np.uint8)  # blocks


def find_drops(terrain: Terrain, min_depth: float) -> BoolArray:
    """Which blocks show a drop.

    A patch needs enough blocks that are surely below the ground, and then counts out to its rim.
    """
    depths = -terrain.rises
    is_deep = depths > THRESHOLD_SHARE * min_depth
    is_deep &= terrain.blocks.heights < terrain.ground.height
    below = np.flatnonzero(is_deep & (depths > SIGMAS * terrain.noise))
    if len(below) < MIN_BLOCKS:
        return np.zeros_like(is_deep)
    is_in_patch = is_deep & (depths > RIM_SIGMAS * terrain.noise)
    count, patches = cv2.connectedComponents(is_in_patch.view(np.uint8))
    sizes = np.bincount(patches.take(below), minlength=count)
    evidence = np.bincount(patches.take(below), _is_no_reflection(terrain, below, patches), count)
    is_drop = (sizes >= MIN_BLOCKS) & (evidence >= MIN_EVIDENCE * sizes)
    if not is_drop.any():
        return np.zeros_like(is_deep)
    return _with_edge(terrain, _with_holes(terrain, is_drop.take(patches)))


def openings(terrain: Terrain, chosen: Int64Array) -> Float32Array:
    """Nx3: where the chosen blocks' rays pass through the ground. NaN for those that never do."""
    frame, ground = terrain.frame, terrain.ground
    rows, columns = np.divmod(terrain.blocks.pixels.take(chosen), frame.depth.shape[1])
    rays = np.column_stack([*frame.camera.rays(rows, columns), np.ones(len(chosen), np.float32)])
    descents = -(rays @ ground.up)
    descents[descents < 1e-6] = np.nan
    above_ground = np.maximum(ground.height - terrain.ground_heights.take(chosen), 0)
    return np.asarray(rays * (above_ground / descents)[:, None], np.float32)


def _is_no_reflection(terrain: Terrain, below: Int64Array, patches: Int32Array) -> BoolArray:
    depths = -terrain.rises.take(below)
    points = terrain.blocks.points.reshape(-1, 3).take(below, axis=0)
    mirrored = points + np.outer(depths + depths, terrain.ground.up)
    measured, expected = _depth_towards(terrain, mirrored), mirrored[:, 2]
    margin = np.maximum(SEEN_THROUGH, SEEN_THROUGH_DISPARITY * measured)
    is_refuted = measured > (1 + margin) * expected

    has_no_original = np.isnan(measured) & (depths < LOWEST_CEILING)
    # From a low camera, stairs show nothing but the far wall, which is its own mirror image.
    has_own_color = _differs_from_floor(terrain, patches).take(patches.take(below))
    floor_has_ended = _is_past_the_floor(terrain, openings(terrain, below))
    return np.asarray(is_refuted | (floor_has_ended & (has_no_original | has_own_color)))


def _with_holes(terrain: Terrain, is_drop: BoolArray) -> BoolArray:
    """Add the holes that touch a drop beyond its edge: a stairwell is often out of range."""
    ahead = terrain.ground.rotation()[0]
    edge = np.nanmin(openings(terrain, np.flatnonzero(is_drop)) @ ahead)
    holes = np.flatnonzero(np.isnan(terrain.blocks.heights))
    on_ground = openings(terrain, holes)
    is_beyond = on_ground @ ahead >= edge
    may_be_drop = is_drop.copy()
    may_be_drop.put(holes[is_beyond], _is_past_the_floor(terrain, on_ground[is_beyond]))
    count, patches = cv2.connectedComponents(may_be_drop.view(np.uint8))
    return (np.bincount(patches[is_drop], minlength=count) > 0).take(patches)


def _with_edge(terrain: Terrain, is_drop: BoolArray) -> BoolArray:
    """Add the last floor before a drop. Seen from low down, the next block is far beyond it."""
    touches = cv2.dilate(is_drop.view(np.uint8), np.ones((3, 3), np.uint8)).view(np.bool_)
    return is_drop | (touches & (terrain.rises < FLOOR_BAND))


def _is_past_the_floor(terrain: Terrain, points: Float32Array) -> BoolArray:
    """Whether no floor is seen behind each point, nor a little to its side."""
    reach = maximum_filter1d(terrain.floor_reach, 2 * SECTORS_ASIDE + 1, mode="wrap")
    ahead, left, _ = terrain.ground.rotation() @ np.nan_to_num(points).T
    return np.asarray(reach.take(sectors_of(ahead, left)) < np.hypot(ahead, left))


def _depth_towards(terrain: Terrain, points: FloatArray) -> Float32Array:
    """The least depth that was measured around each point's direction; NaN where there is none."""
    camera, blocks = terrain.frame.camera, terrain.blocks
    rows, columns = blocks.heights.shape
    x, y, z = points.T
    u, v = camera.project(x, y, np.maximum(z, np.float32(1e-3)))
    column = np.clip(u / blocks.side + 1, 0, columns + 1)
    row = np.clip(v / blocks.side + 1, 0, rows + 1)
    nearest = np.pad(cv2.erode(np.fmax(blocks.depths, 0), np.ones((1, 3), np.uint8)), 1)
    depths = nearest[row.astype(np.intp), column.astype(np.intp)]
    return np.where(depths > 0, depths, np.float32(np.nan))


def _differs_from_floor(terrain: Terrain, patches: Int32Array) -> BoolArray:
    """For each patch, whether its mean colour is not that of the floor around it, if any."""
    count = int(patches.max()) + 1
    around = (
        cv2.dilate(patches.astype(np.float32), SURROUNDINGS).astype(np.int32) * terrain.is_floor
    )
    colors = terrain.frame.rgb.reshape(-1, 3).take(terrain.blocks.pixels.ravel(), axis=0)
    own, floor = (_mean_colors(colors, owners.ravel(), count) for owners in (patches, around))
    return np.asarray(~(np.abs(own - floor).sum(axis=1) < COLOR_STEP))


def _mean_colors(colors: UInt8Array, owners: Int32Array, count: int) -> FloatArray:
    """NaN for an owner that has no block."""
    owned = np.flatnonzero(owners)
    sums = [np.bincount(owners.take(owned), channel, count) for channel in colors[owned].T]
    sizes = np.bincount(owners.take(owned), minlength=count)
    return np.transpose(sums) / np.where(sizes > 0, sizes, np.nan)[:, None]
