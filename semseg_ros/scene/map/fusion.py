"""How a frame changes the voxels: votes where it sees a surface, clearing where it sees through.

A voxel holds the mean of its votes, so it is never more certain than the frames were.
"""

import cv2
import numpy as np

from semseg_ros.common.array_types import Array, Scalar
from semseg_ros.common.jit import inline, kernel
from semseg_ros.frame import Camera
from semseg_ros.scene.map.voxel_pool import VoxelPool
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.scene.segmentation import Segmentation

MAX_VOTES = 24  # Older ones fade.
_VOTES_A_VIEW = 3
_DISSENT_TO_RESTART = 30  # frames; something has changed in front of a robot that stands still
_MISSES_TO_CLEAR = 2


def vote(
    pool: VoxelPool,
    slots: Array,
    points: Array,
    samples: PixelSamples,
    result: Segmentation,
    frame: int,
    view: int,
) -> None:
    """One vote for each voxel in `slots`: the mean class probabilities of its samples."""
    rows, table = result.rows[:: samples.stride, :: samples.stride].ravel(), result.table
    level = samples.level.ravel()
    sums = np.empty((len(slots), table.shape[1] + 5), np.float32)
    hit = np.empty(len(slots), np.int32)
    count = _gather(pool.voxels, slots, points, level, rows, table, frame, hit, sums)
    _update(pool.voxels, pool.probabilities, hit[:count], sums, view)


def clear(
    pool: VoxelPool, slots: Array, samples: PixelSamples, camera: Camera, pose: Array, frame: int
) -> Array:
    """Remove those of `slots` that the camera keeps seeing through. Returns their owners."""
    # A hole or a nearer reading next to a ray spares the voxel: it may be a thin leg, or an edge.
    nearest = cv2.erode(samples.depth, np.ones((3, 3), np.uint8))
    intrinsics = np.array([camera.fx, camera.fy, camera.cx, camera.cy]) / samples.stride
    gone = np.zeros(len(slots), np.bool_)
    _see_through(pool.voxels, slots, np.linalg.inv(pose), intrinsics, nearest, frame, gone)
    pool.remove(slots[gone])
    return pool.voxels["owner"][slots[gone]]


@kernel(allocates=False)
def _gather(
    voxels: Array,
    slots: Array,
    points: Array,
    level: Array,
    rows: Array,
    table: Array,
    frame: int,
    hit: Array,
    sums: Array,
) -> int:
    """A row of `sums` for each voxel hit: probabilities, then x, y, z, level and count."""
    classes, count = table.shape[1], 0
    for i in range(len(slots)):
        if slots[i] == 0:
            continue
        voxel = voxels[slots[i]]
        if voxel.seen != frame:
            voxel.seen, voxel.entry, hit[count] = frame, count, slots[i]
            for column in range(classes + 5):
                sums[count, column] = 0
            count += 1
        entry, row = np.uint32(voxel.entry), np.uint32(rows[i])
        for label in range(classes):
            sums[entry, label] += table[row, label]
        for axis in range(3):
            sums[entry, classes + axis] += points[i, axis]
        sums[entry, classes + 3] += level[i]
        sums[entry, classes + 4] += 1
    return count


@kernel(allocates=False)
def _update(voxels: Array, probabilities: Array, hit: Array, sums: Array, view: int) -> None:
    classes = probabilities.shape[1]
    for entry in range(len(hit)):
        slot = np.uint32(hit[entry])
        voxel, observed = voxels[slot], _most_probable(sums, entry, classes)
        voxel.misses = 0
        if voxel.viewpoint != view:
            voxel.viewpoint, voxel.repeats = view, 0
        if voxel.repeats == _VOTES_A_VIEW:
            voxel.dissent = voxel.dissent + 1 if observed != voxel.last_label else 0
            if voxel.dissent < _DISSENT_TO_RESTART:
                continue
            voxel.votes, voxel.repeats = 0, 0
        voxel.votes = min(voxel.votes + 1, MAX_VOTES)
        voxel.repeats += 1
        voxel.last_label, voxel.dissent = observed, 0
        voxel.level = 2 * sums[entry, classes + 3] > sums[entry, classes + 4]
        kept = np.float32(1 - 1 / voxel.votes)
        share = (np.float32(1) - kept) / sums[entry, classes + 4]
        for axis in range(3):
            voxel.point[axis] = kept * voxel.point[axis] + share * sums[entry, classes + axis]
        for label in range(classes):
            mean = kept * probabilities[slot, label] + share * sums[entry, label]
            probabilities[slot, label] = mean
        voxel.label = _most_probable(probabilities, slot, classes)
        voxel.confidence = probabilities[slot, voxel.label]


@inline
def _most_probable(table: Array, row: Scalar, classes: int) -> int:
    best, highest = 0, table[row, 0]
    for label in range(1, classes):
        best = label if table[row, label] > highest else best
        highest = max(highest, table[row, label])
    return best


@kernel(allocates=False)
def _see_through(
    voxels: Array, slots: Array, to_camera: Array, k: Array, depth: Array, frame: int, gone: Array
) -> None:
    for i in range(len(slots)):
        voxel = voxels[slots[i]]
        if voxel.seen == frame:
            continue
        x, y, z = to_camera[0, 3], to_camera[1, 3], to_camera[2, 3]
        for axis in range(3):
            x += to_camera[0, axis] * voxel.point[axis]
            y += to_camera[1, axis] * voxel.point[axis]
            z += to_camera[2, axis] * voxel.point[axis]
        u, v = k[0] * x / z + k[2] + 0.5, k[1] * y / z + k[3] + 0.5
        if z > 0.1 and 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
            noise = 0.03 + 0.005 * z * z  # A depth camera's error grows with the square.
            if depth[int(v), int(u)] > z + noise:
                voxel.misses += 1
                gone[i] = voxel.misses >= _MISSES_TO_CLEAR
