import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from semseg_ros.errors import FileError
from semseg_ros.io.image_files import read_color, read_color_and_depth, read_depth
from semseg_ros.render.room import Room


@pytest.fixture(scope="module")
def frame():
    return Room().render(size=(160, 120)).frame


def tagged(path, rgb, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(np.ascontiguousarray(rgb)).save(path, exif=exif, quality=95)
    return path


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_read_as_viewers_show_it(frame, tmp_path, orientation):
    path = tagged(tmp_path / "a.jpg", frame.rgb, orientation)
    with Image.open(path) as stored:
        assert np.array_equal(read_color(path), ImageOps.exif_transpose(stored))


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("depth_is_as_stored", [False, True])
def test_colour_lies_as_its_depth_does(frame, tmp_path, orientation, turns, depth_is_as_stored):
    path = tagged(tmp_path / "a.jpg", np.rot90(frame.rgb, turns), orientation)
    rgb, depth = (np.rot90(each, turns * depth_is_as_stored) for each in (frame.rgb, frame.depth))
    cv2.imwrite(str(tmp_path / "a.tif"), depth)
    found, _ = read_color_and_depth(path, tmp_path / "a.tif")
    assert np.abs(found.astype(int) - rgb).mean() < 5


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_tiff_of_64_bit_floats_is_depth_in_metres(frame, tmp_path):
    path = tmp_path / "a.tif"
    cv2.imwrite(str(path), frame.depth.astype(np.float64))
    assert np.array_equal(read_depth(path), frame.depth)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(FileError, match="damaged"):
        read_depth(path)
