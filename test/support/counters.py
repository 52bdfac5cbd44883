"""Counters that turn corners."""

import numpy as np

from semseg_ros.render.furniture import Block, Piece

_COLOR = (128, 80, 46)
_BACK = Block((1.4, 2.0), (-1.4, 1.4), (0, 0.9), _COLOR)
_LEFT = Block((-0.3, 1.4), (0.8, 1.4), (0, 0.9), _COLOR)
_RIGHT = Block((-0.3, 1.4), (-1.4, -0.8), (0, 0.9), _COLOR)
ARMS = {"L": (_BACK, _LEFT), "U": (_BACK, _LEFT, _RIGHT)}


def counter(shape, name="furniture", yaw=0.0):
    return Piece(name, (0, 0, 0), yaw, ARMS[shape])


def covers_the_aisle(piece, objects):
    """Whether a box holds one of some points of the free floor between the arms."""
    aisle = np.array([(0.5, 0, 0, 1), (1.0, 0.4, 0, 1), (1.0, -0.4, 0, 1)]) @ piece.pose()[:3].T
    return any(
        (abs((aisle - found.center) @ found.rotation)[:, :2] < found.size[:2] / 2).all(1).any()
        for found in objects
    )
