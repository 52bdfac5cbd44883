"""What the map needs of a labelled frame. It is small enough to queue, or to send to a process."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    UInt8Array,
)
from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera, Ground
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.scene.segmentation import Segmentation

MAX_COORDINATE = 10_000.0  # m. There float32 still resolves a millimetre.
_ROTATION_TOLERANCE = 0.01  # In the entries of a rotation times its transpose.


@dataclass(frozen=True, eq=False, kw_only=True)
class MapFrame:
    classes: tuple[str, ...]
    colors: UInt8Array
    samples: PixelSamples
    rows: Int32Array  # Each sample's row of `table`, flat.
    table: Float32Array  # Class probabilities.
    camera: Camera  # Of the grid of samples.
    ground: Ground
    pose: Float64Array  # 4x4, from the optical frame to the map's.

    @classmethod
    def of(cls, result: Segmentation, pose: FloatArray) -> MapFrame:
        pose = _checked_pose(pose)
        samples, table = result.samples, result.table
        rows = result.rows[:: samples.stride, :: samples.stride].ravel()
        if len(table) > len(rows):
            table, rows = table.take(rows, axis=0), np.arange(len(rows), dtype=np.int32)
        return cls(
            classes=result.classes,
            colors=result.colors,
            samples=samples,
            rows=rows,
            table=table,
            camera=result.frame.camera.decimated(samples.stride),
            ground=result.ground,
            pose=pose,
        )

    def points(self) -> Float32Array:
        """The samples in the map's frame, Nx3."""
        rotation = (self.samples.rotation @ self.pose[:3, :3].T).astype(np.float32)
        points = self.samples.points.reshape(-1, 3) @ rotation
        for axis in range(3):  # Far quicker than broadcasting over rows of three.
            points[:, axis] += np.float32(self.pose[axis, 3])
        return points


def _checked_pose(given: FloatArray) -> Float64Array:
    pose = np.array(given, np.float64)
    if pose.shape != (4, 4) or not np.abs(pose).max() <= MAX_COORDINATE:
        raise FrameError(
            f"the camera's pose is {pose.tolist()}: give a finite 4x4 matrix within "
            f"{MAX_COORDINATE / 1000:g} km of the map's origin"
        )
    rotation = pose[:3, :3]
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > _ROTATION_TOLERANCE:
        raise FrameError(f"the camera's pose is {pose.tolist()}: its 3x3 part must be a rotation")
    pose[3] = 0, 0, 0, 1
    return pose
