"""`semseg bag --map` never replaces a map with a lesser one."""

import pytest
from support.bags import drive_records, read_bag, write_bag

from semseg_ros.cli import main
from semseg_ros.render.room import Room, drive
from semseg_ros.scene.map_files import load_map


@pytest.fixture
def run(tmp_path):
    views = [(Room().render(pose, (160, 120)).frame, pose) for pose in drive(4)]

    def run(name, frames, *parameters):
        bag = write_bag(tmp_path / name, drive_records(views[frames]))
        words = [word for each in ("map_frame:=odom", *parameters) for word in ("-p", each)]
        output = ["-o", str(tmp_path / f"{name}_out"), "--map", str(tmp_path / "map.npz")]
        return main(["bag", str(bag), *output, "--threads", "1", *words])

    assert run("first", slice(3)) == 0
    return run


def sizes(folder):
    return [len(load_map(path)) for path in sorted(folder.glob("*.npz"))]


@pytest.mark.parametrize(
    ("parameter", "reason"), [("map_frame:=world", "TF does not connect"), ("max_range:=0.2", "")]
)
def test_fusing_nothing_fails_and_leaves_the_map(run, tmp_path, capsys, parameter, reason):
    before = (tmp_path / "map.npz").read_bytes()
    assert run("second", slice(2), parameter) == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "map.npz was not written" in error
    assert reason in error
    assert [path.read_bytes() for path in tmp_path.glob("*.npz")] == [before]


def test_another_bags_map_is_kept_as_a_copy(run, tmp_path, capsys):
    (first,) = sizes(tmp_path)
    assert run("second", slice(2)) == 0
    copy, latest = sizes(tmp_path)
    assert latest < copy == first
    assert "is kept as" in capsys.readouterr().out


def test_a_map_is_continued_in_its_own_file(run, tmp_path):
    (first,) = sizes(tmp_path)
    assert run("second", slice(2, 4), f"load_map:={tmp_path / 'map.npz'}") == 0
    (second,) = sizes(tmp_path)
    assert second > first
    objects = read_bag(tmp_path / "second_out")["/semantic_objects"]
    assert {each.header.frame_id for each in objects} == {"odom"}
    assert len(objects[-1].detections) == len(load_map(tmp_path / "map.npz").objects())
