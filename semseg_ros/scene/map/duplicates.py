"""Two boxes of the map that stand for one object."""

import numpy as np

from semseg_ros.common.array_types import FloatArray
from semseg_ros.scene.map.pose_jumps import MAX_JUMP
from semseg_ros.scene.objects.scene_object import SceneObject

_PART_MARGIN = 0.15  # m that a part may stick out of its object's box.
_SMALL_LENGTH, _SIDE_MARGIN = 0.55, 0.05  # m
_TWIN_REACH = 0.25  # m between centres. Chairs that touch are farther apart.
_TWIN_REACH_SHARE = 0.3  # Of the length, for long objects.
_MIN_TWIN_SIZE = 0.6  # Of the older box's length and height.
_FLAT_DEPTH, _FLAT_LENGTH = 0.3, 0.5  # m. No two such things stand one right behind the other.


def is_part_of(part: SceneObject, whole: SceneObject, margin: float = _PART_MARGIN) -> bool:
    return bool(whole.contains(part.corners(), margin).all())


def is_side_of(side: SceneObject, thing: SceneObject) -> bool:
    """For small things. Those in a long box are clutter, and each is a thing of its own."""
    return thing.size[0] < _SMALL_LENGTH and is_part_of(side, thing, _SIDE_MARGIN)


def is_flat(box: SceneObject) -> bool:
    return bool(box.size[1] < _FLAT_DEPTH and box.size[0] > _FLAT_LENGTH)


def is_twin_of(young: SceneObject, old: SceneObject, shift: FloatArray | float) -> bool:
    """Whether `young` looks like `old`, and is about where `old` would be after the shift."""
    if (young.size < _MIN_TWIN_SIZE * old.size)[::2].any():
        return False
    reach = np.full(3, _TWIN_REACH)
    reach[0] = max(_TWIN_REACH, _TWIN_REACH_SHARE * old.size[0])
    if is_flat(old):
        reach[:2] = MAX_JUMP
    return bool((np.abs((young.center - old.center - shift) @ old.rotation) < reach).all())
