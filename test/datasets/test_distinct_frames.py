import cv2
import numpy as np

from semseg_ros import Frame
from semseg_ros.datasets.distinct_frames import FrameSketch, choose_distinct
from semseg_ros.render.room import Room, drive


def test_each_view_is_chosen_once_where_it_is_sharpest():
    frames = []
    for pose in drive(3):
        sharp = Room().render(pose, (160, 120)).frame
        blurred = Frame(cv2.blur(sharp.rgb, (5, 5)), sharp.depth, sharp.camera)
        darker = Frame((0.7 * sharp.rgb).astype(np.uint8), sharp.depth, sharp.camera)
        frames += [blurred, sharp, darker]
    sketches = [FrameSketch.of(frame) for frame in frames]
    assert choose_distinct(sketches, 30, min_change=0.1) == [1, 4, 7]
    assert len(choose_distinct(sketches, 2, min_change=0.1)) == 2
    assert choose_distinct(sketches, 30, min_change=0) == list(range(9))


def test_a_frame_without_depth_is_not_worth_labelling():
    frame = Room().render(size=(160, 120)).frame
    assert FrameSketch.of(Frame(frame.rgb, 0 * frame.depth, frame.camera)) is None
