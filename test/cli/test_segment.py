import numpy as np
import pytest

from semseg_ros.cli import main
from semseg_ros.io.image_files import read_color, read_labels, write_image
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room


@pytest.fixture
def view(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view = Room().render()
    write_image(tmp_path / "a.png", view.frame.rgb)
    write_image(tmp_path / "d.png", (view.frame.depth * 1000).astype(np.uint16))
    write_image(tmp_path / "wide.png", view.frame.rgb[:360])
    (tmp_path / "k.txt").write_text("525 0 319.5\n0 525 239.5\n0 0 1\n")
    return view


def test_a_frame_gives_labels_an_overlay_and_a_cloud(view, tmp_path, capsys):
    assert main(["segment", "a.png", "d.png"]) == 0
    labels = read_labels(tmp_path / "out/a_labels.png")
    floor = NYU13.index("floor")
    assert (labels[view.labels == floor] == floor).mean() > 0.9
    assert read_color(tmp_path / "out/a_overlay.png").shape[1] > 640
    assert (tmp_path / "out/a_cloud.pcd").stat().st_size > 24 * labels.size
    assert "Kinect's is assumed" in capsys.readouterr().out


@pytest.mark.parametrize("camera", ["--calibration k.txt", "--intrinsics 525 525 319.5 239.5"])
def test_the_camera_and_the_depth_scale_are_used(view, camera, capsys):
    assert main(["segment", "a.png", "d.png", "--depth-scale", "1300", *camera.split()]) == 0
    height = capsys.readouterr().out.split()[1]
    assert float(height) == pytest.approx(view.ground.height / 1.3, abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png", "give a depth image"),
        ("d.png a.png", "as depth does"),
        ("a.png none.png", "none.png: No such file"),
        ("wide.png d.png", "--intrinsics"),
        ("wide.png d.png --calibration k.txt", "640x360 but depth is 640x480"),
        ("a.png d.png --depth-scale 1", "millimetres"),
        ("a.png d.png --rectified", "--calibration"),
        ("a.pcd --depth-scale 5000", "leave those options out"),
        ("a.png --show", "not a map"),
    ],
)
def test_bad_input_names_the_fix_and_writes_nothing(view, tmp_path, arguments, message, capsys):
    assert main(["segment", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_real_cloud_is_labelled(open3d, data, tmp_path):
    assert main(["segment", str(data / "sensors/clouds/office1.pcd"), "-o", str(tmp_path)]) == 0
    assert (read_labels(tmp_path / "office1_labels.png") == NYU13.index("wall")).mean() > 0.15


def test_a_real_cloud_without_colour_is_refused(data, tmp_path, capsys):
    assert main(["segment", str(data / "sensors/clouds/capture0001.pcd"), "-o", str(tmp_path)]) == 1
    assert "no colour" in capsys.readouterr().err
