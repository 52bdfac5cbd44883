"""Axes, lenses and units: a camera is mounted and described in many ways."""

import numpy as np
import pytest
from support.drivers import link_pose
from support.messages import (
    OPTICAL,
    PERIOD,
    START,
    camera_info,
    camera_messages,
    colored_cloud,
    image,
    millimeters,
    positions,
    read_cloud,
    shift,
    transform,
)
from support.stream import Stream

from semseg_ros import Camera
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.streams.config.topics import DEPTH, DEPTH_INFO, POINTS, RGB_INFO, TF, TF_STATIC

SIDE = np.pi / 2


def error_in_the_room(stream, frame_pose, view):
    """The largest distance of the cloud's points from where they belong."""
    found = positions(read_cloud(stream.read())) @ frame_pose[:3, :3].T
    return np.nanmax(np.abs(found - view.frame.points() @ view.pose[:3, :3].T))


@pytest.mark.parametrize("frame_id", ["head_color_optical_frame", "camera_link"])
@pytest.mark.parametrize("roll", [0, SIDE, -SIDE, np.pi])
@pytest.mark.parametrize("pitches", [(0.2, -0.79, 1.5), (1.5, 0.2), (-0.79, 0.2)])
def test_the_axes_are_right_at_any_tilt_and_roll(frame_id, roll, pitches):
    stream = Stream()
    for step, pitch in enumerate(pitches):
        view, stamp = Room().render(camera_pose(pitch=pitch, roll=roll), (48, 36)), step * PERIOD
        pose = link_pose(view.pose) if "link" in frame_id else view.pose
        moved = {TF: transform("base_footprint", frame_id, pose, START + stamp)}
        assert stream.send(moved | camera_messages(view.frame, START + stamp, frame_id))
        assert error_in_the_room(stream, pose, view) < 0.002
    assert "frame_axes" not in stream.problems()


@pytest.mark.parametrize(("frame_id", "is_link"), [("eye", True), ("depth_camera_link", False)])
def test_an_optical_frame_beside_it_settles_a_misleading_name(frame_id, is_link):
    view, stream = Room().render(camera_pose(pitch=1.5), (48, 36)), Stream()
    pose = link_pose(view.pose) if is_link else view.pose
    stream.send({TF_STATIC: transform("base_footprint", frame_id, pose)})
    stream.send({TF_STATIC: transform(frame_id, OPTICAL, np.linalg.solve(pose, view.pose))})
    assert stream.send(camera_messages(view.frame, frame_id=frame_id))
    assert error_in_the_room(stream, pose, view) < 0.002


@pytest.mark.parametrize("frame_id", [OPTICAL, "camera_link"])
@pytest.mark.parametrize("data_axes", [np.eye(3), LINK_FROM_OPTICAL])
def test_a_cloud_is_published_in_its_frames_axes_whatever_its_own(frame_id, data_axes):
    view, stream = Room().render(size=(48, 36)), Stream(input="points")
    pose = link_pose(view.pose) if "link" in frame_id else view.pose
    points = view.frame.points() @ data_axes.T
    points[18:] = np.nan  # Every z of an x-forward cloud is then positive.
    cloud = colored_cloud(points, view.frame.rgb, frame_id=frame_id)
    assert stream.send({TF_STATIC: transform("base_footprint", frame_id, pose), POINTS: cloud})
    assert error_in_the_room(stream, pose, view) < 0.002


@pytest.mark.parametrize("registration", ["auto", "off"])
def test_rectified_depth_is_not_bent_by_the_colour_lens(view, registration):
    camera, lens = view.frame.camera, np.array([-0.25, 0.06, 0, 0, 0])
    messages = {DEPTH_INFO: camera_info(camera, (320, 240))} | camera_messages(view.frame)
    messages[RGB_INFO] = camera_info(camera, (320, 240), d=lens)
    frame = Stream(registration=registration).send(messages).result.frame
    assert np.array_equal(millimeters(frame.depth), millimeters(view.frame.depth))
    assert not np.array_equal(frame.rgb, view.frame.rgb)


def test_an_unknown_distortion_model_is_refused(view):
    stream, info = Stream(), camera_info(view.frame.camera, (320, 240), distortion_model="omni")
    assert not stream.send(camera_messages(view.frame) | {RGB_INFO: info})
    assert "'omni' is not known" in stream.problems()


@pytest.mark.parametrize(
    "camera",
    [
        Camera(1, 1, 0, 0),
        Camera(0.8, 1.1, 0.5, 0.5),
        Camera(3.6, 3.6, 160, 120),
        Camera(260, 260, 0, 0),
    ],
)
def test_placeholder_intrinsics_are_refused(view, camera):
    stream = Stream()
    assert not stream.send(
        camera_messages(view.frame) | {RGB_INFO: camera_info(camera, (320, 240))}
    )
    assert "placeholder" in stream.problems()


@pytest.mark.parametrize("scale", [0.1, 0.2, 1, 5, 10])
@pytest.mark.parametrize("has_tf", [False, True])
def test_a_depth_unit_that_is_several_times_off_is_reported(view, scale, has_tf):
    stream, depth = Stream(), image(millimeters(view.frame.depth * scale), "16UC1")
    mount = {TF_STATIC: transform("base_footprint", OPTICAL, view.pose)} if has_tf else {}
    stream.send(mount | camera_messages(view.frame) | {DEPTH: depth})
    complaint = f"times too {'large' if scale > 1 else 'small'}"
    assert (complaint in stream.problems(), "depth_unit" in stream.problems()) == (scale != 1,) * 2


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize(("base", "lift"), [("base_footprint", 0), ("base_link", 0.15)])
def test_a_rolled_camera_gets_the_labels_of_an_upright_one(turns, base, lift):
    labels = []
    for turn in (0, turns):
        size = (120, 160) if turn % 2 else (160, 120)
        camera = Camera(130, 130, (size[0] - 1) / 2, (size[1] - 1) / 2)
        view, stream = Room().render(camera_pose(roll=turn * SIDE), size, camera), Stream()
        mount = {TF_STATIC: transform(base, OPTICAL, shift(z=-lift) @ view.pose)}
        result = stream.send(mount | camera_messages(view.frame)).result
        assert (result.ground.height, stream.problems()) == (pytest.approx(1.3, abs=0.02), "")
        labels.append(np.rot90(result.labels, -turn))
    assert np.mean(labels[0] == labels[1]) > 0.9


def test_with_registration_off_depth_needs_no_valid_camera_info(view):
    stream, info = Stream(registration="off"), camera_info(Camera(1, 1, 0, 0), (320, 240))
    assert stream.send({DEPTH_INFO: info} | camera_messages(view.frame))
    assert stream.problems() == ""


def test_base_links_height_is_measured_once_the_floor_is_in_view():
    stream, sources = Stream(), []
    for step, pitch in enumerate((-0.79, 0.4, -0.79)):
        view = Room().render(camera_pose(pitch=pitch, roll=SIDE), (160, 120))
        stamp = START + step * PERIOD
        moved = {TF: transform("base_link", OPTICAL, shift(z=-0.2) @ view.pose, stamp)}
        ground = stream.send(moved | camera_messages(view.frame, stamp)).result.ground
        assert ground.up == pytest.approx(view.ground.up, abs=0.01)
        sources.append((ground.source, round(ground.height, 1)))
    assert sources == [("assumed", 1.1), ("tf", 1.3), ("tf", 1.3)]
