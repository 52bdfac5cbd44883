"""What a class's name says about its objects. Other names get the defaults of `ClassPrior`."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

SEAT_LENGTH = 1.0  # m; classes up to this long stand close together, and are full of gaps


class ClassPrior(NamedTuple):
    is_object: bool = True
    stands: bool = False  # on the floor, even when its legs are hidden
    has_top: bool = True  # a level surface on it is a place to put things
    length: float = math.inf  # m; anything longer is two of them
    area: float = 0.003  # m2 facing the camera, times confidence; anything less is a speck
    depth: float = 0.0  # m that it goes on behind its front, where only the front shows


_NAMES = {
    "floor, wall, ceiling, structure, otherstructure, ground, floor mat": ClassPrior(
        is_object=False
    ),
    "chair, stool": ClassPrior(stands=True, has_top=False, length=0.85, area=0.05),
    "toilet, person": ClassPrior(has_top=False, length=1.0, area=0.05),
    "sofa, couch": ClassPrior(stands=True, has_top=False, length=3.5, area=0.15),
    "bed": ClassPrior(stands=True, has_top=False, length=2.7, area=0.2),
    "table, desk": ClassPrior(stands=True, length=4.0, area=0.05),
    "counter": ClassPrior(stands=True, length=6.0, area=0.05, depth=0.5),
    "night stand, dresser": ClassPrior(stands=True, length=2.2, area=0.05, depth=0.35),
    "bookshelf, refrigerator, refridgerator": ClassPrior(has_top=False, area=0.12, depth=0.3),
    "door": ClassPrior(has_top=False, area=0.12),
    "furniture, otherfurniture, cabinet, shelves": ClassPrior(area=0.08, depth=0.35),
    "tv, television": ClassPrior(has_top=False, length=1.9, area=0.04),
    "window, blinds, curtain, decoration, picture, mirror": ClassPrior(has_top=False, area=0.04),
    "object, objects, prop, props, otherprop": ClassPrior(has_top=False),
}
_KINDS = {name: kind for names, kind in _NAMES.items() for name in names.split(", ")}


@lru_cache(maxsize=8)
def class_priors(classes: Sequence[str]) -> Any:
    """A `ClassPrior` of arrays, each indexed by label. Unlabelled pixels are no object."""
    kinds = [_KINDS.get(name.lower().replace("_", " "), ClassPrior()) for name in classes]
    kinds += [ClassPrior(is_object=False)] * (256 - len(kinds))
    return ClassPrior._make(np.array(column) for column in zip(*kinds, strict=True))
