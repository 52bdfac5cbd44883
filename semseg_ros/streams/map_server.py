"""The semantic map of a stream: loading, fusing, searching and saving it."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from semseg_ros.common.array_types import Float64Array, UInt8Array
from semseg_ros.common.files import user_path
from semseg_ros.errors import FileError, SettingsError
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map.semantic_map import MAX_RANGE, SemanticMap
from semseg_ros.scene.map_files import load_map
from semseg_ros.scene.map_store import MapStore, tagged
from semseg_ros.scene.search import Goal
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import ERROR, WARN, Diagnostics
from semseg_ros.streams.kept_map import KeptMap, Reporter

_RETRY_AFTER = 5.0  # s without fusing, once the map could not be saved to make way for another.


class MapUpdate(NamedTuple):
    frame: MapFrame
    stamp: int
    time_jumps: int  # How often time has jumped back before this frame.


class LocalReporter(NamedTuple):
    """For a map in the process that has the diagnostics."""

    diagnostics: Diagnostics
    tell: Callable[[str], object]

    def problem(self, subject: str, text: str, level: int = WARN) -> None:
        self.diagnostics.problem(subject, text, level)

    def say(self, text: str) -> None:
        self.tell(text)


class MapServer:
    """One map for each set of classes, of which the last frame's is in use. For one thread.

    It saves to `path`, if there is one, and with `resume` it goes on with the map in that file.
    `version` counts the changes.
    """

    def __init__(
        self,
        settings: StreamSettings,
        classes: Sequence[str],
        colors: UInt8Array,
        report: Reporter,
        path: Path | None = None,
        *,
        resume: bool = False,
    ) -> None:
        self.version = self.stamp = self.frames_fused = 0
        self._settings = settings
        self._report = report
        self._path = path.resolve() if path else None
        self._resume = resume
        self._time_jumps = 0
        self._camera: Float64Array | None = None
        self._last_save = time.monotonic()
        self._paused_until = 0.0
        self._range = min(settings.max_range, MAX_RANGE)
        self._maps: dict[tuple[str, ...], KeptMap] = {}
        self._kept = self._maps[tuple(classes)] = self._first_map(tuple(classes), colors)

    @property
    def map(self) -> SemanticMap:
        return self._kept.map

    def add(self, update: MapUpdate) -> None:
        frame = update.frame
        if update.time_jumps != self._time_jumps:
            self._time_jumps = update.time_jumps
            for kept in self._maps.values():
                kept.doubt_poses()
        if frame.classes != self.map.classes:
            self._switch(frame.classes, frame.colors)
        if time.monotonic() < self._paused_until:
            return
        try:
            self._kept.add(frame)
        except FileError as error:
            self._paused_until = time.monotonic() + _RETRY_AFTER
            text = f"nothing is fused, as that would lose the map: {error}"
            self._report.problem("map", text, ERROR)
            return
        self.stamp, self._camera = update.stamp, frame.pose[:3, 3]
        self.version += 1
        self.frames_fused += 1

    def find(self, name: str, position: Float64Array | None = None) -> Goal:
        """For a robot at `position`, or else where the camera last was."""
        position = self._camera if position is None else position
        return self.map.find(
            name,
            (0, 0, 0) if position is None else position,
            robot_radius=self._settings.robot_radius,
            robot_height=self._settings.robot_height,
        )

    def save(self) -> str:
        """Returns what was saved where."""
        if self._kept.store is None:
            raise FileError("map_file is empty, so the map has no file to be saved to")
        if not len(self.map):
            raise FileError(f"the map is empty, so {self._kept.store.path} was left as it is")
        self._kept.save(even_if_saved=True)
        return f"saved {len(self.map)} voxels to {self._kept.store.path}"

    def save_if_due(self) -> None:
        """Call this often. The file is written in the background."""
        period, now = self._settings.map_save_period, time.monotonic()
        is_due = bool(period) and now - self._last_save >= period
        if is_due:
            self._last_save = now
        for kept in self._maps.values():
            if is_due:
                kept.save_in_background()
            kept.repeat_problems()

    def save_all(self) -> None:
        """Save what is unsaved, at the end. Raises the last failure once all were tried."""
        failure = None
        for kept in self._maps.values():
            try:
                kept.save()
            except FileError as error:
                failure = error
        if failure:
            raise failure
        if self._kept.store and self.frames_fused and len(self.map):
            self._report.say(f"Saved {len(self.map)} voxels of the map to {self._kept.store.path}")

    def reset(self) -> str:
        """Begin an empty map. Returns where the last one is kept."""
        try:
            copy = self._kept.reset()
        except FileError as error:
            raise FileError(f"the map was not reset, as it could not be saved: {error}") from error
        self.version += 1
        return "the map is empty" + (f"; the last one is kept as {copy}" if copy else "")

    def _switch(self, classes: tuple[str, ...], colors: UInt8Array) -> None:
        self._kept.save_in_background()
        if classes in self._maps:
            self._report.say("The map of this model's classes is in use again")
        else:
            self._maps[classes] = self._open(classes, colors)
            self._report.problem(
                "map classes",
                "the model has other classes, so it gets a map of its own; the last map is kept, "
                "and returns with its model",
            )
        self._kept = self._maps[classes]
        self.version += 1

    def _first_map(self, classes: tuple[str, ...], colors: UInt8Array) -> KeptMap:
        if not self._settings.load_map:
            return self._open(classes, colors)
        path = user_path(self._settings.load_map).resolve()
        if path == self._path:  # It need not exist yet.
            self._resume = True
            return self._open(classes, colors)
        loaded = load_map(path, self._settings.map_megabytes, self._range)
        if mismatch := self._mismatch(loaded, classes):
            raise SettingsError(f"{path} {mismatch}")
        self._report.say(f"Loaded {len(loaded)} voxels from {path}")
        return KeptMap(loaded, MapStore(self._path) if self._path else None, self._report)

    def _open(self, classes: tuple[str, ...], colors: UInt8Array) -> KeptMap:
        """The saved map of these classes, or an empty one.

        The file belongs to the classes and the frame that it holds. Others get a file beside it.
        """
        settings = self._settings
        empty = SemanticMap(
            classes,
            colors,
            frame_id=settings.map_frame,
            voxel_size=settings.map_voxel,
            max_megabytes=settings.map_megabytes,
            max_range=self._range,
        )
        if self._path is None:
            return KeptMap(empty, None, self._report)
        digest = hashlib.sha256(json.dumps([settings.map_frame, classes]).encode()).hexdigest()
        beside = MapStore(tagged(self._path, f"{len(classes)}classes-{digest[:6]}"))
        is_taken = any(kept.store and kept.store.path == self._path for kept in self._maps.values())
        has_own_file = self._resume and beside.path.exists()
        store = beside if is_taken or has_own_file else MapStore(self._path)
        loaded = self._load(store) if self._resume else None
        if loaded is not None and (mismatch := self._mismatch(loaded, classes)):
            self._report.problem("map file", f"{store.path} {mismatch}. It is left as it is")
            store, loaded = MapStore(beside.path), None
        if loaded is None:
            self._report.say(f"A new map begins, which is saved to {store.path}")
            return KeptMap(empty, store, self._report)
        self._report.say(f"Going on with the {len(loaded)} voxels of {store.path}")
        if loaded.voxel_size != settings.map_voxel:
            text = f"map_voxel is ignored, as the saved map has {loaded.voxel_size:g} m"
            self._report.problem("map voxel", text)
        return KeptMap(loaded, store, self._report)

    def _load(self, store: MapStore) -> SemanticMap | None:
        store.remove_scraps()
        if not store.path.exists():
            return None
        try:
            return store.load(self._settings.map_megabytes, self._range)
        except FileError as error:
            self._report.problem("map file", f"{error}. The file will be kept as a copy", ERROR)
            return None

    def _mismatch(self, loaded: SemanticMap, classes: tuple[str, ...]) -> str:
        if loaded.frame_id != self._settings.map_frame:
            return (
                f"is in the frame {loaded.frame_id!r} but map_frame is "
                f"{self._settings.map_frame!r}: make them the same to use it"
            )
        if loaded.classes != classes:
            return f"holds the classes {list(loaded.classes)}: use it with the model that made it"
        return ""
