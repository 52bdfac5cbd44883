"""A map together with its file. Whatever takes the map's place saves it first."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from semseg_ros.errors import FileError
from semseg_ros.scene.map.alignment import Alignment, check_alignment
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map.semantic_map import MapContents, SemanticMap
from semseg_ros.scene.map_files import MapArrays, map_arrays
from semseg_ros.scene.map_store import MapStore
from semseg_ros.streams.diagnostics import ERROR, WARN

_CHECK_INTERVAL = 5  # Frames between comparisons with the earlier map.
_CHECKS_TO_AGREE = 3  # In a row, to overturn what the first frame suggested.
_MAX_FRAMES_APART = 9000  # After these, a map that was set aside stays so.
_AT_ORIGIN = 0.6  # m. Odometry that has restarted puts the camera this near to its origin.


class Reporter(Protocol):
    def problem(self, subject: str, text: str, level: int = WARN) -> None: ...
    def say(self, text: str) -> None: ...


@dataclass
class _Trial:
    """A map from before a start or a jump of time, while it is in doubt whether poses fit it."""

    earlier: MapContents
    # Only the frames since, while they also join the earlier map.
    recent: SemanticMap | None = None
    is_apart: bool = False  # The earlier map is set aside.
    copy: Path | None = None  # The earlier map's.
    frames: int = 0
    last: Alignment = Alignment.UNKNOWN
    in_a_row: int = 0


class KeptMap:
    """With no `store`, the map lives in memory only. One thread may use it."""

    def __init__(self, semantic_map: SemanticMap, store: MapStore | None, report: Reporter) -> None:
        self.map = semantic_map
        self.store = store
        self._report = report
        self._writer = ThreadPoolExecutor(1, "semseg-save")
        self._writing: Future[None] | None = None
        self._is_unsaved = False
        self._save_error = ""
        self._was_full = False
        self._trial: _Trial | None = None
        self.doubt_poses()

    def doubt_poses(self) -> None:
        """The fixed frame may have restarted, so compare the next frames with the map."""
        is_waiting = self._trial is not None and not self._trial.frames
        if len(self.map) and not is_waiting:
            self._trial = _Trial(self.map.contents())

    def add(self, frame: MapFrame) -> None:
        """Raises FileError, and fuses nothing, if the map should make way but cannot be saved."""
        if self._trial is not None and frame.samples.depth.any():
            self._judge(self._trial, frame)
        if not self._was_full and len(self.map) + len(frame.rows) > self.map.pool.capacity:
            self._note_full()
        self.map.add(frame)
        if self._trial is not None and self._trial.recent is not None:
            self._trial.recent.add(frame)
        self._is_unsaved = True

    def save(self, *, even_if_saved: bool = False) -> None:
        """Returns once the map is on disk. An empty map is never saved."""
        self._wait()
        if self.store and len(self.map) and (self._is_unsaved or even_if_saved):
            self._write(self.store, map_arrays(self.map))
            self._is_unsaved = False

    def save_in_background(self) -> None:
        """Fusing goes on meanwhile. Does nothing while the last save is being written."""
        if self._writing is not None and not self._writing.done():
            return
        self._wait()
        if self.store and len(self.map) and self._is_unsaved:
            self._writing = self._writer.submit(self._write, self.store, map_arrays(self.map))
            self._is_unsaved = False

    def repeat_problems(self) -> None:
        if self._save_error:
            text = f"the map is not being saved: {self._save_error}; check map_file and the disk"
            self._report.problem("map file", text, ERROR)

    def reset(self) -> Path | None:
        """Empty the map. Returns where it is kept."""
        self.save()
        copy = self.store.clear() if self.store else None
        self.map.reset()
        self._trial, self._was_full = None, False
        return copy

    def _keep(self) -> Path | None:
        if self.store is None:
            return None
        self._wait()
        self.save(even_if_saved=not self.store.is_own())  # It may have come from another file.
        return self.store.keep()

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing is not None and writing.exception():
            self._is_unsaved = True

    def _write(self, store: MapStore, arrays: MapArrays) -> None:
        try:
            copy = store.save(arrays)
        except FileError as error:
            self._save_error = str(error)
            raise
        self._save_error = ""
        if copy:
            self._report.say(f"The map that was in {store.path} is kept as {copy}")

    def _note_full(self) -> None:
        self._was_full = True
        self._report.problem(
            "map full",
            f"the map is full at {len(self.map)} voxels, and now forgets those that it has not "
            f"seen for longest: raise map_megabytes{_where(self._keep())}",
        )

    def _judge(self, trial: _Trial, frame: MapFrame) -> None:
        name = self.map.frame_id
        alignment = self._settled_alignment(trial, frame)
        if alignment == Alignment.FITS:
            if trial.is_apart:
                copy = self._keep()
                self.map.restore(trial.earlier)
                self._report.say(
                    f"The earlier map fits again and replaces the new one{_where(copy)}"
                )
            else:
                self._report.say("The camera's view fits the map, so mapping goes on in it")
            self._trial = None
            return
        if alignment == Alignment.CONFLICTS and not trial.is_apart:
            copy = self._keep()
            self.map = self.map.emptied() if trial.recent is None else trial.recent
            trial.recent, trial.is_apart = None, True
            self._report.problem(
                "map alignment",
                f"the earlier map does not fit the camera's view, so {name!r} has restarted or the "
                f"robot is lost: a new map begins{_where(trial.copy or copy)}",
            )
        elif not trial.frames:
            trial.copy, trial.recent = self._keep(), self.map.emptied()
        if trial.recent is not None:
            self._report.problem(
                "map alignment",
                f"nothing seen yet shows that the earlier map still fits {name!r}; if that frame "
                f"has restarted, objects are doubled until this shows{_where(trial.copy)}",
            )
        trial.frames += 1
        if trial.is_apart and trial.frames > _MAX_FRAMES_APART:
            self._trial = None

    def _settled_alignment(self, trial: _Trial, frame: MapFrame) -> Alignment:
        if trial.frames % _CHECK_INTERVAL:
            return Alignment.UNKNOWN
        alignment = check_alignment(trial.earlier.voxels, frame, self.map.max_range)
        if not trial.frames:
            has_restarted = alignment == Alignment.UNKNOWN and self._is_at_odom_origin(frame)
            return Alignment.CONFLICTS if has_restarted else alignment
        trial.in_a_row = trial.in_a_row + 1 if alignment == trial.last else 1
        trial.last = alignment
        return alignment if trial.in_a_row >= _CHECKS_TO_AGREE else Alignment.UNKNOWN

    def _is_at_odom_origin(self, frame: MapFrame) -> bool:
        return "odom" in self.map.frame_id and np.hypot(*frame.pose[:2, 3]) < _AT_ORIGIN


def _where(copy: Path | None) -> str:
    return f". The map as it was is kept as {copy}" if copy else ""
