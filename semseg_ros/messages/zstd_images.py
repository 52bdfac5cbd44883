"""The `zstd` image transport: an Image's fields, then its compressed rows."""

import struct
import zlib

import numpy as np

from semseg_ros.common import zstandard
from semseg_ros.errors import StreamError
from semseg_ros.frame import MAX_PIXELS, check_image_size
from semseg_ros.messages.cdr import Message, new

_FIELDS = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_MAX_ENCODING = 40  # bytes
_MAX_BYTES = 8 * MAX_PIXELS
_GZIP_OR_ZLIB = zlib.MAX_WBITS + 32


def is_zstd(message: Message) -> bool:
    return getattr(message, "format", "").strip().lower() == "zstd"


def packed_encoding(message: Message) -> str:
    """The encoding of the image inside; empty if the message is too short to say."""
    start = message.data[: _FIELDS.size + _MAX_ENCODING].tobytes()
    if len(start) < _FIELDS.size:
        return ""
    length = _FIELDS.unpack_from(start)[-1]
    return start[_FIELDS.size :][:length].decode("latin-1")


def unpack_zstd(message: Message) -> Message:
    """The Image inside. Whoever reads its pixels checks that they are all there."""
    encoding = packed_encoding(message)
    if not encoding:
        raise StreamError("the zstd image is cut short: check its publisher")
    height, width, is_bigendian, step, length = _FIELDS.unpack_from(message.data.data)
    check_image_size(width, height)
    size = step * height
    if not 0 < size <= _MAX_BYTES:
        raise StreamError(f"the {width}x{height} zstd image has a step of {step}: it is damaged")
    content = message.data.data[_FIELDS.size + length :]
    try:
        if content[:4] == zstandard.MAGIC:
            rows = zstandard.decompress(content, size)
        else:  # Whatever its name says, zstd_image_transport compresses with zlib.
            rows = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(content, size)
    except (zlib.error, ValueError) as error:
        raise StreamError(f"the zstd image is damaged ({error}): check its publisher") from error
    return new(
        "sensor_msgs/Image",
        header=message.header,
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=is_bigendian,
        step=step,
        data=np.frombuffer(rows, np.uint8),
    )
