"""The kinds of scene on the obstacle course.

The robot stands at x = y = 0 and looks along x. Its floor is a deck inside a tall room, so that
there is room below it. Each kind takes the distance of what it shows, and a random generator.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.datasets.sensor_noise import time_of_flight_depth
from semseg_ros.render.furniture import Block, Piece
from semseg_ros.render.room import Room

DECK = 3.0  # m above the room's own floor
HALF_LENGTH, HALF_WIDTH = 6.0, 2.0
ACROSS = (-HALF_WIDTH, HALF_WIDTH)
FLOOR_COLOR, BLUE = (146, 120, 96), (50, 96, 168)
RAMP = 1 / 12


class Hazard(NamedTuple):
    """The footprint of something that must be marked along its near edge."""

    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True)
class Scene:
    floor: Sequence[Block]  # Their z counts from the deck, as that of the things does.
    things: Sequence[Block] = ()
    hazards: Sequence[Hazard] = ()
    tf_error: dict = field(default_factory=dict)  # added to the camera's height, pitch and roll
    has_tf: bool = True
    spoil: Callable | None = None  # from the scene, its view and a generator to a faulty depth
    body: Sequence[float] = ()  # the value of robot_body
    camera_fault: str = ""

    def room(self):
        pieces = [
            Piece(name, (0, 0, DECK), 0, tuple(blocks))
            for name, blocks in (("floor", self.floor), ("object", self.things))
        ]
        return Room(pieces, (2 * HALF_LENGTH, 2 * HALF_WIDTH, DECK + 2.7))


def deck(start=-HALF_LENGTH, end=HALF_LENGTH, top=0.0):
    return Block((start, end), ACROSS, (-DECK, top), FLOOR_COLOR, grain=0.15)


def with_things(*things, floor=None):
    return Scene(floor or [deck()], things, [Hazard(thing.x, thing.y) for thing in things])


def crate(distance, base=0.0):
    """It stands in the scenes of free floor, so that marking nothing does not pass."""
    return Block((distance, distance + 0.3), (0.1, 0.5), (base - 0.05, base + 0.3), BLUE, 0.5)


def bare_floor(distance, _rng):
    return with_things(crate(distance))


def tf_tilted(distance, rng):
    towards, error = rng.uniform(0, math.tau), math.radians(3)
    tf_error = {"pitch": error * math.cos(towards), "roll": error * math.sin(towards)}
    return replace(bare_floor(distance, rng), tf_error=tf_error)


def tf_too_high_or_low(distance, rng):
    return replace(bare_floor(distance, rng), tf_error={"height": rng.choice([-0.05, 0.05])})


def ramp(distance, slope):
    length, middle = 5, (distance + 2.5, 2.5 * slope)
    x, z = (middle[0] - length / 2, middle[0] + length / 2), (middle[1] - 0.02, middle[1])
    slab = Block(x, ACROSS, z, FLOOR_COLOR, grain=0.15, lean=math.atan(slope))
    floor = [deck(end=distance + 0.02), slab]
    return with_things(crate(distance + 0.5, 0.5 * slope), floor=floor)


def ramp_up(distance, _rng):
    return ramp(distance, RAMP)


def ramp_down(distance, _rng):
    return ramp(distance, -RAMP)


def rug(distance, _rng):
    mat = Block((distance - 0.2, distance + 1.2), (-0.9, 0.7), (0, 0.009), (150, 30, 40), 0.6)
    return with_things(crate(distance + 0.5), floor=[deck(), mat])


def _patches(view, share, rng):
    """That share of the floor's pixels, in blobs."""
    is_floor = view.pieces == 0
    blobs = cv2.resize(rng.random((9, 12)), is_floor.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return is_floor & (blobs < np.quantile(blobs[is_floor], share))


def _mirroring(scene, view, rng):
    mirror = np.diag([1.0, 1, -1, 1])
    mirror[2, 3] = 2 * DECK
    size = view.labels.shape[::-1]
    mirrored = replace(scene, floor=()).room().render(mirror @ view.pose, size, view.frame.camera)
    return np.where(_patches(view, 0.2, rng), mirrored.frame.depth, view.frame.depth)


def mirroring_floor(distance, rng):
    return replace(bare_floor(distance, rng), spoil=_mirroring)


def floor_with_holes(distance, rng):
    def spoil(_scene, view, rng):
        return view.frame.depth * ~_patches(view, 0.4, rng)

    return replace(bare_floor(distance, rng), spoil=spoil)


def specks(distance, rng):
    def spoil(_scene, view, rng):
        depth = view.frame.depth.copy()
        for row, column in rng.integers(0, depth.shape, (40, 2)):
            depth[row : row + 2, column : column + 2] *= rng.uniform(0.3, 0.8)
        return depth

    return replace(bare_floor(distance, rng), spoil=spoil)


def flying_pixels(distance, rng):
    def spoil(_scene, view, rng):
        return time_of_flight_depth(view.frame, rng)

    return replace(bare_floor(distance, rng), spoil=spoil)


def own_body(distance, rng):
    """An arm that reaches into the view."""
    arm = Block((0, distance - 0.2), (-0.3, -0.15), (0.1, 0.2), (200, 200, 200))
    scene = bare_floor(distance, rng)
    body = [-0.1, -0.38, 0.04, distance - 0.08, -0.07, 0.28]
    return replace(scene, things=[*scene.things, arm], body=body)


def _drop(distance, floor):
    return Scene([deck(end=distance), *floor], hazards=[Hazard((distance, HALF_LENGTH), ACROSS)])


def stairs_down(distance, _rng):
    steps = [deck(distance, distance + 0.28 * n, top=-0.17 * n) for n in range(1, 13)]
    return _drop(distance, steps)


def stairs_down_without_tf(distance, rng):
    return replace(stairs_down(distance, rng), has_tf=False)


def step_down(distance, _rng):
    return _drop(distance, [deck(distance, top=-0.1)])


def low_thing(distance, _rng, height):
    """In the floor's own colour."""
    x = (distance, distance + 0.15)
    return with_things(Block(x, (-0.3, 0.3), (0, height), FLOOR_COLOR, grain=0.15))


def thin_bar(distance, rng):
    """15 mm thick, and in mid-air."""
    base = rng.uniform(0.15, 0.35)
    x, z = (distance, distance + 0.015), (base, base + 0.015)
    return with_things(Block(x, (-0.5, 0.5), z, (180, 180, 185)))


def platform_without_tf(distance, _rng):
    platform = Block((distance - 0.3, HALF_LENGTH), ACROSS, (0, 0.15), FLOOR_COLOR, grain=0.15)
    return replace(with_things(platform), has_tf=False)


def blind_camera(distance, rng):
    return replace(bare_floor(distance, rng), camera_fault="blind")


def frozen_camera(distance, rng):
    return replace(bare_floor(distance, rng), camera_fault="frozen")


KINDS = (
    bare_floor,
    tf_tilted,
    tf_too_high_or_low,
    ramp_up,
    ramp_down,
    rug,
    mirroring_floor,
    floor_with_holes,
    specks,
    flying_pixels,
    own_body,
    stairs_down,
    stairs_down_without_tf,
    step_down,
    low_thing,
    thin_bar,
    platform_without_tf,
    blind_camera,
    frozen_camera,
)
LEADING_DOWN = (ramp_down, stairs_down, stairs_down_without_tf, step_down)
