import cv2
import numpy as np
import pytest
from support.messages import camera_info

from semseg_ros import Camera, SemsegError
from semseg_ros.geometry.rectification import rectifier_for
from semseg_ros.messages.camera_info import calibration_of
from semseg_ros.messages.cdr import new

CAMERA, SIZE = Camera(500, 510, 320, 240), (640, 480)
IMAGE = np.zeros(SIZE[::-1], np.float32)


def test_rectified_images_use_p_and_are_left_alone():
    info = camera_info(CAMERA, SIZE, d=np.array([0.2, 0, 0, 0, 0]))
    info.p[0] = 480
    lens = rectifier_for(calibration_of(info), IMAGE, rectified=True)
    assert lens.camera == Camera(480, 510, 320, 240)
    assert lens.undistort(IMAGE) is IMAGE


def test_an_empty_p_stands_for_k():
    info = camera_info(CAMERA, SIZE, p=np.zeros(12))
    assert rectifier_for(calibration_of(info), IMAGE, rectified=True).camera == CAMERA


def test_the_roi_is_cut_before_binning():
    roi = new("sensor_msgs/RegionOfInterest", x_offset=100, y_offset=40, width=400, height=400)
    info = camera_info(CAMERA, SIZE, roi=roi, binning_x=2, binning_y=4)
    lens = rectifier_for(calibration_of(info), np.zeros((100, 200)), rectified=False)
    assert lens.camera == Camera(250, 127.5, 110, 50)


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.2, 0.05, 0.01, 0, 0]),
        ("rational_polynomial", [0.5, -2.6, 0, 0, 1.5, 0.3, -2.4, 1.4]),
        ("equidistant", [0.1, 0.02, 0, 0]),
    ],
)
def test_a_distorted_point_lands_where_a_pinhole_sees_it(model, d):
    info = camera_info(CAMERA, SIZE, d=np.array(d, float), distortion_model=model)
    point = np.array([[[(600 - 320) / 500, (50 - 240) / 510, 1.0]]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    seen = project(point, np.zeros(3), np.zeros(3), info.k.reshape(3, 3), info.d)[0].ravel()
    assert np.hypot(*(seen - (600, 50))) > 3
    image = IMAGE.copy()
    image[round(seen[1]), round(seen[0])] = 2.5
    straight = rectifier_for(calibration_of(info), image, rectified=False).undistort(image)
    assert straight[50, 600] == 2.5
    assert set(np.unique(straight)) == {0, 2.5}


@pytest.mark.parametrize(
    "fields", [{"k": np.zeros(9)}, {"k": np.full(9, np.nan)}, {"d": np.full(5, np.nan)}]
)
def test_numbers_that_cannot_be_a_calibration_are_refused(fields):
    with pytest.raises(SemsegError, match="finite"):
        calibration_of(camera_info(CAMERA, SIZE, **fields))
