"""The node as a process, over real DDS."""

import csv
import itertools
import os

import numpy as np
import pytest
from support.messages import (
    OPTICAL,
    PERIOD,
    START,
    camera_messages,
    compressed,
    millimeters,
    read_cloud,
    transform,
)

from semseg_ros import Camera, Frame
from semseg_ros.common.resources import config_folder
from semseg_ros.io.image_files import read_color, read_depth, read_labels
from semseg_ros.messages.cdr import SECOND, stamp_of
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room
from semseg_ros.scene.map_files import load_map
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.config.topics import CLOUD, DEPTH, POINT_CLOUD, RGB, RGB_INFO


@pytest.fixture(scope="module")
def view():
    return Room().render(size=(160, 120))


def camera(rig, frame, edit=lambda messages, stamp: messages, start=START):
    """A function that publishes the next frame."""
    stamps = itertools.count(start, PERIOD)

    def send():
        stamp = next(stamps)
        rig.send(edit(camera_messages(frame, stamp), stamp))

    return send


def await_more(rig, received, send, count=1):
    wanted = len(received) + count
    rig.until(lambda: len(received) >= wanted, send)


class Diagnostics:
    def __init__(self, rig):
        self._reports = rig.listen("/diagnostics", "diagnostic_msgs/DiagnosticArray")

    def __getitem__(self, key):
        if not self._reports:
            return ""
        status = self._reports[-1].status[0]
        values = {each.key: each.value for each in status.values}
        return {**values, "message": status.message}.get(key, "")


def nyu_frames(data, count):
    folder = data / "nyuv2"
    truth = np.full(1000, 255, np.uint8)
    for row in csv.DictReader((folder / "classes.csv").read_text().splitlines()):
        truth[int(row["id"])] = NYU13.index(row["nyu13"]) if row["nyu13"] else 255
    names = (folder / "val.txt").read_text().split()
    for name in names[:: len(names) // count]:
        rgb, depth = (
            read_color(folder / f"rgb/{name}.jpg"),
            read_depth(folder / f"depth/{name}.png"),
        )
        frame = Frame(rgb, depth, Camera(518.858, 519.470, 324.582, 252.736))
        yield frame, truth[read_labels(folder / f"label/{name}.png")]


@pytest.mark.parametrize("model", ["3def", "rf_crf"])
def test_the_installed_node_labels_real_frames_correctly(rig, installed, data, model):
    rig.start([installed.node], installed.env, model=model, camera_height=1.35)
    clouds = rig.listen(CLOUD, POINT_CLOUD, reliable=False)  # as Nav2 listens
    right = []
    for index, (frame, truth) in enumerate(nyu_frames(data, 10)):
        start = START + 1000 * index * SECOND
        rig.until(
            lambda start=start: clouds and stamp_of(clouds[-1]) >= start,
            camera(rig, frame, start=start),
            0.2,
        )
        cloud, truth = read_cloud(clouds[-1]), truth[::4, ::4]
        scored = np.isfinite(cloud["z"]) & (truth != 255)
        assert np.allclose(cloud["z"][scored], frame.depth[::4, ::4][scored])
        right.extend(cloud["label"][scored] == truth[scored])
    print(f"{model}: {np.mean(right):.1%} of {len(right)} points are right")
    assert len(right) > 100_000
    assert np.mean(right) > 0.6
    assert rig.interrupt() == 0
    assert "Traceback" not in rig.log()


def test_every_output_reaches_a_ros_client_and_the_map_is_served(rig, view, tmp_path):
    pytest.importorskip("vision_msgs")
    pytest.importorskip("tf2_msgs")
    from std_srvs.srv import Trigger

    parameters = {"map_frame": "odom", "base_frame": "odom", "map_rate": 5}
    rig.start(map_file="maps/a.npz", **parameters, **{"class_groups.static": "[wall, floor]"})
    kinds = topics.outputs(StreamSettings(class_groups={"static": ["wall"]}, **parameters))
    got = {t: rig.listen(t, kind, latched=t in topics.LATCHED) for t, kind in kinds.items()}
    diagnostics = Diagnostics(rig)
    send = camera(
        rig, view.frame, lambda m, stamp: m | {"/tf": transform("odom", OPTICAL, view.pose, stamp)}
    )
    rig.until(lambda: all(got.values()) and got[topics.MAP][-1].width, send)
    rig.until(lambda: diagnostics["ground source"] == "tf" and diagnostics["latency (ms)"], send)

    assert [each.class_name for each in got[topics.LABEL_INFO][0].class_map] == list(NYU13)
    assert "floor" in {each.text for each in got[topics.MARKERS][-1].markers}
    assert got[topics.OBJECTS][-1].header.frame_id == "odom"
    assert set(read_cloud(got["semantic_cloud/static"][-1])["label"][0]) == {5, 11}
    assert rig.call(Trigger, "semantic_map/save").success
    assert len(load_map(tmp_path / "maps/a.npz")) > 1000
    assert rig.call(Trigger, "semantic_map/reset").success
    rig.until(lambda: got[topics.MAP][-1].width == 0)


def test_frames_labelled_at_once_come_out_in_order(rig, view):
    clouds, send = rig.listen(CLOUD, POINT_CLOUD), camera(rig, view.frame)
    rig.start(threads=3, frames_at_once=3)
    rig.until(lambda: clouds, send)
    rig.until(lambda: len(clouds) > 60, send, period=0.003)
    stamps = [stamp_of(cloud) for cloud in clouds]
    assert stamps == sorted(set(stamps))
    assert "failed" not in rig.log()


def test_sensor_msgs_py_reads_the_cloud(view):
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    from rclpy.serialization import deserialize_message
    from sensor_msgs.msg import PointCloud2
    from support.stream import Stream

    content = Stream().send(camera_messages(view.frame)).pack(CLOUD)
    points = point_cloud2.read_points(deserialize_message(content, PointCloud2), skip_nans=True)
    assert np.allclose(points["z"], view.frame.depth[view.frame.depth > 0], atol=0.001)
    assert NYU13.index("floor") in points["label"]


def test_the_node_outlives_wrong_topics_restarts_bad_messages_and_floods(rig, view):
    rig.start(remap=[f"{DEPTH}:=/cam/depth"])
    clouds, diagnostics = rig.listen(CLOUD, POINT_CLOUD), Diagnostics(rig)

    rig.until(lambda: "Nothing arrives on /cam/depth" in rig.log(), camera(rig, view.frame))
    assert "exist: /depth/image_raw, /rgb/image_raw" in rig.log()
    rig.until(lambda: "/cam/depth: it has no publisher" in diagnostics["message"])

    def renamed(messages, _):
        return {RGB: messages[RGB], "/cam/depth": messages[DEPTH]}  # CameraInfo is not sent again.

    for rig.reliable in (True, False, True):
        rig.drop_publishers()
        rig.spin(0.3)
        await_more(rig, clouds, camera(rig, view.frame, renamed), 3)  # The stamps start again too.

    def cut_short(messages, stamp):
        messages[RGB].data = messages[RGB].data[:10]
        return renamed(messages, stamp)

    rig.until(lambda: "cut short" in diagnostics["message"], camera(rig, view.frame, cut_short))
    rig.until(lambda: rig.set("max_rate", 2).successful)
    send, before = camera(rig, view.frame, renamed, START + 99 * SECOND), len(clouds)
    for _ in range(30):
        send()
        rig.spin(0.02)
    rig.until(lambda: stamp_of(clouds[-1]) == START + 99 * SECOND + 29 * PERIOD)
    assert len(clouds) - before < 15
    rig.until(lambda: int(diagnostics["frames dropped"] or 0) > 10)
    assert "Traceback" not in rig.log()


def test_parameters_change_at_run_time_or_are_refused_with_a_reason(rig, view):
    from rcl_interfaces.srv import DescribeParameters

    rig.start(registration="off", max_rnage=3)
    clouds, diagnostics = rig.listen(CLOUD, POINT_CLOUD), Diagnostics(rig)
    send = camera(rig, view.frame)
    await_more(rig, clouds, send)
    assert "max_rnage is not one of this node's" in rig.log()
    names = [name for name in StreamSettings.model_fields if name != "class_groups"]
    described = rig.call(DescribeParameters, "semseg/describe_parameters", names=names).descriptors
    assert all(each.description for each in described)
    assert described[names.index("threads")].integer_range[0].to_value == 64

    for name, value, reason in (
        ("model", "nope", "nope"),
        ("max_rate", -1, "max_rate"),
        ("stride", 1, "read-only"),
    ):
        answer = rig.set(name, value)
        assert not answer.successful
        assert reason in answer.reason
    await_more(rig, clouds, send)
    assert rig.set("model", "rf_crf").successful
    assert "Now labelling with rf_crf" in rig.log()
    rig.until(lambda: diagnostics["model"] == "rf_crf")
    await_more(rig, clouds, send)

    marks = rig.listen(topics.OBSTACLES, POINT_CLOUD)
    await_more(rig, marks, send)
    assert marks[-1].width > 0
    assert rig.set("max_range", 0.1).successful
    rig.until(lambda: marks[-1].width == 0, send)

    assert rig.set("enabled", False).successful
    rig.until(lambda: not rig.node.count_subscribers(RGB) and diagnostics["state"] == "disabled")
    assert rig.set("enabled", True).successful
    await_more(rig, clouds, send)


def test_compressed_inputs_and_a_latched_camera_info_in_a_namespace(rig, view):
    from semseg_ros.messages.cdr import serialize
    from semseg_ros.node.qos import message_class, qos

    info = rig.node.create_publisher(
        message_class(topics.INFO), "/bot/rgb/camera_info", qos(1, latched=True)
    )
    info.publish(serialize(camera_messages(view.frame)[RGB_INFO]))
    transports = {"rgb_transport": "compressed", "depth_transport": "compressedDepth"}
    rig.start(remap=["__ns:=/bot", f"{RGB}:=/eye/pic"], **transports)
    depth = millimeters(view.frame.depth)
    messages = {
        "/eye/pic/compressed": compressed(view.frame.rgb, "rgb8; jpeg compressed bgr8", "JPEG"),
        f"/bot/{DEPTH}/compressedDepth": compressed(
            depth, "16UC1; compressedDepth", prefix=bytes(12)
        ),
    }
    rig.until(lambda: "Now idle" in rig.log(), lambda: rig.send(messages))
    rig.until(lambda: not rig.node.count_subscribers("/eye/pic/compressed"))
    clouds = rig.listen(f"/bot/{CLOUD}", POINT_CLOUD)
    await_more(rig, clouds, lambda: rig.send(messages))
    assert np.allclose(np.nan_to_num(read_cloud(clouds[0])["z"]), depth / 1000)


def test_the_dds_profile_carries_a_full_cloud_to_a_best_effort_listener(rig):
    profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(config_folder() / "fastdds.xml")}
    rig.start(env=os.environ | profile, stride=1)
    clouds = rig.listen(CLOUD, POINT_CLOUD, reliable=False)
    await_more(rig, clouds, camera(rig, Room().render().frame), 3)
    assert (clouds[-1].width, clouds[-1].height) == (640, 480)


def test_images_that_go_missing_are_reported_with_the_remedy(rig, view):
    rig.start(max_rate=2)
    rig.listen(CLOUD, POINT_CLOUD)

    def lossy(messages, stamp):
        return {name: each for name, each in messages.items() if name != RGB or stamp % 2}

    send = camera(rig, view.frame, lossy)
    rig.until(lambda: "images came on /rgb/image_raw for 100" in rig.log(), send, 0.01)
    assert "config/fastdds.xml" in rig.log()


def test_ctrl_c_while_compiling_exits_cleanly(rig, tmp_path):
    rig.start(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "empty")})
    rig.until(lambda: "Compiling kernels" in rig.log())
    assert rig.interrupt() == 0
    assert "Ready" not in rig.log()


def test_topics_whose_messages_are_not_installed_are_left_out(rig, capfd):
    from semseg_ros.node.qos import publishers

    made = publishers(rig.node, {"cloud": POINT_CLOUD, "boxes": "absent_msgs/Boxes"})
    assert list(made) == ["cloud"]
    assert "absent_msgs is not installed, which turns off boxes" in capfd.readouterr().err


def test_a_bad_parameter_ends_the_node_with_the_reason(rig):
    rig.start(max_range=-1.0)
    assert rig.process.wait(60) == 1
    assert "max_range: Input should be greater than or equal to 0.1 (got -1.0)" in rig.log()
    assert "Traceback" not in rig.log()
