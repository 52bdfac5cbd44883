from functools import cache

import numpy as np
import pytest
from support.messages import OPTICAL, PERIOD, START, transform

from semseg_ros import Frame, Ground, Segmenter
from semseg_ros.render import furniture
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.streams.camera_tf import CameraTf
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.ground_tracker import GroundTracker, known_ground
from semseg_ros.streams.tf_buffer import TransformBuffer
from semseg_ros.streams.upright_check import is_upright


@cache
def segmenter():
    return Segmenter.load("3def", threads=1)


def seen(height, pitch=0.3, hint=None, room=Room([]), **pose):  # noqa: B008
    """A prepared frame from that high above the plane that fills its view."""
    frame = room.render(camera_pose(height=height, pitch=pitch, **pose), (160, 120)).frame
    return segmenter().prepare(Frame(frame.rgb, frame.depth, frame.camera, camera_height=hint))


def wall():
    return seen(0.43, pitch=0, x=2.3)


def table_top():
    return seen(1.2, pitch=0.95, x=-0.45, room=Room([furniture.table(0, 0)]))


def pose_of(height, pitch, roll=0.0, source="tf"):
    return Ground(camera_pose(pitch=pitch, roll=roll)[2, :3], height, source)


def track(frames, known=None):
    """The grounds, and the diagnostics' report."""
    diagnostics = Diagnostics(print)
    tracker = GroundTracker(diagnostics, lambda prepared: True)
    grounds = [tracker.choose(known, frame, START + i * PERIOD) for i, frame in enumerate(frames)]
    return grounds, diagnostics.report()


def test_tf_comes_first_and_follows_a_tilting_head():
    poses = TransformBuffer()
    for stamp, pitch in ((START, 0.1), (START + 1000, 0.3)):
        poses.add(transform("base_link", OPTICAL, camera_pose(height=0.4, pitch=pitch), stamp))
    settings = StreamSettings(
        base_frame="base_link", base_height=0.1, camera_height=2, camera_pitch=0
    )
    ground, _ = known_ground(settings, CameraTf(poses, OPTICAL, np.eye(3), START + 500))
    assert (ground.source, ground.height) == ("tf", pytest.approx(0.5))
    assert np.allclose(ground.up, [0, -np.cos(0.2), -np.sin(0.2)])


def test_parameters_come_next_with_the_signs_of_a_urdf():
    settings = StreamSettings(camera_height=0.5, camera_pitch=0.3, camera_roll=0.1)
    ground, reason = known_ground(settings, CameraTf(TransformBuffer(), OPTICAL, np.eye(3), START))
    assert "does not connect" in reason
    assert (ground.source, ground.height) == ("given", 0.5)
    assert np.allclose(ground.up, camera_pose(pitch=0.3, roll=0.1)[2, :3])


def test_the_floor_corrects_tf_and_the_correction_is_reported_and_remembered():
    known = pose_of(0.47, 0.3 - 0.04, roll=0.02)
    (ground, facing_a_wall), report = track([seen(0.43), wall()], known)
    for each in (ground, facing_a_wall):
        assert (each.source, each.height) == ("tf", pytest.approx(0.43, abs=0.003))
        assert each.up == pytest.approx(pose_of(0.43, 0.3).up, abs=0.002)
    words = report.values["ground correction"].split()
    assert [float(word) for word in words[1::3]] == pytest.approx([0.04, -0.02, -0.04], abs=0.003)
    assert report.problems == []


@pytest.mark.parametrize(("height", "warnings"), [(0.45, 0), (0.7, 1)])
def test_a_lasting_disagreement_with_tf_is_reported(height, warnings):
    grounds, report = track([seen(height)] * 20, pose_of(0.43, 0.3))
    assert grounds[-1].height == pytest.approx(0.43, abs=0.021)
    assert len(report.problems) == warnings
    assert all("0.43 m up, but 0.70 m" in line for line in report.problems)


def test_jitter_is_damped():
    heights = 0.5 + np.random.default_rng(0).normal(0, 0.003, 60)
    grounds, _ = track([seen(height) for height in heights])
    assert np.std([ground.height for ground in grounds]) < 0.6 * heights.std()


def test_the_height_is_held_while_no_floor_is_in_view():
    (before, _, after), report = track([wall(), seen(0.43), wall()])
    assert before.source == "assumed"
    assert "every point counts as an obstacle: no floor" in report.problems[0]
    assert (after.source, after.height) == ("held", pytest.approx(0.43, abs=0.005))
    assert after.up == pytest.approx(wall().ground.up, abs=0.01)


@pytest.mark.parametrize("rise", [0.1, 0.2, 0.75])
@pytest.mark.parametrize("hint", [None, 1.2])
def test_a_higher_plane_never_becomes_the_floor(rise, hint):
    grounds, _ = track([seen(1.2, 0.6, hint), *[seen(1.2 - rise, 0.6, hint)] * 1000])
    assert [ground.height for ground in grounds] == pytest.approx([1.2] * 1001, abs=0.005)


@pytest.mark.parametrize("drop", [0.17, 0.75])
def test_the_floor_below_a_step_never_becomes_the_floor(drop):
    grounds, _ = track([seen(0.6), *[seen(0.6 + drop)] * 30])
    assert (grounds[-1].source, grounds[-1].height) == ("held", pytest.approx(0.6, abs=0.005))


def test_the_floor_replaces_a_table_that_was_seen_first_once_it_lasts():
    grounds, _ = track([table_top(), *[seen(1.2, 0.6)] * 10])
    assert (grounds[1].height, grounds[-1].height) == pytest.approx((0.45, 1.2), abs=0.005)


def test_a_plane_far_from_the_given_height_is_no_floor():
    (ground,), report = track([seen(0.3, hint=0.5)])
    assert (ground.source, ground.height) == ("rough", 0.5)
    assert "0.30 m down, not 0.50 m" in report.problems[0]


@pytest.mark.parametrize(("roll", "upright"), [(0, True), (np.pi / 2, False)])
def test_a_wall_is_not_taken_for_the_floor_of_a_camera_on_its_side(roll, upright):
    pose = camera_pose(x=-1, height=0.8, pitch=0.1, yaw=1, roll=roll)
    prepared = segmenter().prepare(Room().render(pose).frame)
    assert prepared.ground.source == "floor"
    assert is_upright(segmenter(), prepared) == upright
