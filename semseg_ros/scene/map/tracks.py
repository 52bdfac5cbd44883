"""Objects that keep their ids. Each owns voxels of the map, and lasts as long as they do."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    Int32Array,
    UInt8Array,
)
from semseg_ros.geometry.outlines import outlines_of
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.scene.map.duplicates import is_flat, is_part_of, is_side_of, is_twin_of
from semseg_ros.scene.map.pose_jumps import MAX_JUMP
from semseg_ros.scene.map.sight import OUT_OF_VIEW, Sight
from semseg_ros.scene.map.voxel_pool import NO_OWNER, VoxelPool
from semseg_ros.scene.objects.boxes import fit_boxes
from semseg_ros.scene.objects.class_priors import class_priors
from semseg_ros.scene.objects.corners import split_corners
from semseg_ros.scene.objects.point_groups import GroupedPoints, keep_groups
from semseg_ros.scene.objects.scene_object import SceneObject

MAX_TRACKS = 10_000
_MIN_VOXELS = 3
_MIN_REMAINING = 0.2  # Of an object's voxels. One with fewer left is gone.
_MIN_OVERLAP = 0.2  # Of a group's owned voxels, for their owner to be a match.
_BOX_MARGIN = 0.05  # m
_LONG_CLASS = 2.0  # m. Objects of a class that may be longer often show as several groups.
_MIN_ARM_LENGTH = 0.8  # m
_MAX_ARM_COSINE = 0.7  # Between the long axes of two objects that meet at a corner.
_MIN_FURNITURE_AREA = 0.04  # m2. Things of smaller classes may lie within each other's boxes.
_YOUTH = 30  # Keyframes in which a new object may turn out to be an older one's twin.
_VIEWPOINT_GAIN = 0.2  # How far a track's viewpoint moves towards each new one.


@dataclass
class Track:
    label: int
    viewpoint: Float64Array  # The point of the floor that it was lately seen from, on upright axes.
    low: Float32Array  # The bounds of its voxels, along the map's axes.
    high: Float32Array
    voxel_count: int = 0  # When it was last seen.
    first_seen: int = 0  # The number of a keyframe of this run.
    last_seen: int = 0

    def update(self, viewpoint: Float64Array, low: Float32Array, high: Float32Array) -> None:
        """Take in a new sighting."""
        self.low = np.minimum(self.low, low)
        self.high = np.maximum(self.high, high)
        self.viewpoint = self.viewpoint + _VIEWPOINT_GAIN * (viewpoint - self.viewpoint)


class Tracker:
    """Matches the groups of each keyframe to tracks, and keeps a box for each track."""

    def __init__(self, pool: VoxelPool, classes: tuple[str, ...]) -> None:
        self._pool = pool
        self._classes = classes
        self.upright: Float32Array = SAME_AXES  # From the map's axes to ones with z up.
        self.next_id = 1
        self._keyframe = 0
        self.tracks: dict[int, Track] = {}  # Least recently seen first.
        self.objects: dict[int, SceneObject] = {}

    def restore(self, tracks: dict[int, Track], upright: Float32Array, next_id: int) -> None:
        """Start from saved tracks, whose voxels are already in the pool."""
        self.upright = upright
        self.next_id = next_id
        self.tracks = {
            id_: replace(track, first_seen=0, last_seen=0) for id_, track in tracks.items()
        }
        self.refresh(tracks, ids_in_view=set(tracks))

    def assign(
        self,
        slots: Int32Array,
        groups: Int32Array,
        labels: UInt8Array,
        viewpoint: Float64Array,
        nearby_ids: set[int],
    ) -> set[int]:
        """Hand the voxels of each group of samples to an old or a new id. Returns those ids."""
        self._keyframe += 1
        assigned: set[int] = set()
        if not len(labels):
            return assigned
        by_group = np.argsort(groups.astype(np.int16), kind="stable")  # A radix sort, for int16.
        slots, groups = slots[by_group], groups[by_group]
        sizes = np.bincount(groups, minlength=len(labels))
        ends = np.cumsum(sizes)
        starts = ends - sizes
        voxels = self._pool.voxels.take(slots)
        lows = np.minimum.reduceat(voxels["point"], starts)
        highs = np.maximum.reduceat(voxels["point"], starts)
        overlapping = self._overlapping_ids(groups, voxels["owner"], len(labels))

        largest_first = np.argsort(-sizes, kind="stable")
        for group in largest_first.tolist():
            label, low, high = int(labels[group]), lows[group], highs[group]
            # A side of an object that was not seen before shares no voxel with it.
            candidates = overlapping[group] or self._enclosing_ids((low + high) / 2, nearby_ids)
            id_ = self._choose_id(candidates, label, assigned)
            group_slots = slots[starts[group] : ends[group]]
            # Only a stub of one arm of a bent object may show. It stays with its own arm.
            members = voxels[starts[group] : ends[group]]
            for arm in self._other_arms(id_, np.unique(members["owner"]).tolist()):
                points = self._pool.voxels["point"][group_slots]
                is_own = self.objects[id_].contains(points, _BOX_MARGIN)
                is_own |= ~self.objects[arm].contains(points, _BOX_MARGIN)
                group_slots = group_slots[is_own & (self._pool.voxels["owner"][group_slots] != arm)]
            track = self.tracks.pop(id_, None)
            if track is None:
                track = Track(label=label, viewpoint=viewpoint, low=low, high=high)
                track.first_seen = self._keyframe
            track.last_seen = self._keyframe
            track.update(viewpoint, low, high)
            self.tracks[id_] = track  # Now the most recently seen.
            self._pool.voxels["owner"][group_slots] = id_
            assigned.add(id_)

        while len(self.tracks) > MAX_TRACKS:
            self._forget(next(iter(self.tracks)))
        return assigned

    def refresh(self, ids: Iterable[int], ids_in_view: set[int]) -> None:
        """Rebuild these objects from the voxels that they still own."""
        ids = sorted(id_ for id_ in ids if id_ in self.tracks)
        if not ids:
            return
        labels = np.array([self.tracks[id_].label for id_ in ids], np.uint8)
        slots, grouped = self._owned_points(ids, labels)
        if arms := self._split_corners(ids, labels, slots, grouped):
            ids += arms
            ids_in_view.update(arms)
            labels = np.array([self.tracks[id_].label for id_ in ids], np.uint8)
        counts = np.bincount(grouped.groups[grouped.groups >= 0], minlength=len(ids))
        for id_, count in zip(ids, counts.tolist(), strict=True):
            track = self.tracks[id_]
            if id_ in ids_in_view:
                track.voxel_count = count
            if count < max(_MIN_VOXELS, _MIN_REMAINING * track.voxel_count):
                self._forget(id_)

        is_alive = np.array([id_ in self.tracks for id_ in ids])
        keep_groups(grouped.groups, is_alive)
        alive_ids = [id_ for id_ in ids if id_ in self.tracks]
        objects = fit_boxes(
            grouped,
            ids=alive_ids,
            labels=labels[is_alive],
            viewpoints=np.array([self.tracks[id_].viewpoint for id_ in alive_ids]),
            classes=self._classes,
            rotation=self.upright.T,
        )
        self.objects.update(zip(alive_ids, objects, strict=True))

    def move(self, shifts: dict[int, Float64Array], sight: Sight) -> None:
        """Move these objects, with their voxels.

        Voxels that would leave the view go instead. If the object itself is what moves, they may
        be its trail, which nothing would clear there.
        """
        ids = list(shifts)
        slots, groups = self._owned_slots(ids)
        points, moves = self._pool.voxels["point"][slots], np.array(list(shifts.values()))[groups]
        was_in_view = sight.look_at(points)[0] != OUT_OF_VIEW
        leaves = was_in_view & (sight.look_at(points + moves)[0] == OUT_OF_VIEW)
        self._pool.remove(slots[leaves])
        self._pool.move(slots[~leaves], moves[~leaves])
        for id_, shift in shifts.items():
            track = self.tracks[id_]
            track.low = (track.low + shift).astype(np.float32)
            track.high = (track.high + shift).astype(np.float32)
        self.refresh(ids, ids_in_view=set())

    def merge_parts(self, ids: set[int], ids_in_view: set[int]) -> None:
        """Join each of these objects with those of its class that lie within its box."""
        min_areas = class_priors(self._classes).min_area
        boxes = [self.objects[id_] for id_ in sorted(ids) if id_ in self.objects]
        boxes.sort(key=lambda box: -box.size.sum())
        for whole, part in combinations(boxes, 2):
            pair = {whole.id, part.id}
            if whole.label != part.label or not pair <= self.tracks.keys():
                continue
            if min_areas[whole.label] >= _MIN_FURNITURE_AREA:
                if is_part_of(part, whole):
                    self._hand_over(part.id, whole.id, ids_in_view)
            elif self._were_seen_in_turn(*pair) and is_side_of(part, whole):
                self._hand_over(max(pair), min(pair), ids_in_view)

    def merge_twins(self, ids_in_view: set[int], shifts: Mapping[int, Float64Array]) -> None:
        """Let a new object take the place and the id of an older one that it only doubles.

        Two objects that were ever seen together are two. `shifts` are those that a jump of the
        pose has left undone.
        """
        for id_ in sorted(ids_in_view & self.objects.keys()):
            track = self.tracks[id_]
            if track.first_seen and self._keyframe - track.first_seen < _YOUTH:
                twins = (
                    old for old in self._unseen_since(track) if self._is_twin(id_, old, shifts)
                )
                if old_id := next(twins, None):
                    self._pool.remove(self._owned_slots([old_id])[0])
                    self.tracks[old_id] = replace(track, first_seen=0)
                    self._hand_over(id_, old_id, ids_in_view)

    def _were_seen_in_turn(self, one_id: int, other_id: int) -> bool:
        one, other = self.tracks[one_id], self.tracks[other_id]
        return one.last_seen < other.first_seen or other.last_seen < one.first_seen

    def _unseen_since(self, young: Track) -> list[int]:
        """The objects of its class that were last seen before this one was first."""
        return [
            id_
            for id_, track in self.tracks.items()
            if track.label == young.label
            and track.last_seen < young.first_seen
            and track.low[0] < young.high[0] + MAX_JUMP
            and track.high[0] > young.low[0] - MAX_JUMP
        ]

    def _is_twin(self, young_id: int, old_id: int, shifts: Mapping[int, Float64Array]) -> bool:
        young, old = self.objects[young_id], self.objects[old_id]
        if not any(is_twin_of(young, old, shift) for shift in (0, shifts.get(old_id, 0))):
            return False
        # Two pictures can hang back to back on one wall.
        young_side, old_side = (
            (self.tracks[box.id].viewpoint @ self.upright - box.center) @ old.rotation[:, 1]
            for box in (young, old)
        )
        return bool(young_side * old_side > 0 or not is_flat(old))

    def _hand_over(self, id_: int, heir_id: int, ids_in_view: set[int]) -> None:
        """End an object, and give its voxels to another."""
        self._pool.voxels["owner"][self._owned_slots([id_])[0]] = heir_id
        track, heir = self.tracks[id_], self.tracks[heir_id]
        heir.update(heir.viewpoint, track.low, track.high)
        heir.last_seen = max(heir.last_seen, track.last_seen)
        self._forget(id_)
        if id_ in ids_in_view:
            ids_in_view.add(heir_id)
        self.refresh([heir_id], ids_in_view)

    def _split_corners(
        self, ids: list[int], labels: UInt8Array, slots: Int32Array, grouped: GroupedPoints
    ) -> list[int]:
        """Give each further arm of a bent object a track, and a group. Returns their ids."""
        outlines = outlines_of(grouped.points, grouped.groups, len(ids))
        max_lengths = class_priors(self._classes).max_length[labels]
        viewpoints = np.array([self.tracks[id_].viewpoint for id_ in ids])
        origins = split_corners(grouped.points, grouped.groups, outlines, max_lengths, viewpoints)
        arms = []
        for group, origin in enumerate(origins.tolist(), len(ids)):
            arms.append(self._new_id())
            self.tracks[arms[-1]] = replace(self.tracks[ids[origin]], voxel_count=0)
            self.tracks[ids[origin]].voxel_count = 0
            self._pool.voxels["owner"][slots[grouped.groups == group]] = arms[-1]
        return arms

    def _other_arms(self, id_: int, candidates: list[int]) -> list[int]:
        """The candidates of an object's class that lie across it."""
        boxes = [self.objects[each] for each in candidates if each in self.objects]
        own = self.objects.get(id_)
        if own is None or len(boxes) < 2:
            return []
        return [
            box.id
            for box in boxes
            if box.label == own.label
            and min(box.size[0], own.size[0]) > _MIN_ARM_LENGTH
            and abs(box.rotation[:, 0] @ own.rotation[:, 0]) < _MAX_ARM_COSINE
        ]

    def _owned_slots(self, ids: list[int]) -> tuple[Int32Array, Int32Array]:
        """The voxels of these tracks, and the place in `ids` of each one's owner."""
        margin = self._pool.voxel_size / 2
        low = np.array([self.tracks[id_].low for id_ in ids]) - margin
        high = np.array([self.tracks[id_].high for id_ in ids]) + margin
        return self._pool.within(low, high, np.array(ids))

    def _owned_points(self, ids: list[int], labels: UInt8Array) -> tuple[Int32Array, GroupedPoints]:
        """The voxels of these tracks. Those that now have another label are in no group."""
        slots, groups = self._owned_slots(ids)
        voxels = self._pool.voxels.take(slots)
        groups[voxels["label"] != labels[groups]] = -1
        return slots, GroupedPoints(
            points=voxels["point"].copy() @ self.upright.T,
            groups=groups,
            level=voxels["level"].copy(),
            confidence=voxels["confidence"].copy(),
        )

    def _choose_id(self, candidates: list[int], label: int, assigned: set[int]) -> int:
        """The oldest candidate that has the label and may take another group, or a new id."""
        max_length = class_priors(self._classes).max_length[label]
        may_share_id = _LONG_CLASS < max_length < np.inf
        matches = [
            id_
            for id_ in candidates
            if self.tracks[id_].label == label and (may_share_id or id_ not in assigned)
        ]
        if not matches:
            return self._new_id()
        # Of two arms, the group belongs to the one that it overlaps most.
        arms = self._other_arms(matches[0], matches)
        return min(id_ for id_ in matches if id_ not in arms)

    def _new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def _overlapping_ids(
        self, groups: Int32Array, owners: Int32Array, count: int
    ) -> list[list[int]]:
        """For each group, the ids that own a fair share of its owned voxels, most first."""
        is_owned = owners > NO_OWNER
        keys = owners[is_owned] * np.int64(count) + groups[is_owned]  # An owner and a group.
        keys, overlaps = np.unique(keys, return_counts=True)
        owned_counts = np.bincount(keys % count, weights=overlaps, minlength=count)
        ids: list[list[int]] = [[] for _ in range(count)]
        for overlap, key in sorted(zip(overlaps.tolist(), keys.tolist(), strict=True))[::-1]:
            id_, group = divmod(key, count)
            if id_ in self.tracks and overlap >= _MIN_OVERLAP * owned_counts[group]:
                ids[group].append(id_)
        return ids

    def _enclosing_ids(self, point: Float32Array, nearby_ids: set[int]) -> list[int]:
        """The nearby objects whose box holds `point`."""
        ids = nearby_ids & self.objects.keys()
        return [id_ for id_ in sorted(ids) if self.objects[id_].contains(point, _BOX_MARGIN)]

    def _forget(self, id_: int) -> None:
        del self.tracks[id_]
        self.objects.pop(id_, None)
