"""The messages for one labelled frame, each built only when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.frame import UNLABELLED, Camera
from semseg_ros.messages.camera_info import camera_info
from semseg_ros.messages.cdr import Message, header, serialize
from semseg_ros.messages.detections import detections
from semseg_ros.messages.images import image
from semseg_ros.messages.markers import markers
from semseg_ros.messages.point_clouds import (
    MAX_CLOUD_BYTES,
    POINT,
    fitting_stride,
    point_cloud,
    records,
    sample,
    select,
)
from semseg_ros.render.overlay import overlay
from semseg_ros.scene.objects.boxes import SceneObject
from semseg_ros.scene.obstacles import find_obstacles
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings


@dataclass(eq=False)
class Outputs:
    """`axes` (3x3) takes the optical frame to `frame_id`.

    If the frame was fused into a map, `remembered` holds all of the map's objects.
    """

    settings: StreamSettings
    result: Segmentation
    stamp: int
    frame_id: str
    axes: Array
    remembered: Sequence[SceneObject] | None = None

    def pack(self, topic: str) -> bytes:
        """The serialised message of a topic that has one for each frame."""
        if topic.startswith(f"{topics.CLOUD}/"):
            return serialize(self._group(topic.removeprefix(f"{topics.CLOUD}/")))
        if topic == topics.MARKERS:
            size, max_range = self.settings.marker_size, self.settings.max_range
            return markers(self._header, self.result, self.axes, size=size, max_range=max_range)
        builders: dict[str, Callable[[], Message]] = {
            topics.CLOUD: lambda: point_cloud(self._header, self._cloud),
            topics.OBSTACLES: self._obstacles,
            topics.LABELS: lambda: image(self._header, self._sample[1], "mono8"),
            topics.CONFIDENCE: self._confidence_image,
            topics.CAMERA_INFO: self._camera_info,
            topics.OBJECTS: self._objects,
            topics.OVERLAY: self._overlay,
        }
        return serialize(builders[topic]())

    @cached_property
    def _header(self) -> Message:
        return header(self.stamp, self.frame_id)

    @cached_property
    def _stride(self) -> int:
        max_points = MAX_CLOUD_BYTES // POINT.itemsize
        return self.settings.stride or fitting_stride(self.result.labels.shape, max_points)

    @cached_property
    def _sample(self) -> tuple[Array, Array]:
        return sample(self.result, self._stride, self.settings.max_range)

    @cached_property
    def _cloud(self) -> Array:
        points, labels = self._sample
        grid = np.s_[:: self._stride, :: self._stride]
        confidence = self.result.confidence[grid] * (labels != UNLABELLED)
        if self.axes[0, 0] != 1:
            points = points @ self.axes.T
        return records(points, self.result.frame.rgb[grid], labels, confidence)

    def _group(self, name: str) -> Message:
        wanted = {each.casefold() for each in self.settings.class_groups[name]}
        members = np.zeros(UNLABELLED + 1, bool)
        members[: len(self.result.classes)] = [c.casefold() in wanted for c in self.result.classes]
        return self._part(members[self._sample[1]])

    def _obstacles(self) -> Message:
        mask = find_obstacles(
            *self._sample,
            self.result.ground,
            self.result.classes,
            free_classes=self.settings.free_classes,
            clearance=self.settings.obstacle_clearance,
            robot_height=self.settings.robot_height,
        )
        return self._part(mask)

    def _part(self, mask: Array) -> Message:
        return point_cloud(self._header, select(self._cloud, mask))

    def _confidence_image(self) -> Message:
        pixels = (self._cloud["confidence"] * 255 + 0.5).astype(np.uint8)
        return image(self._header, pixels, "mono8")

    def _camera_info(self) -> Message:
        full, (height, width) = self.result.frame.camera, self._sample[1].shape
        camera = Camera(*(value / self._stride for value in (full.fx, full.fy, full.cx, full.cy)))
        return camera_info(self._header, camera, width, height)

    def _objects(self) -> Message:
        if self.remembered is None:
            return detections(self._header, self.result.objects(), self.axes)
        in_map = header(self.stamp, self.settings.map_frame)
        return detections(in_map, self.remembered, np.eye(3))

    def _overlay(self) -> Message:
        picture = overlay(self.result.frame.rgb, self.result.labels, self.result.colors)
        return image(self._header, picture, "rgb8")
