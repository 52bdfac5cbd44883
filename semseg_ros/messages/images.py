"""Image and CompressedImage messages."""

import struct

import cv2
import numpy as np

from semseg_ros.common.array_types import Array, Float32Array, UInt8Array
from semseg_ros.errors import StreamError
from semseg_ros.frame import check_depth_unit, check_image_size, depth_in_meters
from semseg_ros.io.image_files import decode_image
from semseg_ros.messages.cdr import Message, new
from semseg_ros.messages.rvl import decode_rvl
from semseg_ros.messages.zstd_images import is_zstd, packed_encoding, unpack_zstd

# Encoding: sample type, channels, conversion to RGB. OpenCV names a Bayer pattern by its second
# row and ROS by its first.
_COLOR: dict[str, tuple[str, int, int | None]] = {
    "rgb8": ("u1", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "mono8": ("u1", 1, cv2.COLOR_GRAY2RGB),
    "8uc1": ("u1", 1, cv2.COLOR_GRAY2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2RGB),
}
_DEPTH = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
_DEPTH_HEADER = struct.Struct("<iff")


def encoding_of(message: Message) -> str:
    """The encoding of an image, or the one that it had before it was compressed, in lower case."""
    if is_zstd(message):
        return packed_encoding(message).lower()
    text = message.encoding if hasattr(message, "encoding") else message.format.split(";")[0]
    return text.strip().lower()


def is_depth(message: Message) -> bool:
    return encoding_of(message) in _DEPTH or "compressedDepth" in getattr(message, "format", "")


def decode_color(message: Message) -> UInt8Array:
    """uint8 HxWx3 RGB."""
    message = unpack_zstd(message) if is_zstd(message) else message
    encoding = encoding_of(message)
    if hasattr(message, "format"):
        pixels = decode_image(message.data.data, "the compressed colour image")
        if pixels.dtype != np.uint8:
            raise StreamError(f"the colour image holds {pixels.dtype}: are the topics swapped?")
        if pixels.ndim == 3:
            return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if _is_swapped(message) else pixels
        encoding = encoding if encoding in _COLOR and "bayer" in encoding else "mono8"
    elif encoding in _COLOR:
        pixels = _raw_pixels(message, *_COLOR[encoding][:2])
    else:
        raise StreamError(
            f"the colour encoding is {message.encoding!r:.40}: use one of {', '.join(_COLOR)}"
        )
    conversion = _COLOR[encoding][2]
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        size = f"{pixels.shape[1]}x{pixels.shape[0]}"
        raise StreamError(f"a {encoding} image cannot be {size}: use an even size") from error


def _is_swapped(message: Message) -> bool:
    """Whether image_transport gave RGB to OpenCV's encoder, which takes its input for BGR.

    It converts for JPEG and PNG, and then says `compressed bgr8`, but not for TIFF.
    """
    words = message.format.lower().partition(";")[2].split()
    return encoding_of(message) in ("rgb8", "rgba8") and words == ["tiff", "compressed"]


def is_float_depth(message: Message) -> bool:
    return encoding_of(message) in ("32fc1", "64fc1")


def decode_depth(message: Message, unit: float = 0.001) -> Float32Array:
    """float32 HxW metres. `unit` is the metres in a step of 16-bit depth; floats are metres."""
    message = unpack_zstd(message) if is_zstd(message) else message
    if hasattr(message, "format"):
        pixels = _compressed_depth(message)
    elif encoding_of(message) in _DEPTH:
        pixels = _raw_pixels(message, _DEPTH[encoding_of(message)], 1)[..., 0]
    else:
        raise StreamError(
            f"the depth encoding is {message.encoding!r:.40}: use 16UC1 or mono16 "
            "(millimetres), or 32FC1 (metres)"
        )
    depth = depth_in_meters(pixels, 1 if pixels.dtype.kind == "f" else 1 / unit)
    check_depth_unit(depth)
    return depth


def _raw_pixels(message: Message, sample: str, channels: int) -> Array:
    check_image_size(message.width, message.height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + sample)
    check_length(message, message.step, message.width * channels * dtype.itemsize)
    shape = (message.height, message.width, channels)
    strides = (message.step, channels * dtype.itemsize, dtype.itemsize)
    return np.ndarray(shape, dtype, message.data, 0, strides)


def check_length(message: Message, step: int, row: int) -> None:
    if step < row or len(message.data) < step * message.height:
        raise StreamError(
            f"a {message.width}x{message.height} message with rows of {row} bytes has a step of "
            f"{step} and {len(message.data)} bytes of data: it is cut short or its sizes are "
            "wrong; check its publisher"
        )


def _compressed_depth(message: Message) -> Array:
    has_header = "compressedDepth" in message.format
    content = message.data.data[_DEPTH_HEADER.size if has_header else 0 :]
    pixels: Array
    if has_header and "rvl" in message.format.lower():
        pixels = decode_rvl(content)
    else:
        pixels = decode_image(content, "the compressed depth image")
    if pixels.ndim != 2 or pixels.dtype == np.uint8:
        raise StreamError(
            f"depth in the format {message.format!r:.40} has 8 bits, which hold no distances: "
            "use the compressedDepth transport"
        )
    if not has_header or encoding_of(message) != "32fc1":
        return pixels
    _, scale, offset = _DEPTH_HEADER.unpack_from(message.data.data)
    with np.errstate(all="ignore"):
        return np.where(pixels > 0, scale / (pixels.astype(np.float32) - offset), np.float32(0))


def image(header: Message, pixels: Array, encoding: str) -> Message:
    data = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    height, width = pixels.shape[:2]
    return new(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        step=len(data) // height,
        data=data,
    )
