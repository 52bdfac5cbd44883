"""Colour, depth and label images, in files or in memory.

Pillow does the decoding because it tells an image's size before it allocates the pixels, and
raises on a truncated one where OpenCV may fill in grey.
"""

import math
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from semseg_ros.common.array_types import Array, Float32Array, UInt8Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError, FrameError, SettingsError
from semseg_ros.frame import check_image_size, depth_in_meters

_FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP", "WEBP")
_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, EOFError, Image.DecompressionBombError)


def decode_image(content: bytes | memoryview, name: str) -> Array:
    """The pixels of an encoded image: HxW uint8, uint16, int32 or float32, or uint8 HxWx3 RGB.

    `name` stands for the image in errors.
    """
    return _pixels(BytesIO(content), name)


def read_color(path: Path) -> UInt8Array:
    """uint8 HxWx3 RGB."""
    pixels = _pixels(path, str(path))
    if pixels.dtype != np.uint8:
        raise FileError(
            f"{path} has one {pixels.dtype} channel, as depth does: give an 8-bit colour image"
        )
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)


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
