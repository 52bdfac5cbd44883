"""Objects' boxes, drawn in perspective over a picture, each with its name."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from semseg_ros.common.array_types import UInt8Array
from semseg_ros.frame import MIN_DEPTH, Camera
from semseg_ros.render.overlay import caption_font, on_one_line
from semseg_ros.scene.objects.scene_object import BOX_EDGES, SceneObject

_FONT_SIZE = 12  # Pixels.
_LUMA = np.array([0.299, 0.587, 0.114])
_MAX_DARK_LUMA = 140  # Names on darker colours are white.


def with_boxes(
    picture: UInt8Array, objects: Sequence[SceneObject], camera: Camera, colors: UInt8Array
) -> UInt8Array:
    """The objects are in the optical frame of `camera`. Small ones are drawn over large ones."""
    picture = picture.copy()
    captions = []
    for found in sorted(objects, key=lambda found: -np.prod(found.size)):
        x, y, z = found.corners().T
        pixels = np.column_stack(camera.project(x, y, np.maximum(z, MIN_DEPTH)))
        pixels = np.round(pixels).astype(np.int32)
        color = tuple(colors[found.label].tolist())
        lines = list(pixels[BOX_EDGES])
        cv2.polylines(picture, lines, isClosed=False, color=color, lineType=cv2.LINE_AA)
        captions.append((on_one_line(found.name), pixels[pixels[:, 1].argmin()], color))

    canvas, font = Image.fromarray(picture), caption_font(_FONT_SIZE)
    draw = ImageDraw.Draw(canvas)
    for name, (x, y), color in captions:
        width, height = font.getlength(name) + 2, _FONT_SIZE + 2
        left = max(min(x - width / 2, canvas.width - width), 0)
        top = max(min(y, canvas.height) - height, 0)
        draw.rectangle((left, top, left + width, top + height), fill=color)
        ink = "white" if _LUMA @ color < _MAX_DARK_LUMA else "black"
        draw.text((left + 1, top), name, fill=ink, font=font)
    return np.array(canvas)
