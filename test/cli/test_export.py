"""`semseg export`."""

import zipfile

import numpy as np
import pytest
from support.bags import drive_records, write_bag

from semseg_ros import Segmenter
from semseg_ros.cli import main
from semseg_ros.datasets.folder import Dataset
from semseg_ros.io.image_files import read_labels
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room, camera_pose, drive

VIEWS = [Room().render(pose, (160, 120)) for pose in drive(3)]


def export(tmp_path, views, *options):
    bag = write_bag(tmp_path / "bag", drive_records((view.frame, view.pose) for view in views))
    return main(["export", str(bag), "-o", str(tmp_path / "out"), *options])


def test_a_robot_that_stands_still_gives_each_view_once(tmp_path):
    assert export(tmp_path, [view for view in VIEWS for _ in range(3)]) == 0
    dataset, segmenter = Dataset(tmp_path / "out"), Segmenter.load()
    assert dataset.label_set().classes == segmenter.classes
    assert dataset.settings.camera_height == pytest.approx(1.3, abs=0.03)
    for name, view in zip(dataset.split("train"), VIEWS, strict=True):
        frame, labels = dataset.read(name)
        assert np.array_equal(frame.rgb, view.frame.rgb)
        assert np.allclose(frame.depth, view.frame.depth, atol=0.0011)
        assert frame.camera == view.frame.camera
        assert np.mean(labels == segmenter.segment(frame).labels) > 0.95


def test_a_change_of_resolution_gets_its_own_intrinsics(tmp_path):
    larger = Room().render(drive(3)[2], (320, 240))
    assert export(tmp_path, [VIEWS[0], larger, larger]) == 0
    dataset = Dataset(tmp_path / "out")
    cameras = [dataset.read(name).frame.camera for name in dataset.split("train")]
    assert cameras == [VIEWS[0].frame.camera, larger.frame.camera]


@pytest.mark.parametrize(("tool", "agreement"), [("labelme", 0.85), ("cvat", 0.999)])
def test_the_models_labels_come_back_from_a_tools_files(tool, agreement, tmp_path):
    assert export(tmp_path, VIEWS[:1], "--for", tool) == 0
    folder = tmp_path / "out"
    if tool == "cvat":
        with zipfile.ZipFile(folder / "labels_for_cvat.zip") as archive:
            archive.extractall(folder)
    dataset = Dataset(folder)
    assert dataset.annotations
    label_set = dataset.label_set()
    assert label_set.classes == NYU13
    drawn = label_set.lookup[dataset.raw_ids("000000")]
    assert np.mean(drawn == read_labels(folder / "label/000000.png")) > agreement


def test_a_camera_on_its_side_gives_upright_frames(tmp_path):
    view = Room().render(camera_pose(roll=np.pi / 2), (160, 120))
    pose = ("camera_height:=1.3", "camera_pitch:=0.2", "camera_roll:=1.5708")
    assert export(tmp_path, [view], *(word for value in pose for word in ("-p", value))) == 0
    frame, labels = Dataset(tmp_path / "out").read("000000")
    assert frame.depth.shape == (160, 120)
    assert np.mean(labels[-20:] == NYU13.index("floor")) > 0.7


def test_an_existing_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/mine.json").write_text("{}")
    assert export(tmp_path, VIEWS[:1]) == 1
    assert "exists already" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mine.json"]
