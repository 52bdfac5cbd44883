import numpy as np
import pytest

from semseg_ros import SemsegError
from semseg_ros.datasets.folder import Dataset
from semseg_ros.io.image_files import write_image

SMALL = "fx: 30\nfy: 30\ncx: 19.5\ncy: 14.5\n"


@pytest.fixture
def folder(tmp_path):
    for name, shape in {"a_large": (60, 80), "front": (30, 40), "rear": (30, 40)}.items():
        write_image(tmp_path / f"rgb/{name}.png", np.zeros((*shape, 3), np.uint8))
        write_image(tmp_path / f"depth/{name}.png", np.full(shape, 5000, np.uint16))
        write_image(tmp_path / f"label/{name}.png", np.zeros(shape, np.uint8))
    return tmp_path


def test_intrinsics_are_not_used_for_another_size(folder):
    (folder / "dataset.yaml").write_text(SMALL)
    assert Dataset(folder).read("front").frame.camera.fx == 30
    with pytest.raises(SemsegError, match=r"'a_large' of 80x60.*cameras:"):
        Dataset(folder).split("train")


def test_frames_get_their_own_camera_by_size_or_name(folder):
    (folder / "dataset.yaml").write_text(
        f"{SMALL}camera_height: 1\ncameras:\n"
        "- {width: 80, height: 60, fx: 61, fy: 61, cx: 39.5, cy: 29.5}\n"
        "- {frames: r*, fx: 22, fy: 22, cx: 20, cy: 15, depth_scale: 5000, camera_height: 0.3}\n"
    )
    dataset = Dataset(folder)
    frames = [dataset.read(name).frame for name in dataset.split("train")]
    found = [(frame.camera.fx, frame.depth[0, 0], frame.camera_height) for frame in frames]
    assert found == [(61, 5, 1), (30, 5, 1), (22, 1, 0.3)]
