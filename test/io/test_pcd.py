import numpy as np
import pytest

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


def test_a_real_cloud_gives_its_camera(open3d, data):
    frame = read_cloud_frame(data / "sensors/clouds/office1.pcd")
    assert frame.camera.fx == pytest.approx(525, abs=1)
    assert frame.rgb.std() > 20
    assert 0.05 < (frame.depth == 0).mean() < 0.4


def test_a_truncated_cloud_is_refused(open3d, path):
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
