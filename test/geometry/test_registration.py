import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from semseg_ros import Camera
from semseg_ros.geometry.registration import register_depth
from semseg_ros.render.room import Room, camera_pose

CAMERA = Camera(100, 100, 31.5, 23.5)


def test_the_same_camera_gets_the_same_depth():
    depth = np.random.default_rng(0).uniform(0.5, 5, (48, 64)).astype(np.float32)
    depth[10:20, 10:20] = 0
    assert np.array_equal(register_depth(depth, CAMERA, CAMERA, (64, 48), np.eye(4)), depth)


def test_near_things_shift_further_and_hide_far_ones():
    depth = np.full((48, 64), 4, np.float32)
    depth[:, 20:30] = 1
    pose = np.eye(4)
    pose[0, 3] = 0.08
    row = register_depth(depth, CAMERA, CAMERA, (64, 48), pose)[0]
    assert row.tolist() == [0] * 2 + [4] * 20 + [0] * 6 + [1] * 10 + [4] * 26


def test_it_matches_a_render_from_the_other_camera_without_cracks():
    offset = np.eye(4)
    offset[:3, :3], offset[0, 3] = Rotation.from_rotvec([0.03, 0.02, 0.01]).as_matrix(), -0.05
    source = Room().render(camera_pose() @ offset, (160, 120), Camera(100, 100, 80, 60)).frame
    target = Room().render(camera_pose(), (400, 224), Camera(330, 330, 200, 112)).frame
    registered = register_depth(source.depth, source.camera, target.camera, (400, 224), offset)
    assert np.mean(registered > 0) > 0.98
    assert np.mean(np.abs(registered - target.depth) < 0.03 * target.depth) > 0.95


@pytest.mark.bounds
@given(
    arrays(np.float32, (5, 7), elements=st.floats(width=32) | st.floats(0, 4, width=32)),
    st.floats(0.01, 1e5),
    arrays(float, 6, elements=st.floats(-3, 3)),
    st.tuples(st.integers(1, 12), st.integers(1, 12)),
)
def test_any_depth_and_pose_give_finite_depth(depth, focal, motion, size):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(motion[:3]).as_matrix(), motion[3:]
    registered = register_depth(depth, Camera(5, 5, 3, 2), Camera(focal, focal, 4, 4), size, pose)
    assert registered.shape == size[::-1]
    assert ((registered == 0) | ((registered > 0.09) & (registered < 40))).all()
