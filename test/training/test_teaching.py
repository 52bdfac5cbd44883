"""`semseg teach`, on the rendered room."""

from dataclasses import replace

import numpy as np
import pytest
from support.teaching import ROOM, is_extinguisher

from semseg_ros import Frame, Segmenter, SemsegError
from semseg_ros.cli import main
from semseg_ros.datasets.writer import DatasetWriter
from semseg_ros.pipelines.model import Model
from semseg_ros.render.room import Room, camera_pose, drive
from semseg_ros.scene.segmentation import Segmentation

pytest.importorskip("onnxruntime")

SIZE = (320, 240)
VIEWS = [ROOM.render(pose, SIZE) for pose in drive(5)[1:4]]
NEW_VIEW = ROOM.render(camera_pose(x=-1.3, y=0.9, height=1, yaw=-0.35), SIZE)


def labelled(folder, name, mask_of):
    """A dataset in which only one class is labelled."""
    writer = DatasetWriter(folder, "mine")
    for number, view in enumerate(VIEWS):
        labels = np.where(mask_of(view), 0, 255).astype(np.uint8)
        colors = np.uint8([(255, 0, 0)])
        writer.add(
            number, Segmentation.from_labels(view.frame, view.ground, [name], colors, labels)
        )
    writer.finish()
    return folder


def teach(model, folder):
    assert main(["teach", str(model), str(folder), "-o", str(folder / "new.npz")]) == 0
    return Segmenter.load(folder / "new.npz")


def iou(result, name, truth):
    found = result.labels == result.classes.index(name)
    return (found & truth).sum() / (found | truth).sum()


def is_picture(view):
    return view.truth().labels == view.truth().classes.index("decoration")


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = labelled(tmp_path_factory.mktemp("mine"), "extinguisher", is_extinguisher)
    return teach("dino40", folder), folder / "new.npz"


def test_a_new_class_is_found_and_the_old_ones_stay(taught):
    old, (new, _) = Segmenter.load("dino40"), taught
    assert new.classes == (*old.classes, "extinguisher")
    assert np.array_equal(new.colors[:-1], old.colors)
    assert len(np.unique(new.colors, axis=0)) == len(new.classes)
    result = new.segment(NEW_VIEW.frame)
    assert iou(result, "extinguisher", is_extinguisher(NEW_VIEW)) > 0.6
    assert [found.support for found in result.objects() if found.label == 40] == ["floor"]
    assert np.allclose(result.table.sum(axis=1), 1, atol=1e-4)
    without = Room().render(size=SIZE).frame
    assert np.mean(new.segment(without).labels == old.segment(without).labels) > 0.995


def test_a_taught_model_takes_holes_and_empty_frames(taught):
    frame = NEW_VIEW.frame
    for depth in (frame.depth * (np.arange(SIZE[0]) > 99), 0 * frame.depth):
        assert taught[0].segment(Frame(frame.rgb, depth, frame.camera)).table.shape[1] == 41


def test_it_can_be_taught_again(taught, tmp_path, capsys):
    again = teach(taught[1], labelled(tmp_path, "poster", is_picture))
    assert again.classes[40:] == ("extinguisher", "poster")
    result = again.segment(NEW_VIEW.frame)
    assert iou(result, "extinguisher", is_extinguisher(NEW_VIEW)) > 0.6
    assert iou(result, "poster", is_picture(NEW_VIEW)) > 0.6
    assert main(["info", str(tmp_path / "new.npz")]) == 0
    assert "poster from 3 frames of mine" in capsys.readouterr().out


def test_a_correction_adds_no_class_and_follows_a_crf(tmp_path):
    old = Segmenter.load("rf_crf_dino")
    new = teach("rf_crf_dino", labelled(tmp_path, "TV", is_picture))
    assert new.classes == old.classes
    before, after, picture = (
        old.segment(NEW_VIEW.frame),
        new.segment(NEW_VIEW.frame),
        is_picture(NEW_VIEW),
    )
    assert iou(before, "tv", picture) < 0.1
    assert iou(after, "tv", picture) > 0.6
    assert np.mean((before.labels == after.labels)[~picture]) > 0.98


@pytest.mark.parametrize(
    ("model", "mask_of", "cause"),
    [
        ("3def", is_extinguisher, "3def has no backbone"),
        ("dino40", lambda view: view.pieces == 99, "no pixel is labelled as 'pin'"),
        ("dino40", lambda view: np.pad([[True]], ((99, 140), (99, 220))), "'pin' is too small"),
    ],
)
def test_mistakes_are_explained(model, mask_of, cause, tmp_path, capsys):
    folder = labelled(tmp_path, "pin", mask_of)
    assert main(["teach", model, str(folder), "-o", str(tmp_path / "new.npz")]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "new.npz").exists()


def test_a_lesson_that_does_not_fit_its_card_is_refused(taught, tmp_path):
    model = taught[0].model
    replace(model, card=model.card.model_copy(update={"lessons": ()})).save(tmp_path / "a.npz")
    wrong = replace(model.lessons[0], example_labels=model.lessons[0].example_labels + 1)
    replace(model, lessons=(wrong,)).save(tmp_path / "b.npz")
    for name in ("a.npz", "b.npz"):
        with pytest.raises(SemsegError, match="damaged"):
            Model.load(tmp_path / name)
