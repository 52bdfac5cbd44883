import numpy as np
import pytest
from support.scenes import plain, plane_depth, recording

from semseg_ros.geometry.ground import estimate_ground, room_axes
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.render.room import Room, camera_pose


@pytest.mark.parametrize(
    ("height", "pitch", "roll"),
    [(0.25, 0, 0), (0.4, -0.1, 0), (1.4, 0.25, 0.1), (1.4, 0.9, -0.1), (2.2, 0.6, 0)],
)
def test_the_pose_is_found_from_low_and_high(height, pitch, roll):
    view = Room().render(camera_pose(height=height, yaw=0.3, pitch=pitch, roll=roll))
    voxels = build_voxel_graph(view.frame)
    ground = estimate_ground(voxels, None, 1.35)
    assert ground.source == "floor"
    assert ground.height == pytest.approx(height, abs=0.02)
    assert ground.up @ view.ground.up > np.cos(np.radians(1))
    assert np.abs(room_axes(voxels, ground) @ view.pose[:3, :3].T).max(axis=1).min() > 0.995


@pytest.mark.parametrize(
    ("rough", "source", "height"), [(None, "assumed", 1.35), (0.5, "rough", 0.5)]
)
def test_a_lone_wall_is_no_floor(rough, source, height):
    ground = estimate_ground(build_voxel_graph(plain(np.full((480, 640), 2.0))), rough, 1.35)
    assert (ground.source, ground.height) == (source, height)
    assert ground.up == pytest.approx([0, -1, 0], abs=0.02)


def test_a_table_top_with_a_wall_below_it_is_no_floor():
    depth = np.full((480, 640), 3.0)
    depth[380:, 200:440] = plane_depth((0, -1, 0), 0.5)[380:, 200:440]
    assert estimate_ground(build_voxel_graph(plain(depth)), None, 1.35).source == "assumed"


def test_a_real_low_camera(data):
    ground = estimate_ground(build_voxel_graph(recording(data, "robot_view")), None, 1.35)
    assert ground.source == "floor"
    assert ground.height == pytest.approx(0.43, abs=0.05)
    assert np.degrees(np.arcsin(ground.up[2])) == pytest.approx(3.4, abs=1)
