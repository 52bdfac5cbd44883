import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rosbags.highlevel import AnyReader
from support.messages import colored_cloud, compressed, image

from semseg_ros import SemsegError
from semseg_ros.messages.cdr import deserialize, serialize
from semseg_ros.messages.images import decode_color, decode_depth
from semseg_ros.messages.point_clouds import decode_points

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
ALPHA = np.full((6, 8, 1), 255, np.uint8)
WALL = np.full((6, 8), 2000, np.uint16)
SIZES = st.tuples(st.integers(1, 9), st.integers(1, 9))


@pytest.mark.parametrize(
    "message",
    [
        image(WALL, "16UC1"),
        image(WALL, "mono16", padding=3),
        image(WALL, "16UC1", big_endian=True),
        image(np.full((6, 8), 2, np.float32), "32FC1", padding=8, big_endian=True),
        compressed(WALL, "16UC1; png compressed "),
        compressed(WALL, "16UC1; tiff compressed", "TIFF"),
        compressed(WALL, "16UC1; compressedDepth", prefix=b"junk" * 3),
        compressed(WALL, "32FC1; compressedDepth png", prefix=struct.pack("<iff", 0, 4200, -100)),
    ],
)
def test_one_wall_is_the_same_in_every_encoding(message):
    assert np.array_equal(decode_depth(message), np.full((6, 8), 2, np.float32))


@pytest.mark.parametrize(
    "message",
    [
        image(RGB, "rgb8", padding=5),
        image(RGB[..., ::-1], "bgr8"),
        image(np.dstack([RGB, ALPHA]), "rgba8"),
        image(np.dstack([RGB[..., ::-1], ALPHA]), "bgra8", padding=1),
        compressed(RGB, "bgr8; png compressed bgr8"),
    ],
)
def test_one_scene_is_the_same_in_every_channel_order(message):
    assert np.array_equal(decode_color(message), RGB)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_mosaic_keeps_its_colour(pattern):
    color = {"r": 200, "g": 100, "b": 30}
    mosaic = np.tile(np.array([color[c] for c in pattern], np.uint8).reshape(2, 2), (3, 4))
    name = f"bayer_{pattern}8"
    for message in (image(mosaic, name), compressed(mosaic, f"{name}; png compressed")):
        assert decode_color(message)[3, 3].tolist() == [200, 100, 30]


@pytest.mark.parametrize(
    ("encoding", "red"), [("yuv422", [90, 81, 240, 81]), ("yuv422_yuy2", [81, 90, 81, 240])]
)
def test_yuv_red_is_red(encoding, red):
    pixels = np.tile(np.array(red, np.uint8).reshape(1, 2, 2), (2, 2, 1))
    assert np.allclose(decode_color(image(pixels, encoding)), [255, 0, 0], atol=2)


def test_a_zero_in_compressed_float_depth_is_a_hole():
    quantised = np.array([[0, 2000]], np.uint16)
    message = compressed(
        quantised, "32FC1; compressedDepth", prefix=struct.pack("<iff", 0, 4200, -100)
    )
    assert decode_depth(message).tolist() == [[0, 2]]


def test_the_depth_unit_applies_to_whole_numbers_only():
    steps = np.array([[10_000, 65535]], np.uint16)
    assert decode_depth(image(steps, "16UC1"), 0.0002).tolist() == [[2, 0]]
    assert decode_depth(image(np.ones((1, 1), np.float32), "32FC1"), 0.0002) == 1


@given(
    SIZES.flatmap(lambda size: arrays(np.uint16, size, elements=st.integers(100, 65534))),
    st.integers(0, 7),
    st.booleans(),
)
def test_depth_survives_any_padding_and_byte_order(pixels, padding, big_endian):
    sent = serialize(image(pixels, "16UC1", padding=padding, big_endian=big_endian))
    assert np.allclose(decode_depth(deserialize(sent, "sensor_msgs/Image")), pixels / 1000)


@given(
    SIZES,
    st.integers(0, 40),
    st.binary(max_size=200),
    st.sampled_from(["rgb8", "bgra8", "yuv422", "bayer_grbg8", "16UC1", "32FC1", "?"]),
)
def test_any_image_is_decoded_to_its_size_or_refused(size, step, content, encoding):
    message = image(RGB, encoding)
    message.height, message.width, message.step = *size, step
    message.data = np.frombuffer(content * 3, np.uint8)
    for decode in (decode_color, decode_depth):
        try:
            assert decode(message).shape[:2] == size
        except SemsegError:
            continue


@pytest.mark.parametrize(
    ("message", "decode"),
    [
        (image(RGB, "rgb8"), decode_color),
        (compressed(RGB, "jpeg", "JPEG"), decode_color),
        (compressed(WALL, "16UC1; compressedDepth png", prefix=bytes(12)), decode_depth),
        (colored_cloud(np.ones((6, 8, 3)), RGB), decode_points),
    ],
)
@given(st.data())
def test_damaged_bytes_raise_only_our_errors(message, decode, draw):
    content = bytearray(serialize(message))
    for place in draw.draw(st.lists(st.integers(0, min(len(content), 200) - 1), max_size=3)):
        content[place] = draw.draw(st.integers(0, 255))
    cut = draw.draw(st.sampled_from([None, None, 3, 30, -9]))
    try:
        decode(deserialize(bytes(content[:cut]), message.__msgtype__))
    except SemsegError:
        return
    assert cut is None


def test_an_image_that_is_cut_short_is_refused_with_its_sizes():
    message = image(RGB, "rgb8")
    message.data = message.data[:100]
    with pytest.raises(SemsegError, match=r"8x6 .* 100 bytes"):
        decode_color(message)


def test_an_image_that_claims_a_huge_size_is_refused():
    message = image(WALL, "16UC1")
    message.width = message.height = 60_000
    with pytest.raises(SemsegError, match=r"60000x60000.*16 megapixels"):
        decode_depth(message)


def test_a_compressed_image_that_claims_a_huge_size_is_refused():
    message = compressed(RGB, "jpeg", "JPEG")
    content = bytearray(message.data)
    struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, 5000, 5000)
    message.data = np.frombuffer(content, np.uint8)
    with pytest.raises(SemsegError, match="5000x5000"):
        decode_color(message)


@pytest.mark.parametrize(
    ("decode", "message", "advice"),
    [
        (decode_depth, image(RGB, "rgb8"), "rgb8.*16UC1"),
        (decode_color, image(WALL, "16UC1"), "16UC1.*rgb8"),
        (decode_color, compressed(WALL, "png"), "swapped"),
        (decode_depth, compressed(RGB[..., 0], "16UC1; jpeg compressed", "JPEG"), "8 bits"),
        (decode_depth, compressed(WALL, "16UC1; compressedDepth rvl"), "megapixels|RVL.*damaged"),
        (decode_depth, image(WALL.astype(np.float32), "32FC1"), "2000 m.*millimetres"),
        (decode_depth, image(WALL // 1000, "16UC1"), "2 mm.*metres"),
        (decode_points, colored_cloud(np.ones((1, 8, 3)), RGB[:1]), "not organised"),
    ],
)
def test_a_refusal_names_the_fix(decode, message, advice):
    with pytest.raises(SemsegError, match=advice):
        decode(message)


def test_a_cloud_gives_its_points_and_colours():
    points = np.random.default_rng(1).random((6, 8, 3), np.float32)
    message = colored_cloud(points, RGB)
    assert all(map(np.array_equal, decode_points(message), (points, RGB)))
    message.fields.pop()
    with pytest.raises(SemsegError, match="needs x, y, z and rgb"):
        decode_points(message)


def test_real_compressed_images_decode_to_their_raw_ones(data):
    found = {}
    for path in (data / "sensors/codec_bags").glob("*.bag"):
        with AnyReader([path]) as reader:
            for connection, _, content in reader.messages():
                found[connection.topic] = reader.deserialize(content, connection.msgtype)
    packed = [topic for topic in found if "compressed" in topic]
    assert len(packed) == 5
    for topic in packed:
        raw = found[topic.rpartition("/")[0]]
        if "/depth/" in topic:
            assert np.array_equal(decode_depth(found[topic]), decode_depth(raw))
        else:
            error = decode_color(found[topic]) - decode_color(raw).astype(np.float32)
            assert np.abs(cv2.blur(error, (8, 8))).mean() < 1  # JPEG loses only the noise.
