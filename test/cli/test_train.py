"""`train`, `evaluate`, `info` and `bench`, as a user with their own rooms runs them."""

import json
import re
import shutil

import pytest
import yaml

from semseg_ros.cli import main
from semseg_ros.io.image_files import read_color
from semseg_ros.pipelines.model import Model

SMALL = {"variants": 2, "forest": {"trees": 4, "min_leaf": 3}}
HEAD = {"head_variants": 1, "head": {"hidden": [24]}}
RECIPES = {
    "3def": HEAD,
    "3def_dino": {**HEAD, "head_variants": 0, "appearance": {"patches": 48}},
    "thesis/3def": {},
    "thesis/crf_learned": {"dense_crf": {"learning_steps": 2}},
    "slides/stacked": {"offsets": {"candidates": 60, "keep": 8, "forest": {"trees": 2}}},
}


def semseg(*arguments):
    return main([str(argument) for argument in arguments])


def train(name, rooms, folder, *options):
    folder.mkdir(exist_ok=True)
    recipe, model = folder / "recipe.yaml", folder / "model.npz"
    recipe.write_text(yaml.safe_dump({"extends": name, "classes": None} | SMALL | RECIPES[name]))
    assert semseg("train", recipe, rooms, "-o", model, "--cache", folder / "cache", *options) == 0
    return model


@pytest.mark.parametrize("name", RECIPES)
def test_each_pipeline_learns_the_rooms(name, rooms, tmp_path, capsys):
    if "dino" in name:
        pytest.importorskip("onnxruntime")
    model, scores = train(name, rooms, tmp_path), tmp_path / "scores.json"
    assert semseg("evaluate", rooms, "--model", model, "--json", scores) == 0
    report = json.loads(scores.read_text())
    assert report["pixel_accuracy"] > 85
    assert report["classes"]["floor"]["iou"] > 90
    assert semseg("info", model, "--plots", tmp_path) == 0
    assert "12 frames of rendered rooms" in capsys.readouterr().out
    assert read_color(tmp_path / "feature_use.png").std() > 10


def test_a_head_alone_learns_the_rooms_and_needs_no_forest(rooms, tmp_path, capsys):
    recipe, model, scores = (tmp_path / name for name in ("head.yaml", "head.npz", "scores.json"))
    alone = {"extends": "3def", "classes": None, "pipeline": "head", "forest": None, "variants": 2}
    recipe.write_text(yaml.safe_dump(alone | HEAD))
    assert semseg("train", recipe, rooms, "-o", model, "--cache", tmp_path / "cache") == 0
    assert semseg("evaluate", rooms, "--model", model, "--json", scores) == 0
    assert json.loads(scores.read_text())["pixel_accuracy"] > 85
    capsys.readouterr()
    assert semseg("info", model) == 0
    assert "trees" not in capsys.readouterr().out


def test_a_seed_gives_one_model_on_any_threads_with_or_without_the_cache(rooms, tmp_path):
    first = train("3def", rooms, tmp_path / "a").read_bytes()
    assert train("3def", rooms, tmp_path / "a").read_bytes() == first
    assert train("3def", rooms, tmp_path / "b", "--threads", 1).read_bytes() == first
    assert train("3def", rooms, tmp_path / "a", "--seed", 1).read_bytes() != first


def test_class_names_stay_text_and_the_cache_follows_the_labels(rooms, tmp_path, capsys):
    rooms = shutil.copytree(rooms, tmp_path / "rooms")
    train("3def", rooms, tmp_path)
    names = ['=A1, "floor"', r"<b>$\frac$"]
    (rooms / "classes.csv").write_text('id,name\n6,"=A1, ""floor"""\n12,<b>$\\frac$\n')
    model = train("3def", rooms, tmp_path)
    files = [
        "--json",
        tmp_path / "s.json",
        "--confusion",
        tmp_path / "c.png",
        "--roc",
        tmp_path / "r.png",
    ]
    assert semseg("evaluate", rooms, "--model", model, *files) == 0
    report, printed = json.loads((tmp_path / "s.json").read_text()), capsys.readouterr().out
    assert sorted(report["classes"]) == sorted(names)
    assert all(name in printed for name in names)
    assert report["class_accuracy"] > 95
    assert all(read_color(tmp_path / name).std() > 10 for name in ("c.png", "r.png"))


# 3def blends its forest with the MLP, which keeps most labels right however small the forest is.
@pytest.mark.parametrize(("model", "cost"), [("thesis_3def", 20), ("3def", 0)])
def test_a_sweep_shows_what_pruning_costs(rooms, tmp_path, model, cost):
    sweep = ["--trees", 1, 8, "--depth", 1, 30, "--json", tmp_path / "s.json"]
    assert semseg("evaluate", rooms, "--model", model, *sweep) == 0
    reports = json.loads((tmp_path / "s.json").read_text())
    assert [(r["trees"], r["depth"]) for r in reports] == [(1, 1), (1, 30), (8, 1), (8, 30)]
    assert reports[3]["class_accuracy"] > reports[0]["class_accuracy"] + cost


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train 3def {rooms} -o {out} --classes colour", "one column named 'colour'"),
        ("train 3def {rooms} -o {out} --frames 2 --cache {out}.d", "too few frames"),
        ("train 3def {rooms} -o {rooms}", "is a folder"),
        ("evaluate {rooms} --classes coarse", "does not know the classes other"),
        ("evaluate {rooms} --split nope", "nope.txt"),
        ("info nope", "no model 'nope'"),
    ],
)
def test_mistakes_are_explained(command, cause, rooms, tmp_path, capsys):
    assert semseg(*command.format(rooms=rooms, out=tmp_path / "m.npz").split()) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "m.npz").exists()


def test_bench_lists_each_stage(capsys):
    assert semseg("bench", "--frames", 2, "--size", 160, 120) == 0
    printed = capsys.readouterr().out
    assert all(stage in printed for stage in ("voxels", "features", "classifier", "total"))


def test_training_on_a_test_frame_is_refused(rooms, tmp_path, capsys):
    rooms = shutil.copytree(rooms, tmp_path / "rooms")
    (rooms / "val.txt").write_text("13")
    assert semseg("train", "3def", rooms, "-o", tmp_path / "m.npz") == 1
    assert "'13' is in test.txt" in capsys.readouterr().err


def with_table(rooms, tmp_path, rows):
    rooms = shutil.copytree(rooms, tmp_path / "rooms")
    (rooms / "classes.csv").write_text(f"id,name\n{rows}")
    return rooms


def test_masks_that_match_no_class_are_refused(rooms, tmp_path, capsys):
    rooms = with_table(rooms, tmp_path, "12,background\n255,mug")
    assert semseg("train", "3def", rooms, "-o", tmp_path / "m.npz") == 1
    message = capsys.readouterr().err
    assert "no pixel is labelled as 'mug'" in message
    assert "lacks the ids 6 (" in message


def test_training_keeps_the_order_and_says_what_it_could_not_learn(rooms, tmp_path, capsys):
    model = train("3def", with_table(rooms, tmp_path, "12,wall\n99,mug\n6,floor"), tmp_path)
    assert Model.load(model).card.classes == ("wall", "mug", "floor")
    printed, warned = capsys.readouterr()
    assert "no pixel is labelled as 'mug'" in warned
    assert "% of the pixels)" in warned
    assert re.search(r"^floor +(9\d|100)\.\d ", printed, re.MULTILINE)
    assert "not scored: mug" in printed
