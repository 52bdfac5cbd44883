from dataclasses import astuple

import numpy as np
import pytest

from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.organized_cloud import fit_camera
from semseg_ros.render.room import Room

CAMERA = Camera(130, 140, 70, 65)


@pytest.fixture
def points():
    return Room().render(size=(160, 120), camera=CAMERA).frame.points()


def test_the_camera_is_recovered_despite_holes(points):
    points[::3, 40:] = np.nan
    assert astuple(fit_camera(points)) == pytest.approx(astuple(CAMERA), abs=0.01)


def test_a_cloud_in_a_body_frame_is_refused(points):
    with pytest.raises(FrameError, match="optical frame"):
        fit_camera(points[..., [2, 0, 1]] * (1, -1, -1))


def test_an_empty_cloud_is_refused(points):
    with pytest.raises(FrameError, match="too few points"):
        fit_camera(points * np.nan)
