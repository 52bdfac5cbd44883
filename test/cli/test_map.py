import json
import re

import numpy as np
import pytest
from support.goals import distance_to, mapped, tour

from semseg_ros.cli import main
from semseg_ros.io.image_files import read_color
from semseg_ros.io.labelled_points import LABELLED_POINT
from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room
from semseg_ros.scene.map_files import save_map

ROOM = Room([furniture.table(0.2, 1.5), furniture.table(0.2, -1.5), furniture.chair(-0.6, 0)])


@pytest.fixture(scope="module")
def fused():
    return mapped(ROOM, tour())


@pytest.fixture(autouse=True)
def saved(fused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(fused, "room.npz")


def test_it_lists_draws_and_exports(fused, tmp_path, capsys):
    assert main(["map", "room.npz", "--cloud", "a.pcd", "--objects", "a.json"]) == 0
    assert capsys.readouterr().out.count(" table ") == 2
    plan = read_color(tmp_path / "out/room_plan.png")
    assert (plan == fused.colors[NYU13.index("table")]).all(axis=2).mean() > 0.03
    cloud = np.frombuffer((tmp_path / "a.pcd").read_bytes().split(b"binary\n")[1], LABELLED_POINT)
    assert np.array_equal(cloud["label"], fused.cloud()[1])
    names = [each["name"] for each in json.loads((tmp_path / "a.json").read_text())["objects"]]
    assert sorted(names) == ["chair", "table", "table"]


@pytest.mark.parametrize("side", [0, 1])
def test_find_prints_a_goal_by_the_nearest(side, tmp_path, capsys):
    command = ["map", "room.npz", "--find", "desk", "--from", "-2", str(1 - 2 * side)]
    assert main([*command, "--plan", "plan.svg"]) == 0
    x, y = re.search(r"goal is \((\S+), (\S+),", capsys.readouterr().out).groups()
    assert 0.3 < distance_to(ROOM.furniture[side], (float(x), float(y))) < 1
    assert (tmp_path / "plan.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.npz", "No such file"),
        ("room.npz --find sofa", "known objects: chair, table"),
        ("room.npz --find table --robot-radius 1.9", "no free floor"),
        ("room.npz --find table --from 1", "give x y"),
        ("room.npz --from 1 2", "--find"),
        ("room.npz --cloud a.ply", ".pcd"),
        ("room.npz --plan a.txt", ".png"),
        ("room.npz --objects room.npz", "the input"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(arguments, message, tmp_path, capsys):
    assert main(["map", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["room.npz"]
