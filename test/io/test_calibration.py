import pytest

from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import Camera
from semseg_ros.io.calibration import read_calibration

ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 510, 240, 0, 0, 1]}
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, 1e-05, 0, 0, 0]}
projection_matrix: {rows: 3, cols: 4, data: [490, 0, 321, 0, 0, 495, 241, 0, 0, 0, 1, 0]}
"""
OPENCV = """%YAML:1.0
---
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 500., 0., 3.2e+02, 0., 510.,
       2.4e+02, 0., 0., 1. ]
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "camera").write_bytes(text.encode())
        return read_calibration(tmp_path / "camera")

    return read


@pytest.mark.parametrize(
    "text",
    [
        ROS,
        OPENCV,
        "\ufeff" + OPENCV.replace("\n", "\r\n"),
        "500 0 320\n0 510 240\n0 0 1",
        "Intrinsics:\n500 0 320\n0 510 240\n0 0 1",
        "Camera 2, from 2024\n\n500;0;320\r\n0;510;240\r\n0;0;1 # last\r\n;;\r\n",
        "[[5e2, 0, 320],\n [0, 510., 240],\n [0, 0, 1]]",
    ],
)
def test_each_dialect_gives_the_same_camera(read, text):
    assert read(text).camera(640, 480) == Camera(500, 510, 320, 240)


def test_rectified_images_use_the_projection(read):
    assert read(ROS).camera(640, 480, rectified=True) == Camera(490, 495, 321, 241)
    assert read(ROS).d.tolist() == [0.1, 1e-5, 0, 0, 0]


def test_another_image_size_is_refused(read):
    with pytest.raises(FrameError, match=r"640x480.*320x240"):
        read(ROS).camera(320, 240)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "0 numbers"),
        ("500 0 320\n0 n/a 240\n0 0 1", "0 n/a 240"),
        ("500,5;0;320\n0;510,5;240\n0;0;1", "decimal points"),
        ("500 0 0\n0 510 0\n320 240 1", "fx 0 cx"),
        (ROS.replace("500", "0"), "calibrate"),
        (ROS.replace("500", ".nan"), "finite"),
        (ROS.replace("500", "[1]"), "plain numbers"),
        (ROS.replace("500, ", ""), "9 finite"),
    ],
)
def test_a_bad_file_names_the_cause(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_real_files_load(data):
    sensors = data / "sensors"
    paths = [*sensors.glob("**/*.yaml"), sensors / "kitchen_sequence/camera-intrinsics.txt"]
    assert len(paths) >= 7
    assert all(510 < read_calibration(path).camera(640, 480).fx < 590 for path in paths)
