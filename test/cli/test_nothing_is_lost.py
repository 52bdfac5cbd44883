"""Commands keep their inputs, and say what they could and could not do."""

import os
import re
import shutil
import signal
from types import SimpleNamespace

import pytest
from rosbags.rosbag2 import Writer
from support.bags import drive_records, read_bag, write_bag
from support.messages import millimeters

from semseg_ros import Segmenter
from semseg_ros.cli import main
from semseg_ros.io.image_files import write_image
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.render.room import Room, camera_pose

SECOND = 10**9


@pytest.fixture(scope="module")
def view():
    return Room().render(camera_pose(), (160, 120))


@pytest.fixture
def bag(view, tmp_path):
    return write_bag(
        tmp_path / "in", drive_records([(view.frame, view.pose)] * 8, "base_footprint")
    )


def run(*words):
    return main([str(word) for word in words])


def label(bag, *options):
    return run("bag", bag, "-o", bag.with_name("out"), "--threads", 1, *options)


def clouds(bag):
    return read_bag(bag.with_name("out"))["/semantic_cloud"]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_full_disk_leaves_a_readable_bag_of_the_frames_it_claims(
    bag, monkeypatch, capsys, storage
):
    def usage(folder):
        return SimpleNamespace(free=6e6 - sum(path.stat().st_size for path in folder.iterdir()))

    monkeypatch.setattr(shutil, "disk_usage", usage)
    assert label(bag, "--storage", storage) == 1
    said = capsys.readouterr()
    assert 0 < len(clouds(bag)) < 8
    assert f"Wrote {len(clouds(bag))} frames" in said.out
    assert "is full" in said.err


def test_a_write_that_fails_all_the_same_claims_no_frame(bag, monkeypatch, capsys):
    write = Writer.write

    def write_until_the_quota(writer, *arguments):
        if sum(writer.counts.values()) > 30:
            raise OSError(122, "Disk quota exceeded")
        write(writer, *arguments)

    monkeypatch.setattr(Writer, "write", write_until_the_quota)
    assert label(bag) == 1
    said = capsys.readouterr()
    assert "Wrote" not in said.out
    assert "quota exceeded. It was not finished and cannot be read" in said.err


def test_a_closed_terminal_leaves_a_readable_bag(bag, monkeypatch):
    segment = Segmenter.segment

    def hang_up(*arguments):
        os.kill(os.getpid(), signal.SIGHUP)
        return segment(*arguments)

    monkeypatch.setattr(Segmenter, "segment", hang_up)
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    try:
        assert label(bag) == 130
    finally:
        signal.signal(signal.SIGHUP, before)
    assert len(clouds(bag)) == 1


def test_depth_that_was_recorded_late_finds_its_colour(tmp_path, capsys):
    view = Room().render(camera_pose(), (48, 36))
    records = drive_records([(view.frame, view.pose)] * 70, "base_footprint")
    late = [(topic, time + 2 * SECOND * ("depth" in topic), each) for topic, time, each in records]
    assert label(write_bag(tmp_path / "in", sorted(late, key=lambda record: record[1]))) == 0
    said = capsys.readouterr()
    assert "Wrote 70 frames" in said.out
    assert "no pairs" not in said.err


def test_settings_without_effect_are_reported(bag, capsys):
    unused = ("map_voxel:=0.1", "max_rate:=5", "backbone:=/weights", "input:=points")
    assert label(bag, *(word for setting in unused for word in ("-p", setting))) == 0
    said = capsys.readouterr().err
    assert all(f"{setting.split(':')[0]} is ignored" in said for setting in unused)
    assert said.count("is ignored") == len(unused)


@pytest.mark.parametrize(
    "command",
    [
        "bag in -o out -p map_frame:=odom --model model.npz --map model.npz",
        "bag in -o out -p map_frame:=odom --map out/metadata.yaml",
        "bag in/in.mcap -o out -p map_frame:=odom --map in/metadata.yaml",
        "segment a.png a_labels.png -o .",
        "evaluate rooms --model model.npz --json model.npz",
        "evaluate rooms --confusion b.png --roc ./b.png",
        "evaluate rooms --json rooms/test.txt",
        "train recipe.yaml rooms -o recipe.yaml",
        "train 3def rooms -o rooms/classes.csv",
        "demo --model model.npz -o model.npz",
    ],
)
def test_no_command_writes_over_an_input_or_another_output(
    bag, view, rooms, monkeypatch, capsys, command
):
    monkeypatch.chdir(folder := bag.parent)
    shutil.copy(find_model("3def"), "model.npz")
    shutil.copytree(rooms, "rooms")
    (folder / "recipe.yaml").write_text("pipeline: entangled")
    write_image(folder / "a.png", view.frame.rgb)
    write_image(folder / "a_labels.png", millimeters(view.frame.depth))
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert run(*command.split()) == 1
    assert re.search("would write|are both", capsys.readouterr().err)
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_segment_catches_a_wrong_unit_and_placeholder_intrinsics(view, tmp_path, capsys):
    paths = tmp_path / "a.png", tmp_path / "b.png"
    write_image(paths[0], view.frame.rgb)
    write_image(paths[1], millimeters(view.frame.depth * 5))
    for options, is_doubted in (((), True), (("--depth-scale", 5000), False)):
        assert run("segment", *paths, "-o", tmp_path / "out", *options) == 0
        assert ("--depth-scale" in capsys.readouterr().err) == is_doubted
    assert run("segment", *paths, "-o", tmp_path / "out", "--intrinsics", 1, 1, 0, 0) == 1
    assert "placeholder" in capsys.readouterr().err


def test_a_datasets_wrong_unit_is_caught(rooms, tmp_path, capsys):
    settings = shutil.copytree(rooms, tmp_path / "rooms") / "dataset.yaml"
    settings.write_text(f"{settings.read_text()}\ndepth_scale: 200")
    run("evaluate", settings.parent, "--frames", 1)
    assert "times too large" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["bag", "export"])
def test_a_bags_wrong_unit_is_caught(bag, capsys, command):
    assert run(command, bag, "-o", bag.with_name("out"), "-p", "depth_unit:=0.005") == 0
    assert "times too large" in capsys.readouterr().err
