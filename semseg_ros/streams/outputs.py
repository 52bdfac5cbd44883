"""The messages for one labelled frame, each built only when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semseg_ros.common.array_types import Float32Array, RecordArray
from semseg_ros.common.class_names import label_mask
from semseg_ros.frame import UNLABELLED
from semseg_ros.geometry.transforms import SAME_AXES
from semseg_ros.io.labelled_points import LABELLED_POINT, labelled_points, select_points
from semseg_ros.messages.camera_info import camera_info
from semseg_ros.messages.cdr import Message, header, serialize
from semseg_ros.messages.detections import detections
from semseg_ros.messages.images import image
from semseg_ros.messages.markers import markers
from semseg_ros.messages.point_clouds import MAX_CLOUD_BYTES, bare_point_cloud, point_cloud
from semseg_ros.render.named_boxes import with_boxes
from semseg_ros.render.overlay import overlay
from semseg_ros.scene.decimation import Decimated, decimate, fitting_stride
from semseg_ros.scene.obstacles.barrier import barrier
from semseg_ros.scene.obstacles.clearing import clearing_points
from semseg_ros.scene.obstacles.detection import Obstacles, find_obstacles
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings


@dataclass(frozen=True, eq=False)
class Outputs:
    settings: StreamSettings
    result: Segmentation
    stamp: int
    frame_id: str
    axes: Float32Array  # 3x3, from the optical frame to `frame_id`
    camera_is_faulty: bool = False

    def has(self, topic: str) -> bool:
        """A blind or frozen camera clears nothing, and so a costmap stops being current."""
        return not (self.camera_is_faulty and topic == topics.CLEARING)

    def pack(self, topic: str) -> bytes:
        """The serialised message of a topic that has one for each frame."""
        if topic.startswith(f"{topics.CLOUD}/"):
            return serialize(self._group(topic.removeprefix(f"{topics.CLOUD}/")))
        if topic == topics.MARKERS:
            size, max_range = self.settings.marker_size, self.settings.max_range
            return markers(self._header, self.result, self.axes, size=size, max_range=max_range)
        builders: dict[str, Callable[[], Message]] = {
            topics.CLOUD: lambda: point_cloud(self._header, self._cloud),
            topics.OBSTACLES: self._marks,
            topics.CLEARING: self._clearing,
            topics.LABELS: lambda: image(self._header, self._decimated.labels, "mono8"),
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
        max_points = MAX_CLOUD_BYTES // LABELLED_POINT.itemsize
        return self.settings.stride or fitting_stride(self.result.labels.shape, max_points)

    @cached_property
    def _decimated(self) -> Decimated:
        return decimate(self.result, self._stride, self.settings.max_range)

    @cached_property
    def _cloud(self) -> RecordArray:
        points, labels = self._decimated
        grid = np.s_[:: self._stride, :: self._stride]
        confidence = self.result.confidence[grid] * (labels != UNLABELLED)
        return labelled_points(
            self._in_frame(points), self.result.frame.rgb[grid], labels, confidence
        )

    def _group(self, name: str) -> Message:
        in_group = label_mask(self.result.classes, self.settings.class_groups[name])
        members = select_points(self._cloud, in_group[self._decimated.labels])
        return point_cloud(self._header, members)

    @cached_property
    def _obstacles(self) -> Obstacles:
        return find_obstacles(self.result, self.settings.obstacle_rules())

    def _marks(self) -> Message:
        result = self.result
        if self.camera_is_faulty:
            points, pixels = barrier(result.frame, result.ground)
        else:
            points, pixels = self._obstacles.points, self._obstacles.pixels
        cloud = labelled_points(
            self._in_frame(points),
            result.frame.rgb.reshape(-1, 3).take(pixels, axis=0),
            result.labels.take(pixels),
            result.confidence.take(pixels),
        )
        return point_cloud(self._header, cloud)

    def _clearing(self) -> Message:
        points = clearing_points(self._obstacles, self.settings.max_range)
        return bare_point_cloud(self._header, self._in_frame(points))

    def _in_frame(self, points: Float32Array) -> Float32Array:
        return points if self.axes is SAME_AXES else points @ self.axes.T

    def _confidence_image(self) -> Message:
        pixels = (self._cloud["confidence"] * 255 + 0.5).astype(np.uint8)
        return image(self._header, pixels, "mono8")

    def _camera_info(self) -> Message:
        height, width = self._decimated.labels.shape
        camera = self.result.frame.camera.decimated(self._stride)
        return camera_info(self._header, camera, width, height)

    def _objects(self) -> Message:
        return detections(self._header, self.result.objects(self.settings.max_range), self.axes)

    def _overlay(self) -> Message:
        result = self.result
        picture = overlay(result.frame.rgb, result.labels, result.colors)
        if self.settings.overlay_boxes:
            objects = result.objects(self.settings.max_range)
            picture = with_boxes(picture, objects, result.frame.camera, result.colors)
        return image(self._header, picture, "rgb8")
