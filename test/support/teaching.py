"""A room with a thing that no model knows, and labels for it as a user would draw them."""

import json

import cv2
import numpy as np

from semseg_ros.render.furniture import Block, Piece
from semseg_ros.render.room import LIVING_ROOM, Room

RED, BLACK, WHITE = (200, 24, 24), (20, 20, 22), (235, 235, 225)
EXTINGUISHER = Piece(
    "object",
    position=(0.4, 0.55, 0),
    yaw=0,
    blocks=(
        Block((-0.1, 0.1), (-0.1, 0.1), (0, 0.55), RED, grain=0.03, radius=0.09),
        Block((-0.103, 0), (-0.06, 0.06), (0.22, 0.36), WHITE, radius=0.02),
        Block((-0.03, 0.03), (-0.09, 0.05), (0.54, 0.64), BLACK, radius=0.015),
    ),
)
ROOM = Room((EXTINGUISHER, *LIVING_ROOM))


def is_extinguisher(view):
    return view.pieces == 0


def draw_in_labelme(image, mask, name):
    """Save a polygon around `mask` beside the image, as LabelMe does."""
    hull = cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32))[:, 0]
    shape = {"label": name, "points": hull.tolist(), "group_id": None, "shape_type": "polygon"}
    content = {
        "version": "5.7.0",
        "flags": {},
        "shapes": [shape | {"flags": {}, "description": "", "mask": None}],
        "imagePath": image.name,
        "imageData": None,
        "imageHeight": mask.shape[0],
        "imageWidth": mask.shape[1],
    }
    image.with_suffix(".json").write_text(json.dumps(content))
