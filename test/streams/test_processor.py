"""What real drivers send, from the first byte in to the cloud out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.messages import (
    OPTICAL,
    PERIOD,
    START,
    as_bytes,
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

from semseg_ros import Camera, Frame, SemsegError
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL
from semseg_ros.messages.cdr import SECOND, stamp_of
from semseg_ros.render import furniture
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.config.presets import read_preset
from semseg_ros.streams.config.topics import (
    DEPTH,
    DEPTH_INFO,
    MARKERS,
    OBJECTS,
    POINTS,
    RGB,
    RGB_INFO,
    TF,
    TF_STATIC,
)
from semseg_ros.streams.model_choice import load_segmenter

DEPTH_CAMERA, BASELINE = Camera(230, 230, 150, 125), shift(-0.05)


def cloud_of(stream, messages):
    assert stream.send(messages), stream.problems()
    return read_cloud(stream.read())


def share_right(depth, truth):
    return np.mean(np.abs(depth - truth) < 0.03 * truth)


@pytest.fixture(scope="module")
def unregistered(view):
    """Depth from a camera 5 cm to the left, with a wider view."""
    depth = Room().render(view.pose @ BASELINE, (320, 240), DEPTH_CAMERA).frame.depth
    return {
        DEPTH_INFO: camera_info(DEPTH_CAMERA, (320, 240), "depth_frame"),
        **camera_messages(view.frame),
        DEPTH: image(millimeters(depth), "16UC1", frame_id="depth_frame"),
    }


def test_encodings_do_not_change_the_cloud(view):
    plain = camera_messages(view.frame)
    meters = millimeters(view.frame.depth).astype(np.float32) / 1000
    other = {
        RGB: image(np.dstack([view.frame.rgb[..., ::-1], view.labels]), "bgra8", padding=4),
        DEPTH: image(meters, "32FC1", big_endian=True),
    }
    assert cloud_of(Stream(), plain).tobytes() == cloud_of(Stream(), plain | other).tobytes()


def test_the_same_frame_gives_the_same_cloud_again_and_on_more_threads(view):
    one, three = Stream(), Stream(threads=3)
    clouds = [cloud_of(stream, camera_messages(view.frame)) for stream in (one, one, three)]
    assert len({cloud.tobytes() for cloud in clouds}) == 1


def test_values_that_are_no_reading_give_no_point(view):
    depth = view.frame.depth.copy()
    depth[100, 100:107] = 0, 65.535, np.nan, np.inf, -np.inf, -1, 79
    messages = camera_messages(view.frame) | {DEPTH: image(view.frame.depth, "32FC1")}
    clean = cloud_of(Stream(stride=1), messages)
    cloud = cloud_of(Stream(stride=1), messages | {DEPTH: image(depth, "32FC1")})
    holes = depth != view.frame.depth
    assert np.isnan(positions(cloud)[holes]).all()
    assert (cloud["label"][holes] == 255).all()
    assert np.array_equal(positions(cloud)[~holes], positions(clean)[~holes], equal_nan=True)
    assert np.mean(cloud["label"] == clean["label"]) > 0.9


@pytest.mark.bounds
@given(
    st.tuples(st.integers(1, 20), st.integers(1, 20)).flatmap(
        lambda size: arrays(np.uint16, size, elements=st.sampled_from([0, 400, 2000, 19000, 65535]))
    )
)
def test_any_tiny_or_empty_frame_gives_every_output(depth):
    stream = Stream(class_groups={"walls": ["wall"]})
    frame = Frame(np.zeros((*depth.shape, 3), np.uint8), depth / 1000, Camera(20, 20, 8, 8))
    cloud = cloud_of(stream, camera_messages(frame) | {DEPTH: image(depth, "16UC1")})
    assert np.array_equal(np.isfinite(cloud["z"]), (depth == 400) | (depth == 2000))
    for topic in topics.outputs(stream.settings).keys() - topics.LATCHED:
        stream.read(topic)


@pytest.mark.parametrize(("scale", "unit"), [(1000, "millimetres"), (0.001, "metres read as")])
def test_depth_in_the_wrong_unit_is_refused_before_registration(view, unregistered, scale, unit):
    stream = Stream(depth_to_color=[-0.05, 0, 0])
    assert not stream.send(unregistered | {DEPTH: image(view.frame.depth * scale, "32FC1")})
    assert f"the unit looks like {unit}" in stream.problems()


def test_the_size_may_change_mid_stream(view):
    stream, shares = Stream(), []
    sizes = [(320, 240), (512, 424), (848, 480), (1920, 1080), (333, 251)]
    for step, (width, height) in enumerate(sizes):
        frame = resized(view.frame, width, height)
        cloud = cloud_of(stream, camera_messages(frame, START + step * PERIOD))
        assert 200_000 < cloud.nbytes < 500_000
        shares.append(np.bincount(cloud["label"].ravel(), minlength=256) / cloud.size)
    assert np.minimum(shares, shares[0]).sum(axis=1).min() > 0.75


def resized(frame, width, height):
    across, down = width / frame.depth.shape[1], height / frame.depth.shape[0]
    grid = np.ix_((np.arange(height) / down).astype(int), (np.arange(width) / across).astype(int))
    old = frame.camera
    camera = Camera(
        old.fx * across, old.fy * down, (old.cx + 0.5) * across - 0.5, (old.cy + 0.5) * down - 0.5
    )
    return Frame(frame.rgb[grid], frame.depth[grid], camera)


def test_depth_from_another_camera_is_registered_by_tf(view, unregistered):
    stream = Stream()
    outputs = stream.send({TF_STATIC: transform(OPTICAL, "depth_frame", BASELINE)} | unregistered)
    assert share_right(outputs.result.frame.depth, view.frame.depth) > 0.96
    assert (outputs.frame_id, stream.problems()) == (OPTICAL, "")


def test_registering_without_extrinsics_is_reported(view, unregistered):
    stream = Stream()
    assert 0.7 < share_right(stream.send(unregistered).result.frame.depth, view.frame.depth) < 0.96
    assert "depth_to_color" in stream.problems()


def test_registration_can_be_turned_off(unregistered):
    stream = Stream(registration="off")
    outputs = stream.send({TF_STATIC: transform(OPTICAL, "depth_frame", BASELINE)} | unregistered)
    assert millimeters(outputs.result.frame.depth).tobytes() == unregistered[DEPTH].data.tobytes()


def test_colour_of_another_size_needs_depths_calibration(view):
    large = camera_messages(resized(view.frame, 1280, 720))
    small = camera_messages(resized(view.frame, 640, 480))
    stream = Stream()
    assert not stream.send(large | {DEPTH: small[DEPTH]})
    assert all(text in stream.problems() for text in ("1280x720", "640x480", "align_depth.enable"))
    outputs = stream.send({DEPTH_INFO: small[RGB_INFO]} | large | {DEPTH: small[DEPTH]})
    assert share_right(outputs.result.frame.depth, resized(view.frame, 1280, 720).depth) > 0.97


def test_aligned_images_may_have_different_frame_ids(view):
    messages, stream = camera_messages(view.frame), Stream()
    expected = cloud_of(Stream(), messages)
    messages[DEPTH].header.frame_id = "depth_frame"
    assert (
        cloud_of(stream, {DEPTH_INFO: messages[RGB_INFO]} | messages).tobytes()
        == expected.tobytes()
    )
    assert stream.problems() == ""


def test_the_kinect_preset_takes_what_its_driver_sends(view):
    depth = Room().render(view.pose @ shift(-0.025), (320, 240), DEPTH_CAMERA).frame.depth
    stream = Stream(**read_preset("kinect").parameters)
    outputs = stream.send(
        {
            DEPTH_INFO: camera_info(DEPTH_CAMERA, (320, 240), "kinect_depth", distortion_model=""),
            RGB_INFO: camera_info(view.frame.camera, (320, 240), "kinect_rgb", stamp=0),
            DEPTH: image(millimeters(depth), "16UC1", START, "kinect_depth"),
            RGB: image(view.frame.rgb, "rgb8", 0, ""),
        }
    )
    assert share_right(outputs.result.frame.depth, view.frame.depth) > 0.97
    assert (stamp_of(stream.read()), stream.read().header.frame_id) == (START, "kinect_rgb")
    assert stream.problems() == ""


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [({"k": np.full(9, np.nan)}, "nan"), ({"k": np.zeros(9)}, "0.0"), ({"width": 640}, "640x240")],
)
def test_a_bad_camera_info_is_refused_and_a_file_replaces_it(view, tmp_path, fields, complaint):
    messages = camera_messages(view.frame) | {
        RGB_INFO: camera_info(view.frame.camera, (320, 240), **fields)
    }
    stream = Stream({RGB_INFO: "/my/info"})
    assert not stream.send(messages)
    assert all(
        text in stream.problems() for text in (complaint, "/my/info", "parameter calibration")
    )
    (tmp_path / "k.txt").write_text("260 0 160\n0 260 120\n0 0 1")
    outputs = Stream(calibration=str(tmp_path / "k.txt")).send(messages)
    assert outputs.result.frame.camera == Camera(260, 260, 160, 120)


def test_the_latest_valid_camera_info_is_used_whatever_its_stamp(view):
    stream, pictures = Stream(), camera_messages(view.frame)
    del pictures[RGB_INFO]
    for focal, stamp in ((200, START), (250, 7)):
        stream.send(
            {RGB_INFO: camera_info(Camera(focal, focal, 160, 120), (320, 240), stamp=stamp)}
        )
    stream.send({RGB_INFO: camera_info(view.frame.camera, (320, 240), k=np.zeros(9))})
    assert [stream.send(pictures).result.frame.camera.fx for _ in range(2)] == [250, 250]


@pytest.mark.parametrize(("topic", "focal"), [("/c/image_rect_color", 240), ("/direct/image", 260)])
def test_the_topics_name_says_whether_p_applies(view, topic, focal):
    info = camera_info(Camera(260, 260, 160, 120), (320, 240))
    info.p[0] = 240
    outputs = Stream({RGB: topic}).send(camera_messages(view.frame) | {RGB_INFO: info})
    assert outputs.result.frame.camera.fx == focal


def test_clocks_that_never_agree_are_reported(view):
    stream = Stream()
    for stamp in range(START, START + 10 * PERIOD, PERIOD):
        late = image(view.frame.rgb, "rgb8", stamp + 5 * SECOND)
        assert not stream.send(camera_messages(view.frame, stamp) | {RGB: late})
    assert "5.00 s apart" in stream.problems()


def test_a_truncated_message_costs_only_its_frame(view):
    stream, messages = Stream(), camera_messages(view.frame)
    assert not stream.send(messages | {DEPTH: as_bytes(messages[DEPTH])[:5000]})
    assert "cut short" in stream.problems()
    assert stream.send(camera_messages(view.frame, START + PERIOD))


def test_without_static_tf_the_ground_is_estimated_and_the_reason_given(view):
    stream = Stream()
    odometry = {TF: transform("odom", "base_footprint", shift())}
    ground = stream.send(odometry | camera_messages(view.frame)).result.ground
    assert (ground.source, ground.height) == ("floor", pytest.approx(0.9, abs=0.03))
    assert "does not connect" in stream.diagnostics.report()[2]["ground"]
    mount = {TF_STATIC: transform("base_footprint", OPTICAL, view.pose)}
    assert stream.send(mount | camera_messages(view.frame)).result.ground.source == "tf"


@pytest.mark.parametrize(("frame_axes", "reported"), [("auto", True), ("link", False)])
def test_a_cloud_in_an_x_forward_link_is_not_rotated(view, frame_axes, reported):
    mount = view.pose.copy()
    mount[:3, :3] = mount[:3, :3] @ LINK_FROM_OPTICAL.T
    stream = Stream(frame_axes=frame_axes)
    messages = camera_messages(view.frame, frame_id="camera")
    cloud = cloud_of(stream, {TF_STATIC: transform("base_footprint", "camera", mount)} | messages)
    in_base = positions(cloud) @ mount[:3, :3].T + mount[:3, 3]
    expected = view.frame.points(2) @ view.pose[:3, :3].T + view.pose[:3, 3]
    assert np.allclose(in_base, expected, atol=0.002, equal_nan=True)
    assert ("x-forward" in stream.problems()) == reported
    assert all(each.bbox.center.position.x > 0.5 for each in stream.read(OBJECTS).detections)
    assert all(each.pose.position.x > 0.5 for each in stream.read(MARKERS).markers if each.text)


def test_a_frame_named_like_a_link_is_reported_when_tf_cannot_tell(view):
    stream = Stream()
    assert stream.send(camera_messages(view.frame, frame_id="camera_link"))
    assert "frame_axes" in stream.problems()


@pytest.mark.parametrize("axes", [np.eye(3), LINK_FROM_OPTICAL])
def test_an_organised_cloud_comes_back_with_its_own_points(view, axes):
    noise = np.random.default_rng(0).normal(0, 0.001, (240, 320, 3))
    points = ((view.frame.points() + noise) @ axes.T).astype(np.float32)
    message = colored_cloud(points, view.frame.rgb, frame_id="camera")
    cloud = cloud_of(Stream(input="points"), {POINTS: message})
    assert np.array_equal(positions(cloud), points[::2, ::2], equal_nan=True)
    from_images = cloud_of(Stream(), camera_messages(view.frame))
    assert np.mean(cloud["label"] == from_images["label"]) > 0.75


def test_a_cloud_with_no_point_gives_an_empty_one(view):
    message = colored_cloud(np.full((240, 320, 3), np.nan), view.frame.rgb)
    assert (cloud_of(Stream(input="points"), {POINTS: message})["label"] == 255).all()


def test_a_class_that_the_model_lacks_is_refused_with_those_it_has():
    with pytest.raises(SemsegError, match=r"class_groups.seats names \['stool'\].*'sofa'"):
        load_segmenter(StreamSettings(class_groups={"seats": ["Chair", "stool"]}))


TRAY_AS_A_BED = pytest.mark.xfail(
    reason="3def calls the floating tray a bed, so even without robot_body it is no object",
    strict=True,
)


@pytest.mark.parametrize("model", ["stacked", pytest.param("3def", marks=TRAY_AS_A_BED)])
@pytest.mark.parametrize("from_tf", [True, False])
def test_the_robots_own_body_is_no_obstacle_and_no_object(from_tf, model):
    pose, tray = camera_pose(x=0, height=0.9, pitch=0.5), furniture.box(0.7, 0, 0.3)
    messages = camera_messages(Room([tray]).render(pose, (320, 240)).frame)
    mount = {TF_STATIC: transform("base_footprint", OPTICAL, pose)} if from_tf else {}
    near = []
    for box in (None, [0.55, -0.15, 0.25, 0.85, 0.15, 0.6]):
        stream = Stream(model=model, robot_body=box, camera_height=0.9, camera_pitch=0.5)
        objects = stream.send(mount | messages).result.objects()
        depths = read_cloud(stream.read(topics.OBSTACLES))["z"]
        near.append(((depths < 1.5).any(), any(found.center[2] < 1.5 for found in objects)))
    assert near == [(True, True), (False, False)]
