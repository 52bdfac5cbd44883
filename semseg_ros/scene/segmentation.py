"""The result of labelling a frame."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.frame import UNLABELLED, Frame, Ground
from semseg_ros.scene.objects.boxes import SceneObject, find_objects
from semseg_ros.scene.objects.samples import PixelSamples


class Segmentation:
    """Labels for a frame.

    Pixels share class probabilities: `rows` (int32 HxW) points each at its row of `table`
    (float32 RxC), or is -1 where it is unlabelled.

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
        colors: Array,
        rows: Array,
        table: Array,
    ) -> None:
        self.frame = frame
        self.ground = ground
        self.classes = tuple(classes)
        self.colors = colors
        self.rows = rows
        self.table = table
        self.timings: dict[str, float] = {}
        self.labels, self.confidence = _most_probable(rows, table)

    @classmethod
    def from_labels(
        cls, frame: Frame, ground: Ground, classes: Sequence[str], colors: Array, labels: Array
    ) -> Segmentation:
        """A result that is certain of the given uint8 HxW labels, such as ground truth."""
        rows = np.where(labels < len(classes), labels.astype(np.int32), np.int32(-1))
        return cls(frame, ground, classes, colors, rows, np.eye(len(classes), dtype=np.float32))

    @cached_property
    def probabilities(self) -> Array:
        """float32 HxWxC; all 0 where unlabelled."""
        return np.pad(self.table, ((0, 1), (0, 0)))[self.rows]

    @cached_property
    def points(self) -> Array:
        """float32 HxWx3 measured positions in the optical frame; NaN in holes."""
        return self.frame.points()

    @cached_property
    def samples(self) -> PixelSamples:
        """The thinned grid of pixels that objects and the map share."""
        return PixelSamples.of(self)

    def objects(self) -> list[SceneObject]:
        """The object instances in view, in the optical frame."""
        return list(self._objects)

    @cached_property
    def _objects(self) -> list[SceneObject]:
        return find_objects(self)


@kernel
def _most_probable(rows: Array, table: Array) -> tuple[Array, Array]:
    # Entry 0 serves the unlabelled pixels.
    best = np.full(len(table) + 1, UNLABELLED, np.uint8)
    probability = np.zeros(len(table) + 1, np.float32)
    for row in range(len(table)):
        for label in range(table.shape[1]):
            if table[row, label] > probability[row + 1]:
                best[row + 1], probability[row + 1] = label, table[row, label]
    labels = np.empty(rows.shape, np.uint8)
    confidence = np.empty(rows.shape, np.float32)
    for v in range(rows.shape[0]):
        for u in range(rows.shape[1]):
            entry = np.uint32(rows[v, u] + 1)
            labels[v, u], confidence[v, u] = best[entry], probability[entry]
    return labels, confidence
