"""Colour, depth and label images, in files or in memory.

Pillow does the decoding because it tells an image's size before it allocates the pixels, and
raises on a truncated one where OpenCV may fill in grey.
"""

import math
import struct
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from semseg_ros.common.array_types import Array, Float32Array, UInt8Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError, FrameError, SettingsError
from semseg_ros.frame import check_image_size, depth_in_meters

_FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP", "WEBP")
_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, EOFError, Image.DecompressionBombError)
_ORIENTATION_TAG = 274
# EXIF orientation: whether to mirror left and right, and the quarter turns anticlockwise after it.
_ORIENTATIONS = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}
_DEPTH_EDGE = 0.05  # of the depth
_CLEARLY_BETTER = 1.2  # times the colour gradient at depth edges


def decode_image(content: bytes | memoryview, name: str) -> Array:
    """The pixels of an encoded image: HxW uint8, uint16, int32 or float, or uint8 HxWx3 RGB.

    `name` stands for the image in errors.
    """
    return _pixels(BytesIO(content), name)


def read_color(path: Path) -> UInt8Array:
    """uint8 HxWx3 RGB, turned as its EXIF tag says, which is how viewers and OpenCV show it."""
    return _as_shown(_stored_color(path), path)


def read_color_and_depth(
    color_path: Path, depth_path: Path, units_per_meter: float | None = None
) -> tuple[UInt8Array, Float32Array]:
    """A phone stores depth as the sensor lay, with no tag. Its colour then stays as stored too."""
    stored, depth = _stored_color(color_path), read_depth(depth_path, units_per_meter)
    shown = _as_shown(stored, color_path)
    if shown is not stored and _fit(stored, depth) > _CLEARLY_BETTER * _fit(shown, depth):
        return stored, depth
    return shown, depth


def _stored_color(path: Path) -> UInt8Array:
    pixels = _pixels(path, str(path))
    if pixels.dtype != np.uint8:
        raise FileError(
            f"{path} has one {pixels.dtype} channel, as depth does: give an 8-bit colour image"
        )
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)


def _as_shown(stored: UInt8Array, path: Path) -> UInt8Array:
    orientation = _orientation(path)
    if orientation not in _ORIENTATIONS:
        return stored
    mirrored, turns = _ORIENTATIONS[orientation]
    return np.ascontiguousarray(np.rot90(stored[:, ::-1] if mirrored else stored, turns))


def _orientation(path: Path) -> int:
    with suppress(*_DAMAGE, struct.error), Image.open(path, formats=_FORMATS) as image:
        if image.format != "TIFF":  # Pillow has turned that already.
            return image.getexif().get(_ORIENTATION_TAG, 1)
    return 1


def _fit(rgb: UInt8Array, depth: Float32Array) -> float:
    """How well the images belong together: 0 if their sizes differ, and more where edges meet."""
    if rgb.shape[:2] != depth.shape:
        return 0
    window = np.ones((3, 3), np.uint8)
    readings = np.nan_to_num(depth, posinf=0, neginf=0)
    is_edge = cv2.morphologyEx(readings, cv2.MORPH_GRADIENT, window) > _DEPTH_EDGE * readings
    gradient = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, window)
    return 1 + float(gradient[is_edge].sum()) / max(int(is_edge.sum()), 1)


def read_depth(path: Path, units_per_meter: float | None = None) -> Float32Array:
    """float32 HxW metres. By default whole numbers are millimetres and floats are metres."""
    if units_per_meter is not None and not 0 < units_per_meter < math.inf:
        raise SettingsError(
            f"the depth scale is {units_per_meter}: give units per metre, 1000 for millimetres"
        )
    pixels = _pixels(path, str(path))
    if pixels.ndim != 2 or pixels.dtype == np.uint8:
        raise FileError(
            f"{path} is an 8-bit picture, which holds no distances: "
            "give depth as a 16-bit PNG or a float TIFF"
        )
    usual_units = 1 if pixels.dtype.kind == "f" else 1000
    return depth_in_meters(pixels, units_per_meter or usual_units)


def read_labels(path: Path) -> Array:
    """HxW whole-number class ids. Those of a palette image are its indices."""
    pixels = _pixels(path, str(path), keep_indices=True)
    if pixels.ndim == 3 and (pixels == pixels[..., :1]).all():
        return pixels[..., 0].copy()
    if pixels.ndim != 2 or pixels.dtype.kind == "f":
        raise FileError(
            f"{path} holds colours or floats: give labels as a grey or palette PNG of class ids"
        )
    return pixels


def write_image(path: Path, pixels: Array) -> None:
    """Write uint8 HxWx3 RGB, or uint8 or uint16 HxW, in the format that the suffix names."""
    with atomic_write(path) as scratch:
        try:
            Image.fromarray(pixels).save(scratch)
        except ValueError as error:
            raise FileError(f"cannot write {path}: {error}; end the name in .png") from error


def _pixels(source: Path | BytesIO, name: str, keep_indices: bool = False) -> Array:
    try:
        if (doubles := _float64_tiff(source)) is not None:
            return doubles
        with Image.open(source, formats=_FORMATS) as image:
            check_image_size(*image.size)
            image.load()  # NumPy before 1.23 would swallow a decoding error.
            if image.mode.startswith("I;16") or (image.mode == "I" and image.format != "TIFF"):
                return np.array(image).astype(np.uint16, copy=False)
            if keep_indices and image.mode == "1":
                return np.array(image.convert("L")) // 255
            if image.mode in ("RGB", "L", "I", "F") or (keep_indices and image.mode == "P"):
                return np.array(image)
            return np.array(image.convert("RGB"))
    except FrameError as error:
        raise FileError(f"{name}: {error}") from error
    except UnidentifiedImageError as error:
        raise FileError(
            f"{name} is damaged or is not an image: give one of {', '.join(_FORMATS)}"
        ) from error
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(f"cannot read {name}: {reason}") from error


def _float64_tiff(source: Path | BytesIO) -> Array | None:
    """The pixels of a TIFF of 64-bit floats, which Pillow cannot decode; None for other images."""
    with source.open("rb") if isinstance(source, Path) else BytesIO(source.getvalue()) as file:
        start = file.read(8)
        if len(start) < 8 or start[:4] not in (b"II*\0", b"MM\0*"):
            return None
        tags = TiffImagePlugin.ImageFileDirectory_v2(start)
        file.seek(tags.next or 0)
        tags.load(file)
        if tags.get(TiffImagePlugin.BITSPERSAMPLE) != (64,):
            return None
        width, height = TiffImagePlugin.IMAGEWIDTH, TiffImagePlugin.IMAGELENGTH
        check_image_size(tags.get(width, 0), tags.get(height, 0))
        file.seek(0)
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels are cut short or damaged")
    return pixels
