import os
import signal
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
from support.bags import drive_records, read_bag, write_bag
from support.messages import (
    OPTICAL,
    PERIOD,
    START,
    as_bytes,
    camera_messages,
    compressed,
    millimeters,
    read_cloud,
    transform,
)

from semseg_ros import Segmenter
from semseg_ros.cli import main
from semseg_ros.messages.cdr import stamp_of
from semseg_ros.render.room import Room, drive
from semseg_ros.scene.map_files import load_map
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.inputs import Inputs

FRAMES = 6


@pytest.fixture(scope="module")
def views():
    return [Room().render(pose, (160, 120)) for pose in drive(FRAMES)]


@pytest.fixture
def records(views):
    return list(drive_records((view.frame, view.pose) for view in views))


def label(bag, output, *options):
    return main(["bag", str(bag), "-o", str(output), *map(str, options)])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_every_frame_gets_every_output_and_the_tf_is_kept(records, tmp_path, capsys, storage):
    bag = write_bag(tmp_path / "in", records, storage)
    assert label(bag, tmp_path / "out", "--storage", storage, "-p", "base_frame:=odom") == 0
    written = read_bag(tmp_path / "out")
    expected = dict.fromkeys([*topics.outputs(StreamSettings()), "tf"], FRAMES) | {
        topics.LABEL_INFO: 1
    }
    assert {topic[1:]: len(messages) for topic, messages in written.items()} == expected
    stamps = [stamp_of(cloud) for cloud in written["/semantic_cloud"]]
    assert stamps == [START + index * PERIOD for index in range(FRAMES)]
    assert "Wrote 6 frames" in capsys.readouterr().out


def test_a_map_is_fused_with_poses_that_are_recorded_after_their_images(records, tmp_path):
    bag = next(write_bag(tmp_path / "in", records).glob("*.mcap"))
    options = ("-p", "map_frame:=odom", "--map", tmp_path / "map.npz", "--topics", "/semantic_map")
    assert label(bag, tmp_path / "out", *options) == 0
    points, labels, _ = load_map(tmp_path / "map.npz").cloud()
    assert np.abs(np.percentile(points[:, 2], [0, 10])).max() < 0.03
    written = read_bag(tmp_path / "out")
    assert set(written) == {"/tf", "/semantic_map"}
    assert sorted(read_cloud(written["/semantic_map"][-1])["label"][0]) == sorted(labels)


def test_compressed_images_and_late_calibration_are_found(views, tmp_path, capsys):
    frame, depth = views[0].frame, millimeters(views[0].frame.depth)
    records = [
        ("/robot/eye/pic/compressed", START, compressed(frame.rgb, "jpeg", "JPEG")),
        (
            "/robot/eye/z/compressedDepth",
            START,
            compressed(depth, "16UC1; compressedDepth", prefix=bytes(12)),
        ),
        ("/robot/eye/camera_info", START + 99 * PERIOD, camera_messages(frame)[topics.RGB_INFO]),
        (
            "/robot/tf_static",
            START + 99 * PERIOD,
            transform("base_footprint", OPTICAL, views[0].pose),
        ),
    ]
    assert label(write_bag(tmp_path / "in", records), tmp_path / "out") == 0
    assert "The ground was taken from TF" in capsys.readouterr().out
    cloud = read_cloud(read_bag(tmp_path / "out")["/semantic_cloud"][0])
    assert np.allclose(np.nan_to_num(cloud["z"]), frame.depth, atol=0.001)


def test_a_ros_1_bag_gives_the_same_clouds_with_its_tf(records, tmp_path, capsys):
    bag = write_bag(tmp_path / "in", records)
    convert = [sys.executable, "-m", "rosbags.convert", "--src", bag, "--dst", tmp_path / "in.bag"]
    subprocess.run(convert, check=True)
    clouds = []
    for name in ("in", "in.bag"):
        assert label(tmp_path / name, tmp_path / f"{name}-out", "-p", "base_frame:=odom") == 0
        assert "taken from TF" in capsys.readouterr().out
        clouds.append(
            [c.data.tobytes() for c in read_bag(tmp_path / f"{name}-out")["/semantic_cloud"]]
        )
    assert clouds[0] == clouds[1]


def test_a_damaged_message_is_reported_and_passed_over(records, tmp_path, capsys):
    topic, time, message = records[10]
    records[10] = (topic, time, as_bytes(message)[:999])
    assert label(write_bag(tmp_path / "in", records), tmp_path / "out") == 0
    assert len(read_bag(tmp_path / "out")["/semantic_cloud"]) == FRAMES - 1
    assert f"{topic}: a sensor_msgs/Image message is cut short" in capsys.readouterr().err


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_truncated_bag_leaves_no_output(records, tmp_path, capsys, storage):
    bag = write_bag(tmp_path / "in", records, storage)
    content = next(bag.glob("in.*"))
    os.truncate(content, content.stat().st_size // 2)
    assert label(bag, tmp_path / "out") == 1
    assert "cannot read the bag" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_bag_with_no_usable_frame_leaves_no_output(records, tmp_path, capsys):
    bag = write_bag(tmp_path / "in", [each for each in records if "info" not in each[0]])
    assert label(bag, tmp_path / "out") == 1
    assert "could be labelled: no valid CameraInfo" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(records, tmp_path):
    bag = write_bag(tmp_path / "in", records)
    before = {path: path.read_bytes() for path in bag.iterdir()}
    for output in (bag, bag / "inside", tmp_path):
        assert label(bag, output) == 1
    assert label(bag, tmp_path / "out", "-p", "map_frame:=odom", "--map", bag / "in.mcap") == 1
    assert {path: path.read_bytes() for path in bag.iterdir()} == before


@pytest.mark.parametrize(("threads", "most"), [(1, 3), (2, 11)])
def test_ctrl_c_keeps_the_frames_that_are_done(views, tmp_path, monkeypatch, threads, most):
    records = drive_records([(views[0].frame, views[0].pose)] * 20)
    segment, calls = Segmenter.segment, []

    def segment_then_interrupt(*arguments, **options):
        calls.append(segment(*arguments, **options))
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return calls[-1]

    monkeypatch.setattr(Segmenter, "segment", segment_then_interrupt)
    options = ("--threads", threads, "-p", "base_frame:=odom")
    assert label(write_bag(tmp_path / "in", records), tmp_path / "out", *options) == 130
    assert 3 <= len(read_bag(tmp_path / "out")["/semantic_overlay"]) == len(calls) <= most


def test_ctrl_c_stops_a_bag_in_which_nothing_pairs(tmp_path, monkeypatch):
    view = Room([]).render(size=(16, 12))
    records = [
        (topic, time, camera_messages(view.frame, time + 10**12)["depth/image_raw"])
        if "depth" in topic
        else (topic, time, message)
        for topic, time, message in drive_records([(view.frame, view.pose)] * 200)
    ]
    add, calls = Inputs.add, []

    def interrupt_then_add(*arguments):
        calls.append(signal.raise_signal(signal.SIGINT))
        return add(*arguments)

    monkeypatch.setattr(Inputs, "add", interrupt_then_add)
    assert label(write_bag(tmp_path / "in", records), tmp_path / "out") == 130
    assert len(calls) < len(records) / 2


def test_the_first_frame_waits_for_the_first_tf(views, tmp_path, capsys):
    bag = write_bag(tmp_path / "in", drive_records([(views[0].frame, views[0].pose)]))
    assert label(bag, tmp_path / "out", "-p", "base_frame:=odom") == 0
    assert "taken from TF, and the floor corrected it by pitch" in capsys.readouterr().out


@pytest.mark.parametrize("ground", ["base_frame:=base_footprint", "base_frame:=''"])
def test_frames_labelled_at_once_give_the_same_bag(records, tmp_path, ground):
    bag, written = write_bag(tmp_path / "in", records), []
    for threads in (1, 4):
        output = tmp_path / f"out{threads}"
        assert label(bag, output, "--threads", threads, "-p", "map_frame:=odom", "-p", ground) == 0
        written.append({t: list(map(as_bytes, each)) for t, each in read_bag(output).items()})
    assert written[0] == written[1]


def test_memory_does_not_grow_with_the_bag(views, tmp_path):
    peaks = []
    for count in (45, 90):  # Enough for the threads to reach their peak together in both.
        bag = write_bag(
            tmp_path / f"in{count}", drive_records([(views[0].frame, views[0].pose)] * count)
        )
        tracemalloc.start()
        assert label(bag, tmp_path / f"out{count}", "--topics", "semantic_cloud") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2e6  # The 45 frames hold 4 MB, and their clouds 20.


def test_the_realsense_sdks_bag_comes_out_aligned(data, tmp_path):
    bag = data / "sensors/realsense_bag/single_depth_color_640x480.bag"

    def edge_contrast(output, *options):
        """The mean colour gradient at the cloud's depth edges."""
        assert label(bag, tmp_path / output, "-p", "stride:=1", *options) == 0
        cloud = read_cloud(read_bag(tmp_path / output)["/semantic_cloud"][0])
        kernel = np.ones((3, 3), np.uint8)
        gray = cloud["rgb"].copy()[..., None].view(np.uint8).mean(axis=2)
        gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, kernel)
        steps = cv2.morphologyEx(np.nan_to_num(cloud["z"]), cv2.MORPH_GRADIENT, kernel)
        return gradient[steps > 0.1].mean()

    assert edge_contrast("on") > 1.2 * edge_contrast("off", "-p", "registration:=off")
