"""Objects and fusion of what the shipped model really predicts."""

import math
from itertools import pairwise

import cv2
import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.scenes import recording

from semseg_ros import Camera, Frame, Segmenter
from semseg_ros.io.image_files import read_color, read_depth
from semseg_ros.render.room import Room, drive
from semseg_ros.scene.map.semantic_map import SemanticMap


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter.load("3def")


@pytest.fixture(scope="module")
def kitchen(data, segmenter):
    """A result and a pose for each frame."""
    zoom = cv2.getRotationMatrix2D(
        (320, 240), 0, 585 / 525
    )  # from colour's focal length to depth's
    frames = []
    for path in sorted((data / "sensors/kitchen_sequence").glob("*.pose.txt")):
        stem = path.name.removesuffix("pose.txt")
        rgb = cv2.warpAffine(read_color(path.with_name(f"{stem}color.jpg")), zoom, (640, 480))
        frame = Frame(
            rgb, read_depth(path.with_name(f"{stem}depth.png")), Camera(585, 585, 320, 240)
        )
        frames.append((segmenter.segment(frame), np.loadtxt(path)))
    return frames


@pytest.mark.parametrize(
    ("model", "name", "places"),
    [
        ("3def", "tum_desk", [(-0.6, 2.0), (0.55, 2.4)]),
        ("3def_dino", "tum_desk", [(-0.6, 2.0), (0.55, 2.4)]),
        ("3def", "robot_view", [(0.3, 3.35), (0.9, 3.45)]),
        ("3def_dino", "robot_view", [(0.3, 3.35), (0.9, 3.45)]),
    ],
)
def test_each_real_chair_gets_one_box(data, model, name, places):
    if "dino" in model:
        pytest.importorskip("onnxruntime")
    objects = Segmenter.load(model).segment(recording(data, name)).objects()
    chairs = [found.center[[0, 2]] for found in objects if found.name == "chair"]
    assert [sum(math.dist(chair, place) < 0.3 for chair in chairs) for place in places] == [1, 1]


def labels_by_cell(semantic_map):
    points, labels, _ = semantic_map.cloud()
    return dict(zip(map(bytes, np.floor(points / semantic_map.voxel_size)), labels, strict=True))


def test_fusion_halves_the_share_of_voxels_that_change_label(kitchen, segmenter):
    fused, single = (SemanticMap(segmenter.classes, segmenter.colors) for _ in range(2))
    history = []
    for result, pose in kitchen:
        single.reset()
        single.fuse(result, pose)
        fused.fuse(result, pose)
        history.append((labels_by_cell(single), labels_by_cell(fused)))
    # Only voxels that both frames saw count: the rest of the map cannot change.
    changes = [
        (one[cell] != two[cell], fused_one[cell] != fused_two[cell])
        for (one, fused_one), (two, fused_two) in pairwise(history)
        for cell in one.keys() & two.keys() & fused_one.keys() & fused_two.keys()
    ]
    alone, together = np.mean(changes, axis=0)
    print(f"labels that change: {alone:.1%} alone, {together:.1%} fused")
    assert together < alone / 2


def test_the_kitchen_table_keeps_one_id(kitchen, segmenter):
    semantic_map, ids = SemanticMap(segmenter.classes, segmenter.colors), []
    for result, pose in kitchen:
        semantic_map.fuse(result, pose)
        tables = [found for found in semantic_map.objects() if found.name == "table"]
        ids.append(max(tables, key=lambda table: table.top.size.prod()).id)
    assert len(ids) == 51
    assert len(set(ids)) == 1


def test_fused_labels_beat_single_frames_on_a_drive(segmenter):
    semantic_map = SemanticMap(segmenter.classes, segmenter.colors, max_range=10)
    views = [Room().render(pose) for pose in drive(30)]
    results = [segmenter.segment(view.frame) for view in views]
    for view, result in zip(views, results, strict=True):
        semantic_map.fuse(result, view.pose)
    points, labels, _ = semantic_map.cloud()
    voxels, scores = cKDTree(points), []
    for view, result in zip(views, results, strict=True):
        _, nearest = voxels.query(view.frame.points(8) @ view.pose[:3, :3].T + view.pose[:3, 3])
        truth = view.labels[::8, ::8]
        scores.append(
            ((result.labels[::8, ::8] == truth).mean(), (labels[nearest] == truth).mean())
        )
    alone, together = np.mean(scores, axis=0)
    print(f"pixel accuracy: {alone:.1%} alone, {together:.1%} fused")
    assert together > alone
