"""Transports that a recorded bag may be stuck with, packed as image_transport_plugins does."""

import gzip
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.messages import OPTICAL, START

from semseg_ros import SemsegError
from semseg_ros.common.zstandard import zstd
from semseg_ros.messages.cdr import header, new
from semseg_ros.messages.images import decode_color, decode_depth, is_depth
from semseg_ros.messages.rvl import decode_rvl

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
DEPTH = np.where(RGB[..., 0] > 60, 1000 + 9 * RGB[..., 1].astype(np.uint16), 0).astype(np.uint16)


def message(description, content):
    data = np.frombuffer(content, np.uint8)
    fields = {"header": header(START, OPTICAL), "format": description, "data": data}
    return new("sensor_msgs/CompressedImage", **fields)


def rvl(pixels):
    flat, numbers, previous, start = pixels.ravel().tolist(), [], 0, 0
    while start < len(flat):
        first = next((i for i in range(start, len(flat)) if flat[i]), len(flat))
        end = next((i for i in range(first, len(flat)) if not flat[i]), len(flat))
        numbers += [first - start, end - first]
        for reading in flat[first:end]:
            delta, previous = reading - previous, reading
            numbers.append(2 * delta if delta >= 0 else -2 * delta - 1)
        start = end
    digits = ""
    for number in numbers:
        *more, last = (int(digit) for digit in reversed(f"{number:o}"))
        digits += "".join(f"{digit | 8:x}" for digit in more) + str(last)
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *pixels.shape[::-1], *words)


def zstd_message(pixels, encoding, compress=gzip.compress):
    fields = struct.pack("<IIBII", *pixels.shape[:2], 0, pixels[0].nbytes, len(encoding))
    return message("zstd", fields + encoding.encode() + compress(pixels.tobytes()))


@pytest.mark.bounds
@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_gives_back_every_pixel(pixels):
    assert np.array_equal(decode_rvl(rvl(pixels)), pixels)


@pytest.mark.bounds
@given(st.binary(max_size=40))
def test_any_bytes_are_an_rvl_image_or_are_refused(content):
    try:
        outcome = decode_rvl(struct.pack("<II", 3, 2) + content).shape
    except SemsegError as error:
        outcome = str(error)
    assert outcome == (2, 3) or "cut short or damaged" in outcome


def test_rvl_holds_millimetres_or_inverse_depth():
    plain = message("16UC1; compressedDepth rvl", bytes(12) + rvl(DEPTH))
    assert np.array_equal(decode_depth(plain), DEPTH / np.float32(1000))
    inverse = struct.pack("<iff", 0, 4200, -100) + rvl(np.array([[2000, 0]]))
    assert decode_depth(message("32FC1; compressedDepth rvl", inverse)).tolist() == [[2, 0]]


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_the_zstd_transport_carries_colour_and_depth(compress):
    color, depth = zstd_message(RGB, "bgr8", compress), zstd_message(DEPTH, "16UC1", compress)
    assert (is_depth(color), is_depth(depth)) == (False, True)
    assert np.array_equal(decode_color(color), RGB[..., ::-1])
    assert np.array_equal(decode_depth(depth), DEPTH / np.float32(1000))


@pytest.mark.parametrize("length", [3, 19, 40])
def test_a_cut_zstd_image_is_refused(length):
    with pytest.raises(SemsegError, match=r"cut short|encoding"):
        decode_color(message("zstd", zstd_message(RGB, "rgb8").data[:length].tobytes()))


def test_a_huge_size_is_refused_before_anything_is_unpacked():
    with pytest.raises(SemsegError, match="megapixels"):
        decode_rvl(struct.pack("<II", 60000, 60000))
    with pytest.raises(SemsegError, match="step of 4000000000"):
        decode_color(message("zstd", struct.pack("<IIBII", 9, 9, 0, 4 * 10**9, 4) + b"rgb8"))


@pytest.mark.parametrize(
    ("description", "given_to_opencv"),
    [
        ("rgb8; tiff compressed ", RGB),
        ("rgba8; tiff compressed ", np.dstack([RGB, np.full((6, 8), 255, np.uint8)])),
        ("bgr8; tiff compressed ", RGB[..., ::-1]),
        ("rgb8; png compressed bgr8", RGB[..., ::-1]),
    ],
)
def test_red_stays_red_in_every_compressed_format(description, given_to_opencv):
    content = cv2.imencode(f".{description.split()[1]}", given_to_opencv)[1].tobytes()
    assert np.array_equal(decode_color(message(description, content)), RGB)
