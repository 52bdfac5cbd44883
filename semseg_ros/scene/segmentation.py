"""The result of labelling a frame."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from semseg_ros.common.array_types import Float32Array, Int32Array, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.appearance import Patches
from semseg_ros.frame import UNLABELLED, Frame, Ground
from semseg_ros.scene.argmax import most_probable
from semseg_ros.scene.objects.boxes import find_objects
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.scene.objects.scene_object import SceneObject


class Segmentation:
    """Labels for a frame.

    Pixels share class probabilities: `rows` (int32 HxW) points each at its row of `table`
    (float32 NxC), or is -1 where it is unlabelled.

    - labels: uint8 HxW, an index into `classes`; 255 where unlabelled.
    - confidence: float32 HxW, the probability of that label; 0 where unlabelled.
    - colors: uint8 Cx3, one for each class.
    - timings: the seconds that each stage took.
    """

    def __init__(
        self,
        frame: Frame,
        ground: Ground,
        classes: Sequence[str],
        colors: UInt8Array,
        rows: Int32Array,
        table: Float32Array,
        timings: Mapping[str, float] | None = None,
        patches: Patches | None = None,
    ) -> None:
        self.frame = frame
        self.ground = ground
        self.classes = tuple(classes)
        self.colors = colors
        self.rows = rows
        self.table = table
        self.timings = dict(timings or {})
        self._patches = patches  # The backbone's, which help to tell objects apart.
        self.labels, self.confidence = _labels_and_confidence(rows, table)
        self._objects: dict[float, list[SceneObject]] = {}  # By range.

    @classmethod
    def from_labels(
        cls,
        frame: Frame,
        ground: Ground,
        classes: Sequence[str],
        colors: UInt8Array,
        labels: UInt8Array,
    ) -> Segmentation:
        """A result that is certain of the given uint8 HxW labels, such as ground truth."""
        rows = np.where(labels < len(classes), labels.astype(np.int32), np.int32(-1))
        table = np.eye(len(classes), dtype=np.float32)
        return cls(frame, ground, classes, colors, rows=rows, table=table)

    @cached_property
    def probabilities(self) -> Float32Array:
        """float32 HxWxC; all 0 where unlabelled."""
        padded = np.pad(self.table, ((0, 1), (0, 0)))  # Row -1 is then all zeros.
        return padded[self.rows]

    @cached_property
    def points(self) -> Float32Array:
        """float32 HxWx3 measured positions in the optical frame; NaN in holes."""
        return self.frame.points()

    @cached_property
    def samples(self) -> PixelSamples:
        """The thinned grid of pixels that objects and the map share."""
        return PixelSamples.of(self.frame, self.ground, self.labels, self.confidence, self._patches)

    def objects(self, max_range: float = math.inf) -> list[SceneObject]:
        """The object instances within `max_range` of the camera, in the optical frame."""
        if max_range not in self._objects:
            samples = self.samples.within(max_range)
            self._objects[max_range] = find_objects(samples, self.classes, self.ground.height)
        return list(self._objects[max_range])


@kernel
def _labels_and_confidence(
    rows: Int32Array, table: Float32Array
) -> tuple[UInt8Array, Float32Array]:
    # These are shifted by one entry, so that entry 0 serves the unlabelled pixels.
    row_labels = np.full(len(table) + 1, UNLABELLED, np.uint8)
    row_confidence = np.zeros(len(table) + 1, np.float32)
    for row in range(len(table)):
        label = most_probable(table, row, table.shape[1])
        if table[row, label] > 0:
            row_labels[row + 1] = label
            row_confidence[row + 1] = table[row, label]
    labels = np.empty(rows.shape, np.uint8)
    confidence = np.empty(rows.shape, np.float32)
    for v in range(rows.shape[0]):
        for u in range(rows.shape[1]):
            entry = np.uint32(rows[v, u] + 1)
            labels[v, u], confidence[v, u] = row_labels[entry], row_confidence[entry]
    return labels, confidence
