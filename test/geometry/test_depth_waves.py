import numpy as np
import pytest
from support.scenes import plain, plane_depth, recording

from semseg_ros import Camera
from semseg_ros.datasets.sensor_noise import stereo_depth
from semseg_ros.geometry.depth_filter import bilateral_filter, pool_cells
from semseg_ros.geometry.depth_waves import flatten_waves, wave_amplitude
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.io.image_files import read_depth
from semseg_ros.render.room import Room


def grid_of(depth):
    return bilateral_filter(pool_cells(depth.astype(np.float32)))


def wavy(depth, deviation):
    return stereo_depth(plain(depth), np.random.default_rng(0), deviation)


@pytest.mark.parametrize("deviation", [0.005, 0.009])
def test_the_waves_in_a_furnished_room_are_measured(deviation):
    depth = Room().render().frame.depth
    assert wave_amplitude(grid_of(depth)) == 0
    assert wave_amplitude(grid_of(wavy(depth, deviation))) == pytest.approx(deviation, rel=0.4)


def test_a_real_kinect_is_calm_and_a_real_stereo_camera_is_not(data):
    for name in ("robot_view", "tum_desk"):
        assert wave_amplitude(grid_of(recording(data, name).depth)) == 0
    assert wave_amplitude(grid_of(read_depth(data / "sensors/stereo_robot/040_depth.png"))) > 0.002


def test_a_wavy_wall_keeps_its_normal():
    normal = np.array([0.6, 0, -0.8])
    voxels = build_voxel_graph(plain(wavy(plane_depth(normal, 2), 0.008)))
    cosines = voxels.normals[voxels.occupied()] @ normal
    assert np.degrees(np.arccos(np.median(cosines))) < 12


def test_flattening_moves_no_plane_and_no_edge():
    depth = plane_depth((0, -1, 0), 0.3)
    depth[100:300, 200:320] = 0.8
    grid = grid_of(depth)
    flat = flatten_waves(grid.reshape(-1), grid.shape[1], 0.008).reshape(grid.shape)
    assert np.array_equal(flat == 0, grid == 0)
    assert np.abs(flat - grid).max() < 0.006


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (700, 3)])
def test_a_frame_too_small_to_measure_is_left_alone(size):
    voxels = build_voxel_graph(plain(np.full(size, 2.0), Camera(525, 525, 0, 0)))
    assert voxels.inverse_depth[voxels.occupied()] == pytest.approx(0.5)
