"""An object instance, as users get it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float64Array, FloatArray
from semseg_ros.geometry import transforms

_UNIT_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
# The two `corners` of each of a box's 12 edges. Their indices differ in one bit.
BOX_EDGES = np.array([(a - bit, a) for a in range(8) for bit in (1, 2, 4) if a & bit])


@dataclass(frozen=True, eq=False)
class Surface:
    """A level rectangle: `size` is along its object's first two axes, `height` above the floor."""

    center: FloatArray
    size: FloatArray
    height: float

    def transformed(self, pose: FloatArray) -> Surface:
        """The same surface in the frame that the 4x4 `pose` leads to."""
        return Surface(center=_moved(self.center, pose), size=self.size, height=self.height)


@dataclass(frozen=True, eq=False)
class SceneObject:
    """An upright box. The columns of `rotation` are its axes: long side, short side, up.

    `support` is "floor", the class of the object `support_id`, or None if nothing is seen to
    carry it. `score` is the mean probability of its class over its surface.
    """

    id: int
    name: str
    label: int
    score: float
    center: FloatArray
    size: FloatArray
    rotation: FloatArray
    support: str | None
    support_id: int | None
    top: Surface | None

    @property
    def quaternion(self) -> Float64Array:
        """`rotation` as x, y, z, w."""
        return np.array(transforms.quaternion(self.rotation))

    def corners(self) -> FloatArray:
        """8x3."""
        return self.center + (_UNIT_CORNERS * self.size) @ self.rotation.T

    def contains(self, points: FloatArray, margin: float = 0.0) -> BoolArray:
        """Whether each point (Nx3, or one) lies in the box, grown by `margin` on every side."""
        along_axes = np.abs((points - self.center) @ self.rotation)
        return np.asarray((along_axes < self.size / 2 + margin).all(axis=-1))

    def transformed(self, pose: FloatArray) -> SceneObject:
        """The same object in the frame that the 4x4 `pose` leads to."""
        return replace(
            self,
            center=_moved(self.center, pose),
            rotation=pose[:3, :3] @ self.rotation,
            top=self.top.transformed(pose) if self.top else None,
        )


def _moved(point: FloatArray, pose: FloatArray) -> FloatArray:
    return pose[:3, :3] @ point + pose[:3, 3]
