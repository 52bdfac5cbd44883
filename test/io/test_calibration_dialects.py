"""One calibration, as each tool writes it."""

import json

import cv2
import numpy as np
import pytest

from semseg_ros import Camera
from semseg_ros.errors import FileError
from semseg_ros.io.calibration import read_calibration

K = np.array([[500.0, 0, 320], [0, 510, 240], [0, 0, 1]])
D = np.array([[0.1, -0.02, 0.001, 0.002]])
KALIBR = """cam0:
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: [0.1, -0.02, 0.001, 0.002]
  distortion_model: radtan
  intrinsics: [500, 510, 320, 240]
  resolution: [640, 480]
  rostopic: /left/image
"""
ECHO = f"""header:
  stamp: {{sec: 1, nanosec: 2}}
  frame_id: camera
height: 480
width: 640
distortion_model: plumb_bob
d: {D[0].tolist()}
k:
{"".join(f"- {value}{chr(10)}" for value in K.ravel())}r: [1, 0, 0, 0, 1, 0, 0, 0, 1]
p: [500, 0, 320, 0, 0, 510, 240, 0, 0, 0, 1, 0]
binning_x: 0
binning_y: 0
roi: {{x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}}
---
"""
TEXTS = {
    "kalibr": KALIBR,
    "echo": ECHO + ECHO[:99],
    "ros 1 echo": ECHO.replace("\nk:", "\nK:").replace("\nd:", "\nD:"),
    "python": f"camera_matrix: {K.tolist()}\ndist_coeff: {D.tolist()}",
    "json": json.dumps({"mtx": K.tolist(), "dist": D.tolist(), "ret": 0.3}, indent="\t"),
    "flat": "fx: 500\nfy: 510\ncx: 320\ncy: 240\nk1: 0.1\nk2: -0.02\np1: 0.001\np2: 0.002",
}


@pytest.fixture
def read(tmp_path):
    def read(text, topic=""):
        (tmp_path / "camera").write_text(text)
        return read_calibration(tmp_path / "camera", topic)

    return read


def check(calibration):
    assert calibration.camera(640, 480) == Camera(500, 510, 320, 240)
    assert np.trim_zeros(calibration.d).tolist() == D[0].tolist()


@pytest.mark.parametrize("name", TEXTS)
def test_each_tools_text_gives_the_same_calibration(read, caplog, name):
    check(read(TEXTS[name]))
    assert not caplog.text


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
@pytest.mark.parametrize("fisheye", [0, 1])
def test_opencvs_tutorial_writes_any_of_three_formats(tmp_path, caplog, suffix, fisheye):
    storage = cv2.FileStorage(str(tmp_path / f"a{suffix}"), cv2.FILE_STORAGE_WRITE)
    values = {"calibration_time": "Mon 1 Jan", "nr_of_frames": 25, "image_width": 640}
    values |= {"image_height": 480, "board_width": 9, "flags": 0, "fisheye_model": fisheye}
    values |= {"camera_matrix": K, "distortion_coefficients": D.T, "avg_reprojection_error": 0.3}
    for name, value in values.items():
        storage.write(name, value)
    storage.release()
    calibration = read_calibration(tmp_path / f"a{suffix}")
    check(calibration)
    assert calibration.distortion_model == ("equidistant" if fisheye else "plumb_bob")
    assert (calibration.width, caplog.text) == (640, "")


def test_opencvs_python_tutorial_saves_arrays(tmp_path):
    np.savez(tmp_path / "B.npz", mtx=K, dist=D, rvecs=np.zeros((9, 3, 1)))
    check(read_calibration(tmp_path / "B.npz"))


def test_open3d_stores_the_matrix_by_columns(open3d, tmp_path):
    intrinsic = open3d.camera.PinholeCameraIntrinsic(640, 480, 500, 510, 320, 240)
    open3d.io.write_pinhole_camera_intrinsic(str(tmp_path / "a.json"), intrinsic)
    assert read_calibration(tmp_path / "a.json").camera(640, 480) == Camera(500, 510, 320, 240)


def test_a_printed_camera_info_keeps_its_binning(read):
    binned = read(ECHO.replace("binning_x: 0", "binning_x: 2"))
    assert binned.camera(320, 480) == Camera(250, 510, 160, 240)


def test_the_topic_picks_one_of_kalibrs_cameras(read):
    both = KALIBR + KALIBR.replace("cam0", "cam1").replace("left", "right").replace("500", "400")
    assert read(both, "/right/image").k[0] == 400
    with pytest.raises(FileError, match="cameras cam0, cam1"):
        read(both)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KALIBR.replace("radtan", "fov"), "distortion model 'fov' is not known"),
        (KALIBR.replace("pinhole", "omni"), "camera model omni"),
        (KALIBR.replace("distortion_coeffs", "lens_distortion"), "`lens_distortion`.*not under"),
        ("500 0 320\n0 510 240\n0 0 1\ndistortion 0.1 0 0 0", "looks like distortion"),
        (KALIBR.replace("500, 510, 320, 240", "1, 1, 0, 0"), "placeholder"),
    ],
)
def test_what_would_change_the_result_is_never_dropped(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_an_unknown_key_is_named(read, caplog):
    check(read(KALIBR + "  baseline: 0.05\n"))
    assert "ignored: baseline" in caplog.text
