"""Following a jump of the pose, as when SLAM closes a loop, so that no object is doubled.

After a jump, all objects in view lie beside their voxels by about one shift. The objects that fit
the frame clearly better with that shift are moved. The shift is remembered for the others, until
each is seen again.
"""

from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import (
    BoolArray,
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.jit import kernel
from semseg_ros.scene.map.sight import ON_SURFACE, OUT_OF_VIEW, SEEN_THROUGH, Sight, look

MAX_JUMP = 0.65  # m
_MIN_JUMP = 0.1  # m. Clearing deals with less.
_SEARCH_STEP, _FINE_STEP = 0.07, 0.03  # m
_FINE_REACH = 0.13  # m. A jump also turns the map a little, so each object has its own shift.
_VOXELS_PER_OBJECT = 60  # So that a table does not outvote its chairs.
_MAX_SEARCHED = 400  # Voxels.
_SEEN_THROUGH_PENALTY = 2.0  # Against 1 for a voxel that lies on a surface of its class.
_OTHER_CLASS_PENALTY = 0.5  # As for a picture that has slid along its wall.
_SHIFT_PENALTY = 0.1  # Of the fit, for each metre. Of two shifts that fit, the smaller wins.
_MIN_JUMP_FIT, _MIN_OBJECT_FIT = 15, 6  # Voxels.
# The share of the fit that a shift must bring: to count as a jump, and then to move an object.
_MIN_GAIN, _MIN_OBJECT_GAIN = 0.35, 0.15
_SETTLING_FIT = 25  # Voxels. A smaller part of an object may fit in both places.


class OwnedVoxels(NamedTuple):
    points: Float32Array  # Nx3
    labels: UInt8Array
    owners: Int32Array

    def take(self, chosen: np.ndarray) -> "OwnedVoxels":
        return OwnedVoxels(self.points[chosen], self.labels[chosen], self.owners[chosen])


class JumpFollower:
    def __init__(self) -> None:
        self.expected: dict[int, Float64Array] = {}  # The shift of each object not seen since.

    def shifts(
        self,
        voxels: OwnedVoxels,
        sight: Sight,
        labels: UInt8Array,
        upright: FloatArray,
        all_ids: list[int],
    ) -> dict[int, Float64Array]:
        """How far to move the objects that own `voxels`. `labels` are those of the samples."""
        voxels = _thinned(voxels, sight)
        scene = _Scene(sight, labels.ravel(), upright)
        jump = scene.jump(voxels)
        if jump is not None:
            self.expected = dict.fromkeys(all_ids, jump)

        shifts = {}
        for id_ in self.expected.keys() & set(voxels.owners.tolist()):
            own = voxels.take(voxels.owners == id_)
            shift, fit = scene.best_shift(own, self.expected[id_], _FINE_REACH, _FINE_STEP)
            fit_in_place = scene.fit_in_place(own)
            if fit >= _MIN_OBJECT_FIT and _is_worth_moving(
                shift, fit, fit_in_place, _MIN_OBJECT_GAIN
            ):
                shifts[id_] = shift
            if id_ in shifts or fit_in_place >= max(_SETTLING_FIT, fit / (1 - _MIN_OBJECT_GAIN)):
                del self.expected[id_]
        return shifts


class _Scene(NamedTuple):
    sight: Sight
    labels: UInt8Array
    upright: FloatArray

    def jump(self, voxels: OwnedVoxels) -> Float64Array | None:
        """The shift that all these voxels need, if they need one."""
        stride = 1 + len(voxels.owners) // _MAX_SEARCHED
        voxels = voxels.take(np.arange(0, len(voxels.owners), stride))
        fit_in_place, best_possible = self.fit_in_place(voxels), len(voxels.owners)
        if best_possible < _MIN_JUMP_FIT or fit_in_place > (1 - _MIN_GAIN) * best_possible:
            return None
        shift, _ = self.best_shift(voxels, np.zeros(3), MAX_JUMP, _SEARCH_STEP)
        shift, fit = self.best_shift(voxels, shift, _SEARCH_STEP, _FINE_STEP)
        is_jump = fit >= _MIN_JUMP_FIT and _is_worth_moving(shift, fit, fit_in_place, _MIN_GAIN)
        return shift if is_jump else None

    def fit_in_place(self, voxels: OwnedVoxels) -> float:
        """With the little play that any pose has."""
        return self.best_shift(voxels, np.zeros(3), 1.5 * _FINE_STEP, _FINE_STEP)[1]

    def best_shift(
        self, voxels: OwnedVoxels, around: Float64Array, reach: float, step: float
    ) -> tuple[Float64Array, float]:
        """Among the level shifts within `reach` of `around`; and the fit that it gives."""
        steps = int(reach / step)
        offsets = step * (np.indices((2 * steps + 1,) * 2).reshape(2, -1).T - steps)
        lengths = np.hypot(*offsets.T)
        offsets, lengths = offsets[lengths <= reach], lengths[lengths <= reach]
        shifts = around + offsets @ self.upright[:2]
        fits = np.zeros(len(shifts))
        moved = np.empty(3, np.float32)
        _fit(voxels.points, voxels.labels, shifts, *self.sight, self.labels, moved, fits)
        best = np.argmax(fits - _SHIFT_PENALTY * np.abs(fits) * lengths)
        return shifts[best], float(fits[best])


def _is_worth_moving(shift: Float64Array, fit: float, fit_in_place: float, gain: float) -> bool:
    return bool(np.linalg.norm(shift) >= _MIN_JUMP and fit - fit_in_place >= gain * fit)


def _thinned(voxels: OwnedVoxels, sight: Sight) -> OwnedVoxels:
    """An even sample of each object's voxels, of those that the camera faces."""
    in_view: BoolArray = sight.look_at(voxels.points)[0] != OUT_OF_VIEW
    chosen = np.flatnonzero(in_view)
    chosen = chosen[np.argsort(voxels.owners[chosen], kind="stable")]
    _, starts, counts = np.unique(voxels.owners[chosen], return_index=True, return_counts=True)
    ranks = np.arange(len(chosen)) - np.repeat(starts, counts)
    share = np.repeat(np.minimum(_VOXELS_PER_OBJECT / counts, 1), counts)
    return voxels.take(chosen[np.floor((ranks + 1) * share) > np.floor(ranks * share)])


@kernel(allocates=False)
def _fit(
    points: Float32Array,
    labels: UInt8Array,
    shifts: Float64Array,
    to_camera: Float64Array,
    intrinsics: Float64Array,
    depth: Float32Array,
    free_depth: Float32Array,
    sample_labels: UInt8Array,
    moved: Float32Array,
    fits: Float64Array,
) -> None:
    for shift in range(len(shifts)):
        for i in range(len(points)):
            for axis in range(3):
                moved[axis] = points[i, axis] + shifts[shift, axis]
            state, sample = look(moved, to_camera, intrinsics, depth, free_depth)
            if state == ON_SURFACE:
                fits[shift] += 1 if sample_labels[sample] == labels[i] else -_OTHER_CLASS_PENALTY
            elif state == SEEN_THROUGH:
                fits[shift] -= _SEEN_THROUGH_PENALTY
