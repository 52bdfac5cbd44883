import numpy as np
import pytest
from support.messages import OPTICAL, PERIOD, START, transform

from semseg_ros import Ground
from semseg_ros.render.room import camera_pose
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.ground_tracker import GroundTracker, known_ground
from semseg_ros.streams.tf_buffer import TransformBuffer

LEVEL = (0, -1, 0)


def track(estimates, known=None, log=print):
    tracker = GroundTracker(Diagnostics(lambda _, text: log(text)))
    return [tracker.choose(known, each, START + i * PERIOD) for i, each in enumerate(estimates)]


def floors(*heights):
    return [Ground(LEVEL, height, "floor") for height in heights]


def test_tf_comes_first_and_follows_a_tilting_head():
    poses = TransformBuffer()
    for stamp, pitch in ((START, 0.1), (START + 1000, 0.3)):
        poses.add(transform("base_link", OPTICAL, camera_pose(height=0.4, pitch=pitch), stamp))
    settings = StreamSettings(
        base_frame="base_link", base_height=0.1, camera_height=2, camera_pitch=0
    )
    ground, _ = known_ground(settings, poses, OPTICAL, np.eye(3), START + 500)
    assert (ground.source, ground.height) == ("tf", pytest.approx(0.5))
    assert np.allclose(ground.up, [0, -np.cos(0.2), -np.sin(0.2)])


def test_parameters_come_next_with_the_signs_of_a_urdf():
    settings = StreamSettings(camera_height=0.5, camera_pitch=0.3, camera_roll=0.1)
    ground, reason = known_ground(settings, TransformBuffer(), OPTICAL, np.eye(3), START)
    assert "does not connect" in reason
    assert (ground.source, ground.height) == ("given", 0.5)
    assert np.allclose(ground.up, camera_pose(pitch=0.3, roll=0.1)[2, :3])


def test_jitter_is_damped():
    heights = 0.5 + np.random.default_rng(0).normal(0, 0.008, 200)
    assert np.std([each.height for each in track(floors(*heights))]) < 0.6 * heights.std()


def test_the_height_is_held_while_no_floor_is_in_view():
    assumed = Ground((0, -1, -0.2), 1.35, "assumed")
    before, _, after = track([assumed, *floors(0.43), assumed])
    assert before.source == "assumed"
    assert (after.source, after.height) == ("held", 0.43)
    assert np.allclose(after.up, assumed.up)


def test_a_table_that_hides_the_floor_is_not_taken_for_it():
    assert {each.height for each in track(floors(1.2, *[0.45] * 300))} == {1.2}


def test_a_lower_plane_replaces_the_floor_once_it_lasts():
    heights = [each.height for each in track(floors(0.45, *[1.2] * 10))]
    assert (heights[1], heights[-1]) == (0.45, 1.2)


@pytest.mark.parametrize(("seen", "warnings"), [(0.45, 0), (0.7, 1)])
def test_a_lasting_disagreement_with_tf_is_reported(seen, warnings):
    known, log = Ground(LEVEL, 0.43, "tf"), []
    assert track(floors(*[seen] * 20), known, log.append) == [known] * 20
    assert len(log) == warnings
    assert all("0.43 m up, but 0.70 m" in line for line in log)
