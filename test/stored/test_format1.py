"""What users stored with the first release still opens whole."""

import json
from pathlib import Path

import numpy as np
import pytest

from semseg_ros import Segmenter
from semseg_ros.cli import main
from semseg_ros.datasets.folder import Dataset
from semseg_ros.io.image_files import read_labels
from semseg_ros.io.pcd import is_labelled_cloud, read_cloud, write_labelled_cloud
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room
from semseg_ros.scene.map_files import load_map

STORED = Path(__file__).parent / "format1"
MODELS = [
    "entangled",
    "entangled_with_backbone",
    "entangled_without_head",
    "head",
    "rf_crf",
    "stacked",
    "stacked_on_superpixels",
]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_labels_that_it_gave(name):
    if "backbone" in name:
        pytest.importorskip("onnxruntime")
    frame = Dataset(STORED / "dataset").read("4").frame
    labels = Segmenter.load(STORED / f"models/{name}.npz").segment(frame).labels
    # Another CPU rounds differently, which can move a few borders.
    assert np.mean(labels == read_labels(STORED / f"models/{name}.png")) > 0.98


@pytest.mark.parametrize("name", MODELS)
def test_a_model_keeps_every_array(name, tmp_path):
    if "backbone" in name:
        pytest.importorskip("onnxruntime")
    Segmenter.load(STORED / f"models/{name}.npz").model.save(tmp_path / "again.npz")
    with np.load(STORED / f"models/{name}.npz") as old, np.load(tmp_path / "again.npz") as new:
        assert all(np.array_equal(old[key], new[key]) for key in set(old) - {"card"})


def test_the_map_keeps_every_voxel():
    points, labels, confidence = load_map(STORED / "map.npz").cloud()
    with np.load(STORED / "map.npz") as stored:
        assert np.array_equal(points, stored["points"])
        assert np.array_equal(labels, stored["probabilities"].argmax(axis=1))
        assert np.array_equal(confidence, stored["probabilities"].max(axis=1))


def test_the_map_keeps_its_objects_and_takes_more_frames():
    semantic_map = load_map(STORED / "map.npz")
    assert (semantic_map.frame_id, semantic_map.voxel_size) == ("odom", 0.15)

    expected = json.loads((STORED / "map_objects.json").read_text())
    for found, old in zip(semantic_map.objects(), expected, strict=True):
        assert (found.id, found.name) == (old["id"], old["name"])
        assert [*found.center, *found.size] == pytest.approx(old["center"] + old["size"], abs=0.01)

    view = Room().render(size=(160, 120))
    in_view = semantic_map.fuse(view.truth(), view.pose)
    assert [found.id for found in in_view if found.name == "table"] == [7]


def test_the_cloud_opens_with_its_points_and_colours(open3d):
    truth = Room().render(size=(48, 36)).truth()
    points, colors = read_cloud(STORED / "cloud.pcd")
    assert is_labelled_cloud(STORED / "cloud.pcd")
    assert np.allclose(points, truth.points, atol=1e-3, equal_nan=True)
    assert np.array_equal(colors, truth.colors[truth.labels])


def test_a_cloud_is_still_written_in_that_layout(tmp_path):
    truth = Room().render(size=(48, 36)).truth()
    write_labelled_cloud(
        tmp_path / "cloud.pcd", truth.points, truth.labels, truth.confidence, truth.colors
    )
    old_header, old = (STORED / "cloud.pcd").read_bytes().split(b"DATA binary\n")
    new_header, new = (tmp_path / "cloud.pcd").read_bytes().split(b"DATA binary\n")
    assert new_header == old_header
    old, new = (np.frombuffer(content, "<u4").reshape(-1, 6) for content in (old, new))
    assert np.array_equal(new[:, 3:], old[:, 3:])  # colour, label and confidence
    assert np.allclose(new.view("<f4")[:, :3], old.view("<f4")[:, :3], atol=1e-3, equal_nan=True)


def test_the_dataset_opens_with_its_settings_and_trains(tmp_path):
    dataset = Dataset(STORED / "dataset")
    assert [dataset.split(split) for split in ("val", "test")] == [["3"], ["4"]]
    assert dataset.label_set().classes == NYU13
    assert dataset.label_set("coarse").classes == ("other", "floor", "wall")  # As in its table.
    frame, _ = dataset.read("4")
    assert (frame.camera.fx, frame.camera_height) == (131.25, 1.2)
    assert 2 < np.median(frame.depth) < 6  # The files have 5000 units a metre.
    options = ["-o", str(tmp_path / "model.npz"), "--cache", str(tmp_path), "--classes", "name"]
    assert main(["train", "thesis/rf", str(STORED / "dataset"), *options]) == 0
