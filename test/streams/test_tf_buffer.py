import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.messages import START, shift, transform

from semseg_ros import SemsegError
from semseg_ros.geometry.transforms import pose_matrix, quaternion
from semseg_ros.messages.cdr import SECOND
from semseg_ros.streams.tf_buffer import MAX_FRAMES, TransformBuffer


def turned(rotation, *position):
    pose = shift(*position)
    pose[:3, :3] = Rotation.from_rotvec(rotation).as_matrix()
    return pose


@given(st.tuples(*[st.floats(-4, 4) | st.sampled_from([0, np.pi])] * 3))
def test_quaternions_agree_with_scipy(vector):
    rotation = Rotation.from_rotvec(vector)
    assert abs(rotation.as_quat() @ quaternion(rotation.as_matrix())) == pytest.approx(1)
    assert np.allclose(pose_matrix([0, 0, 0, *rotation.as_quat()])[:3, :3], rotation.as_matrix())


def test_a_lookup_goes_up_one_branch_and_down_another():
    poses = TransformBuffer()
    head, camera, arm = (
        turned([0, 1, 0], 0, 0, 1),
        turned([1, 2, 3], 1, 0, 0),
        turned([2, 0, 1], 0, 3),
    )
    poses.add(transform("base", "head", head))
    poses.add(transform("/head", "/camera", camera, 0), static=True)
    poses.add(transform("base", "arm", arm))
    poses.add(transform("odom", "base", shift(9), SECOND))  # stale, but not on the way
    assert np.allclose(poses.lookup("arm", "camera", START), np.linalg.inv(arm) @ head @ camera)


def test_a_pose_is_interpolated_to_the_stamp_even_from_late_messages():
    poses = TransformBuffer()
    poses.add(transform("base", "head", turned([0, 0, 3.2], 2), START + 100))
    poses.add(transform("base", "head", turned([0, 0, 3.0], 0), START))
    assert np.allclose(poses.lookup("base", "head", START + 50), turned([0, 0, 3.1], 1))


def test_a_recent_transform_serves_but_a_stale_one_is_refused():
    poses = TransformBuffer(tolerance=0.25)
    poses.add(transform("base", "head", shift(1)))
    assert not poses.lags("base", "head", START)
    assert poses.lags("base", "head", START + SECOND // 10)
    assert poses.lookup("base", "head", START + SECOND // 10)[0, 3] == 1
    assert not poses.lags("base", "head", START + 2 * SECOND)
    with pytest.raises(SemsegError, match=r"base to head is 2\.00 s older"):
        poses.lookup("base", "head", START + 2 * SECOND)


def test_a_jump_back_forgets_moving_frames_but_not_static_ones():
    poses = TransformBuffer()
    poses.add(transform("base", "camera", shift(z=1)), static=True)
    for seconds, x in ((0, 5), (5, 6), (0, 1)):
        poses.add(transform("odom", "base", shift(x), START + seconds * SECOND))
    assert np.allclose(poses.lookup("odom", "camera", START), shift(1, 0, 1))
    with pytest.raises(SemsegError, match="older"):
        poses.lookup("odom", "camera", START + 5 * SECOND)


def test_old_poses_are_forgotten():
    poses = TransformBuffer()
    for seconds in range(30):
        poses.add(transform("odom", "base", shift(), START + seconds * SECOND))
    with pytest.raises(SemsegError, match="newer"):
        poses.lookup("odom", "base", START)


def test_a_loop_in_the_tree_ends_the_search():
    poses = TransformBuffer()
    poses.add(transform("a", "b", shift()))
    poses.add(transform("b", "a", shift()))
    with pytest.raises(SemsegError, match="does not connect 'a' to 'map'"):
        poses.lookup("map", "a", START)


def test_a_bad_transform_is_refused_and_its_neighbours_are_kept():
    message = transform("base", "bad", shift())
    message.transforms[0].transform.rotation.w = float("nan")
    message.transforms += transform("base", "good", shift(2)).transforms
    poses = TransformBuffer()
    with pytest.raises(SemsegError, match=r"base to bad .* unit quaternion"):
        poses.add(message)
    assert poses.lookup("base", "good", START)[0, 3] == 2


def test_the_number_of_frames_is_capped():
    poses, message = TransformBuffer(), transform("base", "", shift())
    for number in range(MAX_FRAMES):
        message.transforms[0].child_frame_id = f"tag_{number}"
        poses.add(message)
    with pytest.raises(SemsegError, match="over 1000 frames"):
        poses.add(transform("base", "one_more", shift()))


@pytest.mark.parametrize("seconds", [-0.7, -60, 2, 3600])
def test_one_odd_stamp_leaves_the_other_poses_alone(seconds):
    poses, step = TransformBuffer(tolerance=0.05), SECOND // 10
    for index in range(20):
        stamp = START + index * step + round(seconds * SECOND) * (index == 17) + (index == 17)
        poses.add(transform("odom", "base", shift(index), stamp))
    for index in (0, 10, 16, 17, 19):
        assert poses.lookup("odom", "base", START + index * step)[0, 3] == pytest.approx(index)
