"""Objects that keep their ids. Each owns voxels of the map, and lasts as long as they do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.scene.map.voxel_pool import VoxelPool
from semseg_ros.scene.objects.boxes import Members, SceneObject, fit_boxes
from semseg_ros.scene.objects.class_priors import class_priors
from semseg_ros.scene.objects.groups import keep_groups

MAX_TRACKS = 10_000
_MIN_VOXELS = 3
_REMAINS = 0.2  # of its voxels; an object with fewer left is gone
_SEEN_IN_PIECES = 2.0  # m; classes that may be longer often show as several groups


@dataclass
class Track:
    label: int
    station: Array  # the point of the floor, on upright axes, that it was last seen from
    low: Array  # bounds of its voxels, along the map's axes
    high: Array
    voxels: int = 0  # how many it had when last seen


class Tracker:
    def __init__(self, pool: VoxelPool, classes: tuple[str, ...]) -> None:
        self._pool = pool
        self._classes = classes
        self.upright = np.eye(3, dtype=np.float32)  # from the map's axes to ones with z up
        self.next_id = 1
        self.tracks: dict[int, Track] = {}  # least recently seen first
        self.objects: dict[int, SceneObject] = {}

    def assign(
        self, slots: Array, groups: Array, labels: Array, station: Array, nearby: set[int]
    ) -> set[int]:
        """Hand the voxels of each group of samples to an old or a new id. Returns those ids."""
        voxels, ids = self._pool.voxels, set[int]()
        if not len(labels):
            return ids
        order = np.argsort(groups.astype(np.int16), kind="stable")
        slots, ends = slots[order], np.cumsum(np.bincount(groups, minlength=len(labels)))
        starts = ends - np.diff(ends, prepend=0)
        records = voxels.take(slots)
        points, owners = records["point"], records["owner"]
        lows, highs = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        claims = self._claims(groups[order], owners, len(labels))
        for group in np.argsort(starts - ends, kind="stable").tolist():
            label, low, high = int(labels[group]), lows[group], highs[group]
            in_pieces = _SEEN_IN_PIECES < class_priors(self._classes).length[label] < np.inf
            candidates = claims[group] or self._around((low + high) / 2, nearby)
            fitting = [
                id_
                for id_ in candidates
                if self.tracks[id_].label == label and (in_pieces or id_ not in ids)
            ]
            id_ = min(fitting, default=self.next_id)
            self.next_id = max(self.next_id, id_ + 1)
            track = self.tracks.pop(id_, None) or Track(label, station, low, high)
            track.low, track.high = np.minimum(track.low, low), np.maximum(track.high, high)
            track.station = track.station + 0.2 * (station - track.station)
            self.tracks[id_] = track
            voxels["owner"][slots[starts[group] : ends[group]]] = id_
            ids.add(id_)
        while len(self.tracks) > MAX_TRACKS:
            self._forget(next(iter(self.tracks)))
        return ids

    def refresh(self, ids: Iterable[int], in_view: set[int]) -> None:
        """Rebuild these objects from the voxels that they still own."""
        ids = sorted(id_ for id_ in ids if id_ in self.tracks)
        if not ids:
            return
        tracks, margin = [self.tracks[id_] for id_ in ids], self._pool.voxel_size / 2
        low, high = np.array([t.low for t in tracks]), np.array([t.high for t in tracks])
        slots, groups = self._pool.within(low - margin, high + margin, np.array(ids))
        labels = np.array([track.label for track in tracks])
        voxels = self._pool.voxels.take(slots)
        true = voxels["label"] == labels[groups]
        counts = np.bincount(groups[true], minlength=len(ids))
        for id_, track, count in zip(ids, tracks, counts.tolist(), strict=True):
            if id_ in in_view:
                track.voxels = count
            if count < max(_MIN_VOXELS, _REMAINS * track.voxels):
                self._forget(id_)
        alive = np.array([id_ in self.tracks for id_ in ids])
        groups[~true] = -1
        keep_groups(groups, alive)
        points, level, confidence = (voxels[f].copy() for f in ("point", "level", "confidence"))
        members = Members(points @ self.upright.T, groups, level, confidence)
        ids = [id_ for id_ in ids if id_ in self.tracks]
        stations = np.array([self.tracks[id_].station for id_ in ids])
        for found in fit_boxes(
            members, ids, labels[alive], stations, self._classes, self.upright.T
        ):
            self.objects[found.id] = found

    def _claims(self, groups: Array, owners: Array, count: int) -> list[list[int]]:
        """For each group, the ids that own a fair share of its voxels that have an owner."""
        owned = owners > 0
        pairs, sizes = np.unique(
            owners[owned] * np.int64(count) + groups[owned], return_counts=True
        )
        totals = np.bincount(pairs % count, sizes, count)
        claims: list[list[int]] = [[] for _ in range(count)]
        for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True):
            id_, group = divmod(pair, count)
            if id_ in self.tracks and size >= 0.2 * totals[group]:
                claims[group].append(id_)
        return claims

    def _around(self, point: Array, nearby: set[int]) -> list[int]:
        """The objects whose box holds `point`: a side not seen before shares no voxel with them."""
        boxes = [self.objects[id_] for id_ in nearby if id_ in self.objects]
        if not boxes:
            return []
        offsets = point - np.array([box.center for box in boxes])
        along = (offsets[:, None] @ np.array([box.rotation for box in boxes]))[:, 0]
        inside = (np.abs(along) < np.array([box.size for box in boxes]) / 2 + 0.05).all(axis=1)
        return [box.id for box, holds in zip(boxes, inside, strict=True) if holds]

    def _forget(self, id_: int) -> None:
        del self.tracks[id_]
        self.objects.pop(id_, None)
