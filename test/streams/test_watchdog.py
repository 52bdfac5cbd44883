import pytest
from support.messages import OPTICAL, PERIOD, START, camera_messages, read_cloud, transform
from support.stream import Stream

from semseg_ros import Frame
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.streams.config.topics import CLEARING, CLOUD, OBSTACLES, TF
from semseg_ros.streams.diagnostics import ERROR
from semseg_ros.streams.watchdog import Watchdog

SIZE = (160, 120)


@pytest.fixture(scope="module")
def views():
    return [Room().render(camera_pose(x=x, y=-0.7, height=0.6), SIZE) for x in (-2.5, -1.8, -1.0)]


def faults(frames_and_poses, period=10 * PERIOD):
    watchdog = Watchdog()
    return [watchdog.check(*pair, START + i * period) for i, pair in enumerate(frames_and_poses)]


def with_depth(view, depth):
    return Frame(view.frame.rgb, depth, view.frame.camera)


def test_frozen_depth_is_noticed_by_the_pose_or_by_the_photo_and_recovers(views):
    stuck = views[0].frame
    by_pose = faults([*((stuck, view.pose) for view in views), (views[2].frame, views[2].pose)])
    by_photo = faults((with_depth(view, stuck.depth), None) for view in views)
    assert ["frozen" in fault for fault in by_pose] == [False, False, True, False]
    assert "frozen" in by_photo[-1]


def test_stamps_may_freeze_too(views):
    frames = [(views[0].frame, views[0].pose), *[(views[0].frame, views[2].pose)] * 20]
    assert "frozen" in faults(frames, period=0)[-1]


def test_a_simulator_that_stands_still_is_not_frozen_even_if_the_light_changes(views):
    frame = views[0].frame
    dimmed = Frame(frame.rgb // 2, frame.depth, frame.camera)
    assert not any(faults([(frame, views[0].pose)] * 5 + [(dimmed, views[0].pose)] * 20))


def test_a_simulator_that_drives_over_a_bare_floor_is_not_frozen():
    views = [Room([]).render(camera_pose(x=x, height=0.5, pitch=1.2), SIZE) for x in range(-2, 2)]
    assert not any(faults((with_depth(v, views[0].frame.depth), v.pose) for v in views))


@pytest.mark.parametrize("cause", ["blind", "frozen"])
def test_a_faulty_camera_is_an_error_and_blocks_the_way(views, cause):
    stream, depth = Stream(base_frame="odom"), views[0].frame.depth * (cause == "frozen")
    for index, view in enumerate(views):
        stamp = START + 10 * index * PERIOD
        pose = {TF: transform("odom", OPTICAL, view.pose, stamp)}
        outputs = stream.send(pose | camera_messages(with_depth(view, depth), stamp))
    assert [outputs.has(topic) for topic in (OBSTACLES, CLEARING, CLOUD)] == [True, False, True]
    marks = read_cloud(stream.read(OBSTACLES))
    assert marks.size > 10
    assert marks["z"].max() < 0.7
    level, problems, _ = stream.diagnostics.report()
    assert level == ERROR
    assert f"the camera is {cause}" in problems[0]
    assert stream.send(camera_messages(views[1].frame, stamp + PERIOD)).has(CLEARING)
