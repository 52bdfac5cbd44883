"""RVL, the run-length code of `compressedDepth` (Wilson, 2017)."""

import struct

import numpy as np

from semseg_ros.common.array_types import UInt16Array, UInt32Array
from semseg_ros.common.jit import inline, kernel
from semseg_ros.errors import StreamError
from semseg_ros.frame import check_image_size

_SIZE = struct.Struct("<II")  # width, height
_NIBBLES_A_WORD = 8
_MAX_BITS = 30  # of one number
_MORE_FOLLOWS, _PAYLOAD = 0b1000, 0b0111  # the parts of a nibble


def decode_rvl(content: bytes | memoryview) -> UInt16Array:
    """HxW pixels."""
    if len(content) < _SIZE.size:
        raise StreamError("the RVL depth image is cut short: check its publisher")
    width, height = _SIZE.unpack_from(content)
    check_image_size(width, height)
    count = (len(content) - _SIZE.size) // 4
    words = np.frombuffer(content, "<u4", count, _SIZE.size).astype(np.uint32)
    pixels = np.zeros(width * height, np.uint16)
    if not _decode(words, pixels):
        raise StreamError(
            f"the {width}x{height} RVL depth image is cut short or damaged: check its publisher"
        )
    return pixels.reshape(height, width)


@kernel
def _decode(words: UInt32Array, pixels: UInt16Array) -> bool:
    """Runs of holes alternate with runs of readings, each a difference from the one before."""
    nibble, filled, reading = 0, 0, 0
    while filled < pixels.size:
        holes, nibble = _read_number(words, nibble)
        readings, nibble = _read_number(words, nibble)
        if min(holes, readings) < 0 or filled + holes + readings > pixels.size:
            return False
        filled += holes
        for _ in range(readings):
            zigzag, nibble = _read_number(words, nibble)
            if zigzag < 0:
                return False
            reading += (zigzag >> 1) ^ -(zigzag & 1)
            pixels[filled] = reading
            filled += 1
    return True


@inline
def _read_number(words: UInt32Array, nibble: int) -> tuple[int, int]:
    """The number that starts at a nibble, or -1 if there is none; and the nibble after it."""
    number, bits, more = 0, 0, True
    while more and bits < _MAX_BITS and nibble < words.size * _NIBBLES_A_WORD:
        code = np.int64(words[nibble >> 3]) >> (28 - 4 * (nibble & 7))
        number |= int(code & _PAYLOAD) << bits
        more = bool(code & _MORE_FOLLOWS)
        bits += 3
        nibble += 1
    return -1 if more else number, nibble
