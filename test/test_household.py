"""The `household` model on real recordings. Its weights are large, so no test downloads them."""

import math

import cv2
import pytest
from support.bags import kitchen_frames
from support.scenes import recording

from semseg_ros import Frame, Segmenter
from semseg_ros.datasets.nyu_label_sets import shipped_label_set
from semseg_ros.features.backbone.weights import BASE, FILE_NAME
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.scene.map import SemanticMap


@pytest.fixture(scope="module")
def household():
    pytest.importorskip("onnxruntime")
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(hub.try_to_load_from_cache(BASE.repository, FILE_NAME), str):
        pytest.skip(f"run `{BASE.download_command}` first")
    return Segmenter.load("household")


def test_it_keeps_the_ids_of_dino40():
    classes, nyu40 = (Model.load(find_model(n)).card.classes for n in ("household", "dino40"))
    assert classes == shipped_label_set("household").classes
    assert classes[:40] == nyu40


def test_the_mug_keeps_one_id_and_gets_a_goal_beside_its_table(data, household):
    semantic_map, ids = SemanticMap(household.classes, household.colors), set()
    zoom = cv2.getRotationMatrix2D((320, 240), 0, 585 / 525)  # To depth's focal length.
    for frame, pose in list(kitchen_frames(data))[::4]:
        rgb = cv2.warpAffine(frame.rgb, zoom, (640, 480))
        semantic_map.fuse(household.segment(Frame(rgb, frame.depth, frame.camera)), pose)
        ids.add(tuple(found.id for found in semantic_map.objects() if found.name == "cup"))
    goal = semantic_map.find("mug", pose[:3, 3], robot_radius=0.2)  # The aisle is narrow.
    assert ids == {(goal.target.id,)}
    assert goal.target.support == "table"
    assert math.dist(goal.target.center, (-0.72, -0.14, 1.94)) < 0.1
    assert math.dist(goal.position, goal.target.center) < 1.5


def test_the_things_on_a_desk_get_boxes_of_their_own(data, household):
    objects = household.segment(recording(data, "tum_desk")).objects()
    things = {
        "otherprop": (-0.69, -0.07, 2.1),  # A large die.
        "book": (-0.21, -0.06, 2.27),
        "cup": (0.96, -0.11, 2.27),
        "bag": (0.91, -0.45, 2.56),
        "bottle": (0.38, -0.4, 2.73),
    }
    for name, place in things.items():
        (found,) = (found for found in objects if math.dist(found.center, place) < 0.1)
        assert (found.name, found.support) == (name, "desk")
    assert max(found.size[0] for found in objects if found.support == "desk") < 0.6
