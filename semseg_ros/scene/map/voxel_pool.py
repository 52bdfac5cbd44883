"""A pool of voxels of fixed capacity, hashed by position.

Voxels of one 4x4x4 block share a hash chain, so a region is listed block by block, in a time that
does not depend on how much else the pool holds. A voxel keeps its slot for life.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    FloatArray,
    Int32Array,
    Int64Array,
    RecordArray,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel

VOXEL = np.dtype(
    [
        ("x", np.int32),  # Its cell.
        ("y", np.int32),
        ("z", np.int32),
        ("next", np.int32),  # In its hash chain, or in the chain of free slots.
        ("point", np.float32, 3),  # The mean of what was measured in it.
        ("confidence", np.float32),
        ("last_seen", np.int32),  # The number of the last frame that hit it.
        ("view_id", np.int32),  # The view that this frame belongs to.
        ("owner", np.int32),  # An object's id, or NO_OWNER.
        ("observation", np.int32),  # Its row among that frame's observations.
        ("votes", np.uint8),
        ("view_votes", np.uint8),  # Votes from the last view.
        ("label", np.uint8),
        ("last_label", np.uint8),  # Of the last vote.
        ("conflict_count", np.uint8),  # Frames in a row that contradicted the last vote.
        ("misses", np.uint8),  # Keyframes in a row that saw through it.
        ("level", np.bool_),  # Whether the surface is horizontal there.
        ("used", np.bool_),
    ],
    align=True,
)
_LINK_FIELDS = {"x", "y", "z", "next", "used"}  # They place a voxel in the pool.
Voxel = Any  # One VOXEL record. Kernels read its fields as attributes.

NO_SLOT = 0  # Slot 0 stays unused, so that untouched (zero) memory is an empty pool.
NO_OWNER = 0
ANY_OWNER = -1  # In a search: owned or not.
SOME_OWNER = -2  # In a search: owned.
_BLOCK_BITS = 2
BLOCK_SIDE = 1 << _BLOCK_BITS  # Cells.
_VOXELS_PER_BUCKET = 8  # At most, on average, in a full pool.
_CACHE_SIDE = 128  # Cells; about as far as a camera sees, so that few in one view share an entry.
_EVICTION_WINDOW = 4  # Slots searched for each voxel that has to go.
# The entries of the pool's state: the head of the chain of free slots, the first slot that was
# never used, and the number of voxels.
_FIRST_FREE, _FIRST_UNTOUCHED, _SIZE = range(3)


class VoxelContents(NamedTuple):
    """What N voxels have learnt."""

    points: Float32Array  # Nx3
    probabilities: Float32Array  # NxC
    votes: UInt8Array
    level: BoolArray
    owners: Int32Array


def capacity_of(classes: int, max_bytes: float) -> int:
    bytes_per_voxel = VOXEL.itemsize + 4 * classes + 1  # The last is its share of the buckets.
    return int(max_bytes / bytes_per_voxel)


class VoxelPool:
    """`voxels` (of VOXEL) and their class `probabilities` are indexed by slot."""

    def __init__(self, voxel_size: float, classes: int, max_bytes: float) -> None:
        self.voxel_size = voxel_size
        self.capacity = capacity_of(classes, max_bytes)
        self.voxels = np.zeros(self.capacity + 1, VOXEL)
        self.probabilities = np.zeros((self.capacity + 1, classes), np.float32)
        bucket_count = 1 << (self.capacity // _VOXELS_PER_BUCKET).bit_length()
        self._heads = np.zeros(bucket_count, np.int32)
        # The last slot found for each cell, modulo the side. A hit skips the hash chain.
        self._cache = np.zeros((_CACHE_SIDE,) * 3, np.int32)
        self._state = np.array([NO_SLOT, 1, 0])
        self._eviction_start = 0
        self.forgotten = 0  # Voxels that had to make room.

    def __len__(self) -> int:
        return int(self._state[_SIZE])

    def slots(self) -> Int64Array:
        """The slots in use, ascending."""
        return np.flatnonzero(self.voxels["used"][: self._state[_FIRST_UNTOUCHED]])

    def find_or_add(self, points: Float32Array, wanted: BoolArray) -> Int32Array:
        """The slot of each wanted point (Nx3); NO_SLOT for the rest, or if the pool is full."""
        return self._look_up(points, wanted, self.capacity)

    def find(self, points: Float32Array, wanted: BoolArray) -> Int32Array:
        """The slot of each wanted point (Nx3) that has a voxel; NO_SLOT for the rest."""
        return self._look_up(points, wanted, max_size=0)

    def within(
        self, low: FloatArray, high: FloatArray, owners: Int64Array
    ) -> tuple[Int32Array, Int32Array]:
        """The slots in the blocks that Nx3 boxes touch, and the box of each.

        A box takes only the voxels of its entry in `owners`. A lone box may have ANY_OWNER or
        SOME_OWNER.
        """
        first, last = self._block_of(low), self._block_of(high)
        block_count = int(np.prod(last - first + 1, axis=1).sum())
        max_count = min(len(self), BLOCK_SIDE**3 * block_count)
        slots, boxes = np.empty((2, max_count), np.int32)
        count = _within(self.voxels, self._heads, first, last, owners, slots, boxes)
        return slots[:count], boxes[:count]

    def remove(self, slots: Int32Array | Int64Array) -> None:
        """Free these slots. Their fields stay readable until they are used again."""
        _remove(self.voxels, self._heads, self._state, slots.astype(np.int32))

    def move(self, slots: Int32Array, shifts: FloatArray) -> None:
        """Move each of these voxels by its shift (Nx3). It replaces any voxel that is there."""
        moved, probabilities = self.voxels[slots], self.probabilities[slots]
        moved["point"] += shifts
        moved["misses"] = 0
        self.remove(slots)
        targets = self.find_or_add(moved["point"].copy(), np.ones(len(slots), np.bool_))
        self.probabilities[targets] = probabilities
        for field in set(VOXEL.names or ()) - _LINK_FIELDS:
            self.voxels[field][targets] = moved[field]

    def make_room(self, count: int) -> Int32Array:
        """Forget stale voxels until `count` more fit, or half the pool. Returns their owners."""
        free_count = self.capacity - len(self)
        missing = min(count, self.capacity // 2) - free_count
        if missing <= 0:
            return np.empty(0, np.int32)
        # Searching a window that moves round the pool is far cheaper than searching all of it.
        window_size = min(count + _EVICTION_WINDOW * missing, self.capacity)
        window = 1 + (self._eviction_start + np.arange(window_size)) % self.capacity
        self._eviction_start = int(window[-1])
        candidates = window[self.voxels["used"][window]]
        stalest_first = np.argpartition(self.voxels["last_seen"][candidates], missing - 1)
        stale = candidates[stalest_first[:missing]]
        self.remove(stale)
        self.forgotten += len(stale)
        return self.voxels["owner"][stale]

    def contents(self) -> VoxelContents:
        """A copy of the voxels, in the order of their slots."""
        slots = self.slots()
        return VoxelContents(
            points=self.voxels["point"][slots],
            probabilities=self.probabilities.take(slots, axis=0),
            votes=self.voxels["votes"][slots],
            level=self.voxels["level"][slots],
            owners=self.voxels["owner"][slots],
        )

    def restore(self, contents: VoxelContents) -> None:
        """Fill a new pool with all of these voxels, in order. They must fit."""
        count = len(contents.points)
        slots = np.arange(1, count + 1)
        self.probabilities[slots] = contents.probabilities
        self.voxels["point"][slots] = contents.points
        self.voxels["label"][slots] = contents.probabilities.argmax(axis=1)
        self.voxels["confidence"][slots] = contents.probabilities.max(axis=1)
        self.voxels["votes"][slots] = contents.votes
        self.voxels["level"][slots] = contents.level
        self.voxels["owner"][slots] = contents.owners
        _link_by_points(self.voxels, self._heads, count, 1 / self.voxel_size)
        self._state[_FIRST_UNTOUCHED] = count + 1
        self._state[_SIZE] = count

    def _look_up(self, points: Float32Array, wanted: BoolArray, max_size: int) -> Int32Array:
        slots = np.full(len(points), NO_SLOT, np.int32)
        tables = self.voxels, self._heads, self._cache, self._state
        _find_or_add(*tables, points, wanted, 1 / self.voxel_size, max_size, slots)
        return slots

    def _block_of(self, points: FloatArray) -> Int64Array:
        return np.floor(points / self.voxel_size).astype(np.int64) >> _BLOCK_BITS


@inline
def _cell(point: Float32Array, scale: float) -> tuple[int, int, int]:
    return math.floor(point[0] * scale), math.floor(point[1] * scale), math.floor(point[2] * scale)


@inline
def _block(x: int, y: int, z: int) -> tuple[int, int, int]:
    return x >> _BLOCK_BITS, y >> _BLOCK_BITS, z >> _BLOCK_BITS


@inline
def _bucket(heads: Int32Array, block: tuple[int, int, int]) -> int:
    x, y, z = block
    return (x * 73856093 ^ y * 19349663 ^ z * 83492791) & (heads.size - 1)


@inline
def _is_at(voxel: Voxel, x: int, y: int, z: int) -> bool:
    return voxel.x == x and voxel.y == y and voxel.z == z


@inline
def _find(voxels: RecordArray, heads: Int32Array, x: int, y: int, z: int) -> int:
    """The slot of a cell's voxel, or NO_SLOT."""
    slot = heads[_bucket(heads, _block(x, y, z))]
    while slot != NO_SLOT and not _is_at(voxels[slot], x, y, z):
        slot = voxels[slot].next
    return slot


@inline
def _link(voxels: RecordArray, heads: Int32Array, slot: int, x: int, y: int, z: int) -> None:
    """Make a slot the voxel of a cell."""
    voxel = voxels[slot]
    voxel.x, voxel.y, voxel.z = x, y, z
    voxel.used = True
    bucket = _bucket(heads, _block(x, y, z))
    voxel.next = heads[bucket]
    heads[bucket] = slot


@inline
def _unlink(voxels: RecordArray, heads: Int32Array, slot: int) -> None:
    """Take a voxel out of its cell."""
    voxel = voxels[slot]
    voxel.used = False
    bucket = _bucket(heads, _block(voxel.x, voxel.y, voxel.z))
    previous = heads[bucket]
    if previous == slot:
        heads[bucket] = voxel.next
    else:
        while voxels[previous].next != slot:
            previous = voxels[previous].next
        voxels[previous].next = voxel.next


@inline
def _allocate(voxels: RecordArray, state: Int64Array) -> int:
    """The slot for a new voxel, which has no history."""
    if state[_FIRST_FREE] != NO_SLOT:
        slot = state[_FIRST_FREE]
        state[_FIRST_FREE] = voxels[slot].next
    else:
        slot = state[_FIRST_UNTOUCHED]
        state[_FIRST_UNTOUCHED] += 1
    state[_SIZE] += 1
    voxel = voxels[slot]
    voxel.last_seen = voxel.view_id = voxel.votes = 0
    voxel.owner = NO_OWNER
    return slot


@kernel(allocates=False)
def _find_or_add(
    voxels: RecordArray,
    heads: Int32Array,
    cache: Int32Array,
    state: Int64Array,
    points: Float32Array,
    wanted: BoolArray,
    scale: float,
    max_size: int,
    slots: Int32Array,
) -> None:
    # Reading the cache in a loop of its own lets the CPU overlap the waits for memory.
    for i in range(len(points)):
        if wanted[i]:
            x, y, z = _cell(points[i], scale)
            slots[i] = cache[x % _CACHE_SIDE, y % _CACHE_SIDE, z % _CACHE_SIDE]
    for i in range(len(points)):
        if not wanted[i]:
            continue
        x, y, z = _cell(points[i], scale)
        cached = voxels[slots[i]]
        if cached.used and _is_at(cached, x, y, z):
            continue
        slot = _find(voxels, heads, x, y, z)
        if slot == NO_SLOT and state[_SIZE] < max_size:
            slot = _allocate(voxels, state)
            _link(voxels, heads, slot, x, y, z)
        slots[i] = slot
        cache[x % _CACHE_SIDE, y % _CACHE_SIDE, z % _CACHE_SIDE] = slot


@kernel(allocates=False)
def _within(
    voxels: RecordArray,
    heads: Int32Array,
    first: Int64Array,
    last: Int64Array,
    owners: Int64Array,
    slots: Int32Array,
    boxes: Int32Array,
) -> int:
    count = 0
    for box in range(len(first)):
        owner = owners[box]
        for x in range(first[box, 0], last[box, 0] + 1):
            for y in range(first[box, 1], last[box, 1] + 1):
                for z in range(first[box, 2], last[box, 2] + 1):
                    slot = heads[_bucket(heads, (x, y, z))]
                    while slot != NO_SLOT:
                        voxel = voxels[slot]
                        is_owned = owner == ANY_OWNER or owner == voxel.owner
                        is_owned |= owner == SOME_OWNER and voxel.owner != NO_OWNER
                        if is_owned and _block(voxel.x, voxel.y, voxel.z) == (x, y, z):
                            slots[count], boxes[count] = slot, box
                            count += 1
                        slot = voxel.next
    return count


@kernel(allocates=False)
def _remove(voxels: RecordArray, heads: Int32Array, state: Int64Array, slots: Int32Array) -> None:
    for slot in slots:
        _unlink(voxels, heads, slot)
        voxels[slot].next = state[_FIRST_FREE]
        state[_FIRST_FREE] = slot
        state[_SIZE] -= 1


@kernel(allocates=False)
def _link_by_points(voxels: RecordArray, heads: Int32Array, count: int, scale: float) -> None:
    """Find the cells of the first `count` voxels from their points.

    A mean point on a cell's face can round into the next cell, which may have its own voxel.
    Then the point that lies deeper in the cell keeps it, and the other takes the nearest free one.
    """
    for slot in range(1, count + 1):
        point = voxels[slot].point
        x, y, z = _cell(point, scale)
        rival = _find(voxels, heads, x, y, z)
        if rival != NO_SLOT:
            if _distance_to_face(voxels[rival].point, scale) >= _distance_to_face(point, scale):
                continue
            _unlink(voxels, heads, rival)
        _link(voxels, heads, slot, x, y, z)
    for slot in range(1, count + 1):
        if not voxels[slot].used:
            x, y, z = _nearest_free_cell(voxels, heads, voxels[slot].point, scale)
            _link(voxels, heads, slot, x, y, z)


@inline
def _distance_to_face(point: Float32Array, scale: float) -> float:
    """In cells."""
    distance = np.inf
    for axis in range(3):
        position = point[axis] * scale
        distance = min(distance, abs(position - np.rint(position)))
    return distance


@inline
def _nearest_free_cell(
    voxels: RecordArray, heads: Int32Array, point: Float32Array, scale: float
) -> tuple[int, int, int]:
    """Among the cells around a point. If none is free, two voxels share the point's own."""
    own_x, own_y, own_z = _cell(point, scale)
    nearest, nearest_distance = (own_x, own_y, own_z), np.inf
    for x in range(own_x - 1, own_x + 2):
        for y in range(own_y - 1, own_y + 2):
            for z in range(own_z - 1, own_z + 2):
                # To the cell's centre, so that a face's neighbour wins over an edge's.
                distance = (x + 0.5 - point[0] * scale) ** 2
                distance += (y + 0.5 - point[1] * scale) ** 2
                distance += (z + 0.5 - point[2] * scale) ** 2
                if distance < nearest_distance and _find(voxels, heads, x, y, z) == NO_SLOT:
                    nearest, nearest_distance = (x, y, z), distance
    return nearest
