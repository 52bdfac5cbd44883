"""What a class's name says about its objects. Other names get the defaults of `ClassPrior`."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float64Array
from semseg_ros.frame import UNLABELLED

SEAT_LENGTH = 1.0  # m. Objects of classes up to this long stand close together and have gaps.


class ClassPrior(NamedTuple):
    is_object: bool = True
    stands_on_floor: bool = False  # Even when its legs are hidden.
    has_top: bool = True  # A level surface on it is a place to put things.
    max_length: float = math.inf  # m. Anything longer is two objects.
    min_area: float = 0.003  # m2 facing the camera, times confidence. Less is an outlier.
    min_depth: float = 0.0  # m from front to back, for when only the front shows.
    min_width: float = math.inf  # m. If finite, things side by side are separated at their seams.


class PriorTable(NamedTuple):
    """The fields of `ClassPrior` as arrays, indexed by label."""

    is_object: BoolArray
    stands_on_floor: BoolArray
    has_top: BoolArray
    max_length: Float64Array
    min_area: Float64Array
    min_depth: Float64Array
    min_width: Float64Array


_PRIORS_BY_NAMES = {
    "background, void": ClassPrior(is_object=False),
    "floor, wall, ceiling, structure, otherstructure, ground, floor mat": ClassPrior(
        is_object=False
    ),
    "chair, stool": ClassPrior(stands_on_floor=True, has_top=False, max_length=0.85, min_area=0.05),
    "toilet": ClassPrior(has_top=False, max_length=1.0, min_area=0.05),
    "person": ClassPrior(has_top=False, max_length=1.0, min_area=0.05, min_width=0.28),
    "sofa, couch": ClassPrior(stands_on_floor=True, has_top=False, max_length=3.5, min_area=0.15),
    "bed": ClassPrior(stands_on_floor=True, has_top=False, max_length=2.7, min_area=0.2),
    "table, desk": ClassPrior(stands_on_floor=True, max_length=4.0, min_area=0.05),
    "counter": ClassPrior(stands_on_floor=True, max_length=6.0, min_area=0.05, min_depth=0.5),
    "night stand, dresser": ClassPrior(
        stands_on_floor=True, max_length=2.2, min_area=0.05, min_depth=0.35
    ),
    "bookshelf, refrigerator, refridgerator": ClassPrior(
        has_top=False, min_area=0.12, min_depth=0.3
    ),
    "door, dishwasher, oven": ClassPrior(has_top=False, min_area=0.12),
    "furniture, otherfurniture, cabinet, shelves": ClassPrior(min_area=0.08, min_depth=0.35),
    "tv, television": ClassPrior(has_top=False, max_length=1.9, min_area=0.04),
    "window, blinds, curtain, decoration, picture, mirror": ClassPrior(
        has_top=False, min_area=0.04
    ),
    "object, objects, prop, props, otherprop": ClassPrior(has_top=False, min_width=0.07),
    "bottle, cup, mug, jar, vase, toilet paper, paper towel": ClassPrior(
        has_top=False, max_length=0.4, min_area=0.001, min_width=0.045
    ),
    "remote control, telephone, faucet, shoe": ClassPrior(
        has_top=False, max_length=0.45, min_area=0.001
    ),
    "bowl, plate, plant pot, tissue box, speaker, stuffed animal": ClassPrior(
        has_top=False, max_length=0.7, min_width=0.1
    ),
    "book, books, paper, box, bag, backpack, basket, garbage bin, pillow": ClassPrior(
        has_top=False, min_width=0.16
    ),
    "monitor": ClassPrior(has_top=False, max_length=0.85, min_area=0.02),
    "laptop, keyboard, computer, coffee machine": ClassPrior(
        has_top=False, max_length=0.7, min_area=0.005
    ),
    "microwave, printer": ClassPrior(max_length=0.9, min_area=0.02),
    "plant, flower, lamp, light, fan": ClassPrior(has_top=False),
}
_PRIORS = {name: prior for names, prior in _PRIORS_BY_NAMES.items() for name in names.split(", ")}


@lru_cache(maxsize=8)
def class_priors(classes: tuple[str, ...]) -> PriorTable:
    """The priors of every uint8 label. Unlabelled pixels are no object."""
    names = [name.lower().replace("_", " ").strip() for name in classes]
    priors = [_PRIORS.get(name, ClassPrior()) for name in names]
    priors += [ClassPrior(is_object=False)] * (UNLABELLED + 1 - len(priors))
    columns = {
        field: np.array([getattr(prior, field) for prior in priors]) for field in ClassPrior._fields
    }
    return PriorTable(**columns)
