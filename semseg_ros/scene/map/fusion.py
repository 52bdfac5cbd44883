"""How a frame changes the voxels: votes where it sees a surface, clearing where it sees through.

A voxel holds the mean of its votes, so it is never more certain than the frames were.
"""

import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    RecordArray,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.scene.argmax import most_probable
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map.sight import SEEN_THROUGH, Sight, look
from semseg_ros.scene.map.voxel_pool import NO_SLOT, Voxel, VoxelPool

MAX_VOTES = 24  # Older ones fade.
_MAX_VOTES_PER_VIEW = 3  # Frames from one view repeat their errors, so more would add nothing.
_CONFLICTS_TO_RESTART = 30  # Frames. Something has changed before a robot that stands still.
_MISSES_TO_CLEAR = 2

# An observation sums a frame's samples in one voxel. Its columns are the class probabilities,
# and then these. The point spans three.
_POINT, _LEVEL, _COUNT, _EXTRA_COLUMNS = 0, 3, 4, 5


def vote(
    pool: VoxelPool,
    slots: Int32Array,
    points: Float32Array,
    frame: MapFrame,
    frame_number: int,
    view_id: int,
) -> None:
    """One vote for each voxel that is hit: the mean class probabilities of its samples.

    `slots` and `points` are those of the frame's samples, in the map.
    """
    rows, table, level = frame.rows, frame.table, frame.samples.level.ravel()
    hit_slots = np.empty(len(slots), np.int32)
    observations = np.empty((len(slots), table.shape[1] + _EXTRA_COLUMNS), np.float32)
    count = _observe(
        pool.voxels, slots, points, level, rows, table, frame_number, hit_slots, observations
    )
    _cast_votes(pool.voxels, pool.probabilities, hit_slots[:count], observations, view_id)


def clear(pool: VoxelPool, slots: Int32Array, sight: Sight, frame_number: int) -> Int32Array:
    """Remove those of `slots` that the camera keeps seeing through. Returns their owners."""
    is_free = np.zeros(len(slots), np.bool_)
    _count_misses(pool.voxels, slots, *sight, frame_number, is_free)
    free_slots = slots[is_free]
    pool.remove(free_slots)
    return pool.voxels["owner"][free_slots]


@kernel(allocates=False)
def _observe(
    voxels: RecordArray,
    slots: Int32Array,
    points: Float32Array,
    level: BoolArray,
    rows: Int32Array,
    table: Float32Array,
    frame_number: int,
    hit_slots: Int32Array,
    observations: Float32Array,
) -> int:
    """List the voxels that are hit, each with its observation. Returns how many there are."""
    classes = table.shape[1]
    count = 0
    for i in range(len(slots)):
        if slots[i] == NO_SLOT:
            continue
        voxel = voxels[slots[i]]
        if voxel.last_seen != frame_number:
            voxel.last_seen = frame_number
            voxel.observation = count
            hit_slots[count] = slots[i]
            for column in range(classes + _EXTRA_COLUMNS):
                observations[count, column] = 0
            count += 1
        # Unsigned indices spare the check for negative ones.
        entry, row = np.uint32(voxel.observation), np.uint32(rows[i])
        for label in range(classes):
            observations[entry, label] += table[row, label]
        for axis in range(3):
            observations[entry, classes + _POINT + axis] += points[i, axis]
        observations[entry, classes + _LEVEL] += level[i]
        observations[entry, classes + _COUNT] += 1
    return count


@kernel(allocates=False)
def _cast_votes(
    voxels: RecordArray,
    probabilities: Float32Array,
    hit_slots: Int32Array,
    observations: Float32Array,
    view_id: int,
) -> None:
    """Take each observation that counts into its voxel's running means."""
    classes = probabilities.shape[1]
    for entry in range(len(hit_slots)):
        slot = np.uint32(hit_slots[entry])
        voxel = voxels[slot]
        voxel.misses = 0
        if not _admit_vote(voxel, most_probable(observations, entry, classes), view_id):
            continue
        sample_count = observations[entry, classes + _COUNT]
        voxel.level = 2 * observations[entry, classes + _LEVEL] > sample_count
        old_weight = np.float32(1 - 1 / voxel.votes)
        sample_weight = (np.float32(1) - old_weight) / sample_count
        for axis in range(3):
            total = observations[entry, classes + _POINT + axis]
            voxel.point[axis] = old_weight * voxel.point[axis] + sample_weight * total
        for label in range(classes):
            old, total = probabilities[slot, label], observations[entry, label]
            probabilities[slot, label] = old_weight * old + sample_weight * total
        voxel.label = most_probable(probabilities, slot, classes)
        voxel.confidence = probabilities[slot, voxel.label]


@inline
def _admit_vote(voxel: Voxel, label: int, view_id: int) -> bool:
    """Count a vote, unless this view has used up its votes.

    If such a view keeps contradicting its last vote, the voxel starts again.
    """
    if voxel.view_id != view_id:
        voxel.view_id = view_id
        voxel.view_votes = 0
    if voxel.view_votes == _MAX_VOTES_PER_VIEW:
        voxel.conflict_count = voxel.conflict_count + 1 if label != voxel.last_label else 0
        if voxel.conflict_count < _CONFLICTS_TO_RESTART:
            return False
        voxel.votes = voxel.view_votes = 0
    voxel.votes = min(voxel.votes + 1, MAX_VOTES)
    voxel.view_votes += 1
    voxel.last_label = label
    voxel.conflict_count = 0
    return True


@kernel(allocates=False)
def _count_misses(
    voxels: RecordArray,
    slots: Int32Array,
    to_camera: Float64Array,
    intrinsics: Float64Array,
    depth: Float32Array,
    free_depth: Float32Array,
    frame_number: int,
    is_free: BoolArray,
) -> None:
    """Count a miss for each voxel that lies clearly in front of the measured depth."""
    for i in range(len(slots)):
        voxel = voxels[slots[i]]
        if voxel.last_seen == frame_number:
            continue
        state, _ = look(voxel.point, to_camera, intrinsics, depth, free_depth)
        if state == SEEN_THROUGH:
            voxel.misses += 1
            is_free[i] = voxel.misses >= _MISSES_TO_CLEAR
