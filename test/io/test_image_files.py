import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from semseg_ros.errors import FileError, SettingsError
from semseg_ros.io.image_files import decode_image, read_color, read_depth, read_labels, write_image

RGB = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
DEPTH = np.random.default_rng(0).integers(0, 9000, (24, 32), np.uint16)


def encoded(pixels, kind):
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, kind)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("pixels", [RGB, DEPTH, RGB[..., 0], DEPTH.astype(np.float32)])
def test_lossless_formats_keep_values_and_type(pixels, kind):
    decoded = decode_image(encoded(pixels, "TIFF" if pixels.dtype.kind == "f" else kind), "it")
    assert decoded.dtype == pixels.dtype
    assert np.array_equal(decoded, pixels)


@pytest.mark.parametrize("mode", ["RGBA", "L", "P", "LA"])
def test_any_8_bit_picture_reads_as_rgb(tmp_path, mode):
    Image.new("RGB", (4, 3), (102, 102, 102)).convert(mode).save(tmp_path / "a.png")
    assert np.array_equal(read_color(tmp_path / "a.png"), np.full((3, 4, 3), 102))


def test_depth_comes_in_metres_and_65535_is_a_hole(tmp_path):
    write_image(tmp_path / "a.png", np.array([[5000, 65535]], np.uint16))
    write_image(tmp_path / "a.tiff", np.array([[1.5]], np.float32))
    assert read_depth(tmp_path / "a.png").tolist() == [[5, 0]]
    assert read_depth(tmp_path / "a.png", 5000).tolist() == [[1, 0]]
    assert read_depth(tmp_path / "a.tiff").tolist() == [[1.5]]
    with pytest.raises(SettingsError, match="scale is 0"):
        read_depth(tmp_path / "a.png", 0)


def test_palette_labels_are_their_indices(tmp_path):
    image = Image.fromarray(np.array([[0, 2, 1]], np.uint8))
    image.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    image.save(tmp_path / "a.png")
    assert read_labels(tmp_path / "a.png").tolist() == [[0, 2, 1]]


@pytest.mark.parametrize(
    ("read", "pixels", "message"),
    [(read_color, DEPTH, "as depth"), (read_depth, RGB, "8-bit"), (read_labels, RGB, "colours")],
)
def test_the_wrong_kind_of_image_is_named(tmp_path, read, pixels, message):
    write_image(tmp_path / "a.png", pixels)
    with pytest.raises(FileError, match=message):
        read(tmp_path / "a.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_a_truncated_image_is_refused(kind):
    content = encoded(RGB, kind)
    with pytest.raises(FileError, match="the frame"):
        decode_image(content[: len(content) * 3 // 4], "the frame")


@pytest.mark.parametrize("side", [5000, 60_000])
def test_a_huge_claimed_size_is_refused(side):
    content = bytearray(encoded(RGB, "PNG"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(FileError, match="pixels"):
        decode_image(bytes(content), "it")


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["PNG", "JPEG", "TIFF"]), st.integers(0, 200), st.binary(max_size=8))
def test_damage_gives_an_image_or_a_file_error(kind, at, junk):
    content = encoded(RGB, kind)
    try:
        pixels = decode_image(content[:at] + junk + content[at + len(junk) :], "it")
    except FileError:
        return
    assert pixels.ndim in (2, 3)


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(FileError, match=r"\.png"):
        write_image(tmp_path / "a.what", RGB)
    assert not list(tmp_path.iterdir())


def test_a_one_bit_mask_holds_the_ids_0_and_1(tmp_path):
    Image.fromarray(np.array([[False, True]])).save(tmp_path / "mask.png")
    assert read_labels(tmp_path / "mask.png").tolist() == [[0, 1]]
