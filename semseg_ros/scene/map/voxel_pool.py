"""A pool of voxels of fixed capacity, hashed by position.

Voxels of one 4x4x4 block share a hash chain, so a region is listed block by block, in a time that
does not depend on how much else the pool holds. A voxel keeps its slot for life.
"""

import math
from typing import Any

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import inline, kernel

VOXEL = np.dtype(
    [
        ("x", np.int32),
        ("y", np.int32),
        ("z", np.int32),
        ("next", np.int32),  # in its hash chain, or in the chain of free slots
        ("point", np.float32, 3),  # the mean of what was measured in it
        ("confidence", np.float32),
        ("seen", np.int32),  # the last frame that hit it
        ("viewpoint", np.int32),  # of that frame
        ("owner", np.int32),  # an object's id, or 0
        ("entry", np.int32),  # its place among that frame's voxels
        ("votes", np.uint8),
        ("repeats", np.uint8),  # votes from the last viewpoint
        ("label", np.uint8),
        ("last_label", np.uint8),  # of the last vote
        ("dissent", np.uint8),  # frames in a row that contradicted the last vote
        ("misses", np.uint8),  # times in a row that it was seen through
        ("level", np.bool_),
        ("used", np.bool_),
    ],
    align=True,
)
_END = 0  # Slot 0 stays unused, so that untouched (zero) memory is an empty pool.
_FREE, _FRESH, _SIZE = range(3)
_SPAN = 128  # voxels; about as far as a camera sees, so that few in one view share a guess


class VoxelPool:
    def __init__(self, voxel_size: float, classes: int, max_bytes: float) -> None:
        self.voxel_size = voxel_size
        self.capacity = int(max_bytes / (VOXEL.itemsize + 4 * classes + 1))
        self.voxels = np.zeros(self.capacity + 1, VOXEL)
        self.probabilities = np.zeros((self.capacity + 1, classes), np.float32)
        self._heads = np.zeros(1 << (self.capacity // 8).bit_length(), np.int32)
        # A guess at each cell's slot, to skip the chain. It repeats every _SPAN cells.
        self._recent = np.zeros((_SPAN,) * 3, np.int32)
        self._state = np.array([_END, 1, 0])
        self._hand = 0

    def __len__(self) -> int:
        return int(self._state[_SIZE])

    def slots(self) -> Array:
        return np.flatnonzero(self.voxels["used"][: self._state[_FRESH]])

    def find_or_add(self, points: Array, wanted: Array) -> Array:
        """The slot of each wanted point (float32 Nx3); 0 for the rest, or if the pool is full."""
        slots = np.zeros(len(points), np.int32)
        tables = self.voxels, self._heads, self._recent, self._state
        _find_or_add(*tables, points, wanted, 1 / self.voxel_size, slots)
        return slots

    def within(self, low: Array, high: Array, owners: Array) -> tuple[Array, Array]:
        """The slots in and around Nx3 boxes, and the box of each. An owner of -1 admits any."""
        first, last = (np.floor(at / self.voxel_size).astype(np.int64) >> 2 for at in (low, high))
        room = min(len(self), 64 * int(np.prod(last - first + 1, axis=1).sum()))
        slots, boxes = np.empty((2, room), np.int32)
        count = _within(self.voxels, self._heads, first, last, owners, slots, boxes)
        return slots[:count], boxes[:count]

    def remove(self, slots: Array) -> None:
        _remove(self.voxels, self._heads, self._state, slots.astype(np.int32))

    def make_room(self, count: int) -> Array:
        """Forget stale voxels until `count` more fit. Returns their owners."""
        missing = min(count, self.capacity // 2) - (self.capacity - len(self))
        if missing <= 0:
            return np.empty(0, np.int32)
        # The stalest of a window that moves round the pool, which spares a look at all of it.
        window = (
            1 + (self._hand + np.arange(min(count + 4 * missing, self.capacity))) % self.capacity
        )
        self._hand = int(window[-1])
        window = window[self.voxels["used"][window]]
        stale = window[np.argpartition(self.voxels["seen"][window], missing - 1)[:missing]]
        self.remove(stale)
        return self.voxels["owner"][stale]


@inline
def _bucket(heads: Array, x: int, y: int, z: int) -> int:
    return (x * 73856093 ^ y * 19349663 ^ z * 83492791) & (heads.size - 1)


@inline
def _cell(points: Array, i: int, scale: float) -> tuple[int, int, int]:
    x, y, z = points[i, 0] * scale, points[i, 1] * scale, points[i, 2] * scale
    return math.floor(x), math.floor(y), math.floor(z)


@inline
def _is_at(voxel: Any, x: int, y: int, z: int) -> bool:
    return voxel.x == x and voxel.y == y and voxel.z == z


@kernel(allocates=False)
def _find_or_add(
    voxels: Array,
    heads: Array,
    recent: Array,
    state: Array,
    points: Array,
    wanted: Array,
    scale: float,
    slots: Array,
) -> None:
    # In a loop of their own, the guesses' cache misses overlap.
    for i in range(len(points)):
        if wanted[i]:
            x, y, z = _cell(points, i, scale)
            slots[i] = recent[x % _SPAN, y % _SPAN, z % _SPAN]
    for i in range(len(points)):
        if not wanted[i]:
            continue
        x, y, z = _cell(points, i, scale)
        if voxels[slots[i]].used and _is_at(voxels[slots[i]], x, y, z):
            continue
        bucket = _bucket(heads, x >> 2, y >> 2, z >> 2)
        slot = heads[bucket]
        while slot != _END and not _is_at(voxels[slot], x, y, z):
            slot = voxels[slot].next
        if slot == _END and state[_SIZE] < len(voxels) - 1:
            if state[_FREE] != _END:
                slot = state[_FREE]
                state[_FREE] = voxels[slot].next
            else:
                slot = state[_FRESH]
                state[_FRESH] += 1
            state[_SIZE] += 1
            voxel = voxels[slot]
            voxel.x, voxel.y, voxel.z, voxel.used = x, y, z, True
            voxel.next, heads[bucket] = heads[bucket], slot
            voxel.seen, voxel.viewpoint, voxel.owner, voxel.votes = 0, 0, 0, 0
        slots[i] = recent[x % _SPAN, y % _SPAN, z % _SPAN] = slot


@kernel(allocates=False)
def _within(
    voxels: Array,
    heads: Array,
    first: Array,
    last: Array,
    owners: Array,
    slots: Array,
    boxes: Array,
) -> int:
    count = 0
    for box in range(len(first)):
        for x in range(first[box, 0], last[box, 0] + 1):
            for y in range(first[box, 1], last[box, 1] + 1):
                for z in range(first[box, 2], last[box, 2] + 1):
                    slot = heads[_bucket(heads, x, y, z)]
                    while slot != _END:
                        voxel = voxels[slot]
                        inside = voxel.x >> 2 == x and voxel.y >> 2 == y and voxel.z >> 2 == z
                        if inside and (owners[box] < 0 or owners[box] == voxel.owner):
                            slots[count], boxes[count] = slot, box
                            count += 1
                        slot = voxel.next
    return count


@kernel(allocates=False)
def _remove(voxels: Array, heads: Array, state: Array, slots: Array) -> None:
    for slot in slots:
        voxel = voxels[slot]
        bucket = _bucket(heads, voxel.x >> 2, voxel.y >> 2, voxel.z >> 2)
        before = heads[bucket]
        if before == slot:
            heads[bucket] = voxel.next
        else:
            while voxels[before].next != slot:
                before = voxels[before].next
            voxels[before].next = voxel.next
        voxel.used, voxel.next = False, state[_FREE]
        state[_FREE] = slot
        state[_SIZE] -= 1
