"""The semantic map: labels fused over time in a fixed frame, and the objects among them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.errors import FrameError, SettingsError
from semseg_ros.frame import UNLABELLED, Camera, Frame, Ground
from semseg_ros.scene.map import fusion
from semseg_ros.scene.map.tracks import Tracker
from semseg_ros.scene.map.voxel_pool import VoxelPool
from semseg_ros.scene.objects.boxes import SceneObject
from semseg_ros.scene.objects.class_priors import class_priors
from semseg_ros.scene.objects.grouping import group_samples
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.scene.segmentation import Segmentation

MAX_RANGE = 5.0  # Depth beyond this is too noisy to fuse.
MAX_COORDINATE = 10_000.0  # m; float32 still resolves a millimetre there
_NEW_VIEW = 0.05, math.radians(3)  # how far the camera moves or turns before its votes count anew
# Every frame votes. A look, which clears space and finds objects, costs more and can wait.
_NEW_LOOK = 0.25, math.radians(12)
_FRAMES_A_LOOK = 5
_OFF_AXIS = 1.5  # Range is depth, so the image's corners reach farther.
_UPRIGHT = math.cos(math.radians(20))


class SemanticMap:
    """A sparse voxel map of at most `max_megabytes`. When full, it forgets stale voxels first."""

    def __init__(
        self,
        classes: Sequence[str],
        colors: Array,
        frame_id: str = "map",
        voxel_size: float = 0.05,
        max_megabytes: float = 256,
        max_range: float = MAX_RANGE,
    ) -> None:
        _check_range("the map's voxel size", voxel_size, 0.02, 1.0, "m")
        _check_range("the map's memory", max_megabytes, 1, 16_000, "MB")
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
        self.pool = VoxelPool(self.voxel_size, len(self.classes), self.max_megabytes * 1e6)
        self.tracker = Tracker(self.pool, self.classes)
        self._frame = self._view_began = self._next_look = 0
        self._in_view: set[int] = set()
        self._touched: set[int] = set()  # ids that lost voxels since the last look
        self._viewpoint: Array | None = None
        self._looked_from: Array | None = None

    def fuse(self, result: Segmentation, pose: Array) -> list[SceneObject]:
        """Add a frame taken at `pose` (4x4, from the optical frame to the map's).

        Returns the map's objects that are in view, in the optical frame.
        """
        if result.classes != self.classes:
            raise SettingsError(
                f"the map has the classes {self.classes} but the frame has {result.classes}: "
                "use the map's model, or start a new map"
            )
        pose = _checked_pose(pose)
        self._advance(pose, result.ground)
        samples = result.samples
        points = _in_map(samples, pose)
        self._touched.update(self.pool.make_room(len(points)).tolist())
        voting = (samples.labels != UNLABELLED) & (samples.depth <= self.max_range)
        slots = self.pool.find_or_add(points, voting.ravel())
        fusion.vote(self.pool, slots, points, samples, result, self._frame, self._view_began)
        if self._frame >= self._next_look or _has_moved(self._looked_from, pose, *_NEW_LOOK):
            self._next_look, self._looked_from = self._frame + _FRAMES_A_LOOK, pose
            self._clear(samples, points, result.frame.camera, pose)
            self._update_objects(samples, slots, result.ground, pose)
        to_camera, objects = np.linalg.inv(pose), self.tracker.objects
        return [objects[i].transformed(to_camera) for i in sorted(self._in_view) if i in objects]

    def objects(self) -> list[SceneObject]:
        """Every object remembered, in the map's frame."""
        return list(self.tracker.objects.values())

    def cloud(self) -> tuple[Array, Array, Array]:
        """The voxels' positions (float32 Nx3), labels (uint8) and confidence (float32)."""
        slots, voxels = self.pool.slots(), self.pool.voxels
        return voxels["point"][slots], voxels["label"][slots], voxels["confidence"][slots]

    def _advance(self, pose: Array, ground: Ground) -> None:
        self._frame += 1
        if not len(self):
            # z is up in a ROS map. Other worlds, such as a first camera's frame, take the floor's.
            up = pose[:3, :3] @ ground.up
            tilted = Ground(up, 0).rotation()
            self.tracker.upright = np.eye(3, dtype=np.float32) if up[2] > _UPRIGHT else tilted
        if _has_moved(self._viewpoint, pose, *_NEW_VIEW):
            self._view_began, self._viewpoint = self._frame, pose

    def _clear(self, samples: PixelSamples, points: Array, camera: Camera, pose: Array) -> None:
        """Free space lies in the box around the camera and what it measured."""
        eye, reach = pose[:3, 3], _OFF_AXIS * self.max_range
        first = [np.fmin.reduce(points[:, axis], initial=eye[axis]) for axis in range(3)]
        last = [np.fmax.reduce(points[:, axis], initial=eye[axis]) for axis in range(3)]
        low, high = np.maximum([first], eye - reach), np.minimum([last], eye + reach)
        around, _ = self.pool.within(low, high, np.array([-1]))
        owners = fusion.clear(self.pool, around, samples, camera, pose, self._frame)
        self._touched.update(owners.tolist())

    def _update_objects(
        self, samples: PixelSamples, slots: Array, ground: Ground, pose: Array
    ) -> None:
        """Find objects in the fused labels, which flicker less than the frame's own."""
        voxels = self.pool.voxels.take(slots.reshape(samples.labels.shape))
        fused = np.where(voxels["used"], voxels["label"], np.uint8(UNLABELLED))
        samples = replace(samples, labels=fused, confidence=voxels["confidence"].copy())
        groups, labels = group_samples(samples, class_priors(self.classes), ground.height)
        inside = np.flatnonzero(groups >= 0)
        station = self.tracker.upright @ pose[:3, 3] - (0, 0, ground.height)
        nearby = set(voxels["owner"][voxels["owner"] > 0].tolist())
        self._in_view = self.tracker.assign(slots[inside], groups[inside], labels, station, nearby)
        self.tracker.refresh(nearby | self._in_view | self._touched, self._in_view)
        self._touched.clear()


def warm_up() -> None:
    """Run every kernel of objects and the map once, so that no frame waits for the compiler."""
    frame = Frame(np.zeros((8, 8, 3), np.uint8), np.ones((8, 8)), Camera(8, 8, 4, 4))
    colors, labels = np.zeros((1, 3), np.uint8), np.zeros((8, 8), np.uint8)
    result = Segmentation.from_labels(frame, Ground((0, -1, 0), 1), ["table"], colors, labels)
    result.objects()
    SemanticMap(result.classes, colors, max_megabytes=1).fuse(result, np.eye(4))


def _has_moved(last: Array | None, pose: Array, shift: float, turn: float) -> bool:
    if last is None:
        return True
    alignment = float(pose[:3, 2] @ last[:3, 2])
    return math.dist(pose[:3, 3], last[:3, 3]) > shift or alignment < math.cos(turn)


def _in_map(samples: PixelSamples, pose: Array) -> Array:
    points = samples.points.reshape(-1, 3) @ (samples.rotation @ pose[:3, :3].T).astype(np.float32)
    for axis in range(3):  # Far quicker than broadcasting over rows of three.
        points[:, axis] += np.float32(pose[axis, 3])
    return points


def _check_range(what: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise SettingsError(f"{what} is {value} {unit}: give {low:g} to {high:g} {unit}")


def _checked_pose(pose: Array) -> Array:
    pose = np.array(pose, np.float64)
    if pose.shape != (4, 4) or not np.abs(pose).max() <= MAX_COORDINATE:
        raise FrameError(
            f"the camera's pose is {pose.tolist()}: give a finite 4x4 matrix within "
            f"{MAX_COORDINATE / 1000:g} km of the map's origin"
        )
    if np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max() > 0.01:
        raise FrameError(f"the camera's pose is {pose.tolist()}: its 3x3 part must be a rotation")
    pose[3] = 0, 0, 0, 1
    return pose
