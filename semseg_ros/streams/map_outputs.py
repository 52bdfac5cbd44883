"""The map's messages, and when each is due."""

import math
from collections.abc import Collection

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int64Array
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.io.labelled_points import labelled_points
from semseg_ros.messages.cdr import header, serialize
from semseg_ros.messages.detections import detections
from semseg_ros.messages.markers import object_markers
from semseg_ros.messages.point_clouds import point_cloud
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.map_server import MapServer

_OBJECTS_PERIOD = 0.2  # s at least between two lists of objects.
_PERIOD_PER_OBJECT = 0.0005  # s, so that packing many takes a small share of the time.


class MapOutputs:
    """Packs the topics of `topics.OF_MAP`."""

    def __init__(self, server: MapServer, settings: StreamSettings) -> None:
        self._server = server
        self._settings = settings
        self._versions: dict[str, int] = {}  # Of the map that each topic last carried.
        self._times: dict[str, float] = {}

    def due(self, wanted: Collection[str], now: float = math.inf) -> dict[str, bytes]:
        """The messages that are out of date and whose time has come. `now` is in seconds."""
        messages = {}
        for topic in topics.OF_MAP:
            is_stale = self._versions.get(topic) != self._server.version
            is_early = abs(now - self._times.get(topic, -math.inf)) < self._period(topic)
            if topic in wanted and is_stale and not is_early:
                messages[topic] = self.pack(topic)
                self._versions[topic], self._times[topic] = self._server.version, now
        return messages

    def repeat(self, topic: str) -> None:
        """Make a topic due now."""
        self._versions.pop(topic, None)
        self._times.pop(topic, None)

    def pack(self, topic: str) -> bytes:
        semantic_map = self._server.map
        head = header(self._server.stamp, self._settings.map_frame)
        if topic == topics.OBJECTS:
            return serialize(detections(head, semantic_map.objects(), SAME_AXES))
        if topic == topics.MAP_MARKERS:
            return object_markers(head, semantic_map.objects(), semantic_map.colors)
        points, labels, confidence = semantic_map.cloud()
        if 0 < self._settings.map_max_points < len(points):
            kept = _thinned(points, semantic_map.voxel_size, self._settings.map_max_points)
            points, labels, confidence = points[kept], labels[kept], confidence[kept]
        cloud = labelled_points(points, semantic_map.colors[labels], labels, confidence)
        return serialize(point_cloud(head, cloud))

    def _period(self, topic: str) -> float:
        for_objects = _PERIOD_PER_OBJECT * len(self._server.map.tracker.objects)
        least = _OBJECTS_PERIOD if topic == topics.OBJECTS else 1 / self._settings.map_rate
        return max(least, for_objects)


def _thinned(points: Float32Array, size: float, most: int) -> Int64Array:
    """One point for each cell of the finest grid that has at most so many."""
    kept = np.arange(len(points))
    while len(kept) > most:
        size *= 2
        cells, count = number_cells(points[kept], size)
        one_each = np.empty(count, np.int64)
        one_each[cells] = kept
        kept = one_each
    return kept
