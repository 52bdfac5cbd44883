import numpy as np
import pytest
from support.scenes import VGA, plain

from semseg_ros import Frame
from semseg_ros.cli.evaluate import SENSORS
from semseg_ros.datasets import sensor_noise
from semseg_ros.datasets.sensor_noise import DEPTH_SENSORS


@pytest.fixture
def box_before_a_wall():
    depth = np.full((480, 640), 3.0)
    depth[100:400, 300:500] = 1
    return plain(depth)


def test_the_command_line_offers_every_sensor():
    assert tuple(DEPTH_SENSORS) == SENSORS


@pytest.mark.parametrize("sensor", DEPTH_SENSORS)
@pytest.mark.parametrize("size", [(1, 1), (5, 90), (480, 640)])
def test_a_sensor_is_seeded_and_invents_no_surface(sensor, size):
    add = DEPTH_SENSORS[sensor]
    assert not add(plain(np.zeros(size)), np.random.default_rng(0)).any()
    wall = plain(np.full(size, 2.0))
    depth = add(wall, np.random.default_rng(0))
    assert np.array_equal(depth, add(wall, np.random.default_rng(0)))
    assert depth.dtype == np.float32
    assert (wall.depth == 2).all()
    if depth.size > 1:
        assert depth[depth > 0] == pytest.approx(2, abs=0.25)


def test_stereo_waves_have_the_deviation_asked_for_and_are_smooth():
    depth = sensor_noise.stereo_depth(
        plain(np.full((480, 640), 2.0)), np.random.default_rng(0), 0.005
    )
    errors = 1 / np.where(depth > 0, depth, np.nan) - 0.5
    assert np.nanstd(errors) == pytest.approx(0.005, rel=0.1)
    assert np.nanstd(np.diff(errors)) < 0.001


def test_stereo_casts_a_shadow_to_the_left(box_before_a_wall):
    holes = sensor_noise.stereo_depth(box_before_a_wall, np.random.default_rng(0))[110:390] == 0
    assert holes[:, 287:296].mean() > 0.95
    assert holes[:, 505:514].mean() < 0.3


def test_time_of_flight_leaves_pixels_in_mid_air_at_edges_only(box_before_a_wall):
    depth = sensor_noise.time_of_flight_depth(box_before_a_wall, np.random.default_rng(0))
    in_mid_air = ((depth > 1.1) & (depth < 2.9))[110:390]
    assert np.flatnonzero(in_mid_air.any(axis=0)).tolist() == [299, 300, 499, 500]


def test_blur_softens_the_photo_and_dim_light_darkens_it():
    rng = np.random.default_rng(0)
    frame = Frame(rng.integers(0, 256, (48, 64, 3), np.uint8), np.ones((48, 64)), VGA)
    assert sensor_noise.motion_blur(frame, rng).std() < 0.7 * frame.rgb.std()
    assert sensor_noise.dim_light(frame, rng).mean() < 0.85 * frame.rgb.mean()
