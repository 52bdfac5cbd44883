import numpy as np
import pytest
from support.scenes import write_dataset

from semseg_ros import Frame, Segmenter
from semseg_ros.common.workers import SERIAL
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.scoring import CameraChange, evaluate
from semseg_ros.evaluation.thesis_protocol import segment_as_in_thesis
from semseg_ros.render.room import Room


@pytest.mark.parametrize("change", [CameraChange(sensor="stereo"), CameraChange(height=0.4)])
def test_changed_and_unchanged_frames_are_scored_on_the_same_pixels(tmp_path, change):
    dataset = Dataset(write_dataset(tmp_path, frames=0, test=1))
    whole = evaluate(Segmenter.load(), dataset, ["0"], SERIAL).counts
    result = evaluate(Segmenter.load(), dataset, ["0"], SERIAL, change=change)
    pixels = result.counts.confusion.sum(axis=1)
    assert np.array_equal(pixels, result.unchanged.confusion.sum(axis=1))
    assert 0 < pixels.sum() < whole.confusion.sum()
    assert result.unchanged.summary()["pixel_accuracy"] > 75


def test_the_thesis_takes_the_true_floor_and_skips_stray_pixels():
    view = Room().render()
    depth = view.frame.depth.copy()
    depth[100:104, 100:104] = 0.5
    frame = Frame(view.frame.rgb, depth, view.frame.camera, camera_height=0.6)
    result, truth = segment_as_in_thesis(Segmenter.load(), frame, view.labels)
    assert result.ground.height == pytest.approx(view.ground.height, abs=0.01)
    assert (truth[100:104, 100:104] == 255).all()
    assert (truth == view.labels).mean() > 0.99
