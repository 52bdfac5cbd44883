"""The semantic map of a stream: loading, fusing, publishing and saving it from any thread."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from semseg_ros.common.array_types import Float64Array, UInt8Array
from semseg_ros.common.files import user_path
from semseg_ros.errors import SemsegError, SettingsError
from semseg_ros.io.labelled_points import labelled_points
from semseg_ros.messages.cdr import header, serialize
from semseg_ros.messages.point_clouds import point_cloud
from semseg_ros.scene.map.semantic_map import MAX_RANGE, SemanticMap
from semseg_ros.scene.map_files import load_map, save_map
from semseg_ros.scene.objects.scene_object import SceneObject
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics


class MapServer:
    """`changed` is true while the map differs from the one that was last packed."""

    def __init__(
        self,
        settings: StreamSettings,
        classes: Sequence[str],
        colors: UInt8Array,
        diagnostics: Diagnostics,
    ) -> None:
        self._settings, self._diagnostics, self._lock = settings, diagnostics, Lock()
        self._stamp = 0
        self.changed = True
        self._map = self._first_map(classes, colors)

    def fuse(self, result: Segmentation, pose: Float64Array, stamp: int) -> list[SceneObject]:
        """Add a frame taken at `pose` (4x4, map from optical). Returns all the map's objects."""
        with self._lock:
            if tuple(self._map.classes) != result.classes:
                self._diagnostics.problem(
                    "map classes", "the model has other classes: a new map begins"
                )
                self._map = self._empty_map(result.classes, result.colors)
            self._map.fuse(result, pose)
            self._stamp, self.changed = stamp, True
            self._diagnostics.facts["map voxels"] = str(len(self._map))
            return self._map.objects()

    def reset(self) -> None:
        """Forget everything."""
        with self._lock:
            self._map.reset()
            self.changed = True

    def rewind(self) -> None:
        """Go back to the map that the stream began with."""
        self.reset()
        # After a change to a model with other classes, the saved map no longer fits.
        with self._lock, suppress(SemsegError):
            self._map = self._first_map(self._map.classes, self._map.colors)

    def save(self, path: Path) -> int:
        """Returns the number of voxels."""
        with self._lock:
            save_map(self._map, path)
            return len(self._map)

    def pack(self) -> bytes:
        """The serialised cloud of the voxels' centres, in their classes' colours."""
        with self._lock:
            points, labels, confidence = self._map.cloud()
            colors, self.changed = self._map.colors, False
        cloud = labelled_points(points, colors[labels], labels, confidence)
        return serialize(point_cloud(header(self._stamp, self._settings.map_frame), cloud))

    @property
    def _range(self) -> float:
        return min(self._settings.max_range, MAX_RANGE)

    def _empty_map(self, classes: Sequence[str], colors: UInt8Array) -> SemanticMap:
        frame_id, voxel_size = self._settings.map_frame, self._settings.map_voxel
        return SemanticMap(
            classes, colors, frame_id=frame_id, voxel_size=voxel_size, max_range=self._range
        )

    def _first_map(self, classes: Sequence[str], colors: UInt8Array) -> SemanticMap:
        path, frame_id = self._settings.load_map, self._settings.map_frame
        if not path:
            return self._empty_map(classes, colors)
        loaded = load_map(user_path(path), max_range=self._range)
        if loaded.frame_id != frame_id:
            raise SettingsError(
                f"{path} is in the frame {loaded.frame_id!r} but map_frame is {frame_id!r}: "
                "make them the same"
            )
        if tuple(loaded.classes) != tuple(classes):
            raise SettingsError(
                f"{path} holds the classes {list(loaded.classes)}: use the model that made it"
            )
        return loaded
