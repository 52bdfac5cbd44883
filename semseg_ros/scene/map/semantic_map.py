"""The semantic map: labels fused over time in a fixed frame, and the objects among them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.robot_size import ROBOT_HEIGHT, ROBOT_RADIUS
from semseg_ros.errors import SettingsError
from semseg_ros.frame import UNLABELLED, Ground
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.scene.map import fusion
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map.pose_jumps import MAX_JUMP, JumpFollower, OwnedVoxels
from semseg_ros.scene.map.sight import Sight
from semseg_ros.scene.map.tracks import Track, Tracker
from semseg_ros.scene.map.voxel_pool import (
    ANY_OWNER,
    NO_OWNER,
    SOME_OWNER,
    VoxelContents,
    VoxelPool,
)
from semseg_ros.scene.map_sizes import LARGEST_MEGABYTES, MAX_MEGABYTES, VOXEL_SIZE
from semseg_ros.scene.objects.class_priors import class_priors
from semseg_ros.scene.objects.grouping import group_samples
from semseg_ros.scene.objects.scene_object import SceneObject
from semseg_ros.scene.search.goals import Goal, find_goal
from semseg_ros.scene.segmentation import Segmentation


class _Motion(NamedTuple):
    distance: float  # m
    angle: float  # rad between optical axes


MAX_RANGE = 5.0  # m. Points farther from the camera are too noisy to fuse.
# Frames count as one view, which has only a few votes, until the camera has moved this much.
_NEW_VIEW = _Motion(distance=0.05, angle=math.radians(3))
# Every frame votes. Clearing space and finding objects cost more, so only keyframes do that.
_NEW_KEYFRAME = _Motion(distance=0.25, angle=math.radians(12))
_MAX_KEYFRAME_INTERVAL = 5  # Frames.
_MAX_Z_TILT = math.radians(20)  # A map's z axis counts as up within this angle.


class MapContents(NamedTuple):
    """What a map has learnt, apart from its settings."""

    voxels: VoxelContents
    tracks: dict[int, Track]  # By id, least recently seen first.
    upright: Float32Array  # From the map's axes to ones with z up.
    next_id: int


class SemanticMap:
    """A sparse voxel map of at most `max_megabytes`. When full, it forgets stale voxels first."""

    def __init__(
        self,
        classes: Sequence[str],
        colors: UInt8Array,
        frame_id: str = "map",
        voxel_size: float = VOXEL_SIZE,
        max_megabytes: float = MAX_MEGABYTES,
        max_range: float = MAX_RANGE,
    ) -> None:
        _check_range("the map's voxel size", voxel_size, 0.02, 1.0, "m")
        _check_range("the map's memory", max_megabytes, 1, LARGEST_MEGABYTES, "MB")
        _check_range("the map's range", max_range, 0.1, math.inf, "m")
        self.classes = tuple(classes)
        self.colors = colors
        self.frame_id = frame_id
        self.voxel_size = voxel_size
        self.max_megabytes = max_megabytes
        self.max_range = max_range
        self.reset()

    def __len__(self) -> int:
        return len(self.pool)

    def reset(self) -> None:
        """Forget everything."""
        self.pool = VoxelPool(self.voxel_size, len(self.classes), self.max_megabytes * 1e6)
        self.tracker = Tracker(self.pool, self.classes)
        self._jumps = JumpFollower()
        self._frame_number = 0
        self._view_id = 0  # The number of the view's first frame.
        self._view_pose: Float64Array | None = None
        self._keyframe_number = 0
        self._keyframe_pose: Float64Array | None = None
        self._ids_in_view: set[int] = set()
        self._shrunk_ids: set[int] = set()  # Objects that lost voxels since the last keyframe.

    def emptied(self) -> SemanticMap:
        """A new map with the same settings."""
        other = copy(self)
        other.reset()
        return other

    def contents(self) -> MapContents:
        """What `restore` needs to bring this map back."""
        return MapContents(
            voxels=self.pool.contents(),
            tracks={id_: replace(track) for id_, track in self.tracker.tracks.items()},
            upright=self.tracker.upright,
            next_id=self.tracker.next_id,
        )

    def restore(self, contents: MapContents) -> None:
        """Take over the contents of a map with the same classes and voxel size. They must fit."""
        self.reset()
        self.pool.restore(contents.voxels)
        self.tracker.restore(contents.tracks, contents.upright, contents.next_id)

    def fuse(self, result: Segmentation, pose: FloatArray) -> list[SceneObject]:
        """Add a frame taken at `pose` (4x4, from the optical frame to the map's).

        Returns the map's objects that are in view, in the optical frame.
        """
        frame = MapFrame.of(result, pose)
        self.add(frame)
        return self._objects_in_view(frame.pose)

    def add(self, frame: MapFrame) -> None:
        """`fuse`, for a frame that is reduced already."""
        frame = self._in_range(frame)
        self._begin_frame(frame.pose, frame.ground)
        if not self._is_keyframe(frame.pose):
            self._vote(frame)
            return
        self._keyframe_number, self._keyframe_pose = self._frame_number, frame.pose
        sight = Sight.of(frame)
        self._follow_pose_jump(frame, sight)
        slots = self._vote(frame)
        owners = fusion.clear(self.pool, self._slots_around(sight), sight, self._frame_number)
        self._shrunk_ids.update(owners.tolist())
        self._update_objects(frame, slots)
        self.tracker.merge_twins(self._ids_in_view, self._jumps.expected)

    def add_objects(self, frame: MapFrame) -> None:
        """Find objects in the voxels that a frame sees, and leave the voxels' labels alone."""
        frame = self._in_range(frame)
        is_labelled = frame.samples.labels.ravel() != UNLABELLED
        slots = self.pool.find(frame.points(), is_labelled)
        self.pool.voxels["level"][slots] = frame.samples.level.ravel()
        self._update_objects(frame, slots)

    def find(
        self,
        name: str,
        position: ArrayLike = (0, 0, 0),
        *,
        robot_radius: float = ROBOT_RADIUS,
        robot_height: float = ROBOT_HEIGHT,
    ) -> Goal:
        """Where a robot at `position` should go to face the nearest object of this name.

        Raises NoGoalError with the reason if there is no such object or place.
        """
        return find_goal(
            name,
            self.objects(),
            self.cloud()[0],
            position,
            classes=self.classes,
            floors={id_: track.viewpoint[2] for id_, track in self.tracker.tracks.items()},
            upright=self.tracker.upright,
            robot_radius=robot_radius,
            robot_height=robot_height,
        )

    def objects(self) -> list[SceneObject]:
        """Every object remembered, in the map's frame."""
        return list(self.tracker.objects.values())

    def cloud(self) -> tuple[Float32Array, UInt8Array, Float32Array]:
        """The voxels' positions (Nx3), labels and confidence."""
        slots, voxels = self.pool.slots(), self.pool.voxels
        return voxels["point"][slots], voxels["label"][slots], voxels["confidence"][slots]

    def _begin_frame(self, pose: Float64Array, ground: Ground) -> None:
        self._frame_number += 1
        if not len(self):
            self.tracker.upright = _upright_rotation(up=pose[:3, :3] @ ground.up)
        if _has_moved(self._view_pose, pose, _NEW_VIEW):
            self._view_id, self._view_pose = self._frame_number, pose

    def _in_range(self, frame: MapFrame) -> MapFrame:
        if frame.classes != self.classes:
            raise SettingsError(
                f"the map has the classes {self.classes} but the frame has {frame.classes}: "
                "use the map's model, or start a new map"
            )
        return replace(frame, samples=frame.samples.within(self.max_range))

    def _vote(self, frame: MapFrame) -> Int32Array:
        """Returns the slot of each sample's voxel, or NO_SLOT if the sample did not vote."""
        points = frame.points()
        self._shrunk_ids.update(self.pool.make_room(len(points)).tolist())
        slots = self.pool.find_or_add(points, frame.samples.labels.ravel() != UNLABELLED)
        fusion.vote(self.pool, slots, points, frame, self._frame_number, self._view_id)
        return slots

    def _is_keyframe(self, pose: Float64Array) -> bool:
        is_due = self._frame_number - self._keyframe_number >= _MAX_KEYFRAME_INTERVAL
        return is_due or _has_moved(self._keyframe_pose, pose, _NEW_KEYFRAME)

    def _slots_around(self, sight: Sight) -> Int32Array:
        low, high = sight.bounds(self.max_range)
        return self.pool.within(low[None], high[None], np.array([ANY_OWNER]))[0]

    def _follow_pose_jump(self, frame: MapFrame, sight: Sight) -> None:
        tracker = self.tracker
        low, high = sight.bounds(self.max_range)
        low, high = low[None] - MAX_JUMP, high[None] + MAX_JUMP
        voxels = self.pool.voxels.take(self.pool.within(low, high, np.array([SOME_OWNER]))[0])
        owned = OwnedVoxels(voxels["point"].copy(), voxels["label"].copy(), voxels["owner"].copy())
        ids = list(tracker.tracks)
        owned = owned.take(np.isin(owned.owners, ids))
        if shifts := self._jumps.shifts(owned, sight, frame.samples.labels, tracker.upright, ids):
            tracker.move(shifts, sight)
            tracker.merge_parts(set(owned.owners.tolist()), ids_in_view=set())

    def _update_objects(self, frame: MapFrame, slots: Int32Array) -> None:
        """Find objects in the fused labels, which flicker less than the frame's own."""
        samples, ground, pose = frame.samples, frame.ground, frame.pose
        voxels = self.pool.voxels.take(slots.reshape(samples.labels.shape))
        fused_labels = np.where(voxels["used"], voxels["label"], np.uint8(UNLABELLED))
        fused = replace(samples, labels=fused_labels, confidence=voxels["confidence"].copy())
        groups, labels = group_samples(fused, class_priors(self.classes), ground.height)

        grouped = np.flatnonzero(groups >= 0)
        viewpoint = self.tracker.upright @ pose[:3, 3] - (0, 0, ground.height)
        owners = voxels["owner"]
        nearby_ids = set(owners[owners > NO_OWNER].tolist())
        self._ids_in_view = self.tracker.assign(
            slots[grouped], groups[grouped], labels, viewpoint, nearby_ids
        )
        self.tracker.refresh(nearby_ids | self._ids_in_view | self._shrunk_ids, self._ids_in_view)
        self._shrunk_ids.clear()
        self.tracker.merge_parts(nearby_ids | self._ids_in_view, self._ids_in_view)

    def _objects_in_view(self, pose: Float64Array) -> list[SceneObject]:
        to_camera = np.linalg.inv(pose)
        objects = self.tracker.objects
        ids = [id_ for id_ in sorted(self._ids_in_view) if id_ in objects]
        return [objects[id_].transformed(to_camera) for id_ in ids]


def _upright_rotation(up: FloatArray) -> Float32Array:
    """From the map's axes to ones with z up, given the floor's normal in the map.

    In a ROS map z is up already. In other worlds, such as a first camera's frame, it is not.
    """
    if up[2] > math.cos(_MAX_Z_TILT):
        return SAME_AXES
    return Ground(up=up, height=0).rotation()


def _has_moved(earlier: Float64Array | None, pose: Float64Array, limit: _Motion) -> bool:
    if earlier is None:
        return True
    distance = math.dist(pose[:3, 3], earlier[:3, 3])
    cosine = float(pose[:3, 2] @ earlier[:3, 2])
    return distance > limit.distance or cosine < math.cos(limit.angle)


def _check_range(what: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise SettingsError(f"{what} is {value} {unit}: give {low:g} to {high:g} {unit}")
