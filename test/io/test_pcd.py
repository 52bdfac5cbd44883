import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.errors import FileError
from semseg_ros.io.pcd import is_labelled_cloud, read_cloud, read_cloud_frame, write_labelled_cloud
from semseg_ros.io.viewer import show_cloud
from semseg_ros.render.room import Room


@pytest.fixture
def truth():
    return Room().render(size=(80, 60)).truth()


@pytest.fixture
def path(tmp_path, truth):
    write_labelled_cloud(
        tmp_path / "a.pcd", truth.points, truth.labels, truth.confidence, truth.colors
    )
    return tmp_path / "a.pcd"


def test_open3d_reads_a_labelled_cloud(open3d, path, truth):
    fields = open3d.t.io.read_point_cloud(str(path)).point
    assert np.array_equal(fields.label.numpy().ravel(), truth.labels.ravel())
    points, colors = read_cloud(path)
    assert np.array_equal(points, truth.points)
    assert np.array_equal(colors, truth.colors[truth.labels])
    assert is_labelled_cloud(path)


def test_a_real_cloud_gives_its_camera(data):
    frame = read_cloud_frame(data / "sensors/clouds/office1.pcd")
    assert frame.camera.fx == pytest.approx(525, abs=1)
    assert frame.rgb.std() > 20
    assert 0.05 < (frame.depth == 0).mean() < 0.4


def test_a_truncated_cloud_is_refused(path):
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(FileError, match="cut short"):
        read_cloud(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"WIDTH 80\nHEIGHT 60", b"WIDTH 4800\nHEIGHT 1", "not organised"),
        (b"POINTS 4800", b"POINTS 4800000000", "not organised"),
        (b" rgb ", b" intensity ", "no colour"),
        (b"FIELDS", b"ply", "no PCD header"),
    ],
)
def test_an_unusable_cloud_names_the_cause(path, old, new, message):
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(FileError, match=message):
        read_cloud(path)


def test_the_viewer_says_that_it_needs_a_display(open3d, truth, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(FileError, match="DISPLAY"):
        show_cloud(truth.points, truth.frame.rgb, truth.ground.up)


def pcd(storage, sizes, types, body):
    start = f"FIELDS x y z rgb\r\nSIZE {sizes}\r\nTYPE {types}\r\nWIDTH 2\r\nHEIGHT 2\r\nPOINTS 4"
    return f"{start}\r\nDATA {storage}\r\n".encode() + body


POINTS = np.array([[0.5, 0, 1], [1, 0, 2], [np.nan] * 3, [1, 1, 4]])
PACKED = np.array([0xFF102030, 0xFFFF0000, 0xFF0000FF, 0xFF00FF00], np.uint32)
DOUBLES = np.rec.fromarrays([*POINTS.T, PACKED], "<f8,<f8,<f8,<u4").tobytes()


def lines(colors):
    rows = zip(POINTS.tolist(), colors.tolist(), strict=True)
    return "".join(f"{x} {y} {z} {color!r}\n" for (x, y, z), color in rows).encode()


@pytest.mark.parametrize(
    "content",
    [
        pcd("binary", "8 8 8 4", "F F F F", DOUBLES),
        pcd("binary", "8 8 8 4", "F F F U", DOUBLES),
        pcd("ascii", "4 4 4 4", "F F F F", lines(PACKED)),
        pcd("ascii", "4 4 4 4", "F F F U", lines(PACKED & 0xFFFFFF)),
        pcd("ascii", "8 8 8 4", "F F F F", lines((PACKED & 0xFFFFFF).view(np.float32))),
    ],
)
def test_every_way_to_store_a_cloud_gives_the_same_one(tmp_path, content):
    (tmp_path / "a.pcd").write_bytes(content)
    points, colors = read_cloud(tmp_path / "a.pcd")
    assert np.array_equal(points.reshape(4, 3), POINTS, equal_nan=True)
    assert colors.reshape(4, 3).tolist() == [[16, 32, 48], [255, 0, 0], [0, 0, 255], [0, 255, 0]]


def test_a_compressed_cloud_reads_as_open3d_reads_it(open3d, data):
    path = data / "sensors/clouds/office1.pcd"
    points, colors = read_cloud(path)
    expected = open3d.io.read_point_cloud(str(path))
    assert np.array_equal(points.reshape(-1, 3), expected.points, equal_nan=True)
    assert np.allclose(colors.reshape(-1, 3) / 255, expected.colors)


@pytest.mark.bounds
@given(st.binary(min_size=1, max_size=40))
def test_any_compressed_bytes_are_a_cloud_or_are_refused(tmp_path_factory, packed):
    path = tmp_path_factory.getbasetemp() / "any.pcd"
    body = struct.pack("<II", len(packed), 64) + packed
    path.write_bytes(pcd("binary_compressed", "4 4 4 4", "F F F U", body))
    try:
        outcome = read_cloud(path)[0].shape
    except FileError as error:
        outcome = str(error)
    assert outcome == (2, 2, 3) or "cut short or damaged" in outcome
