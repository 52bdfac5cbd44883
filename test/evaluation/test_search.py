import numpy as np
import pytest
from support.scenes import plain

from semseg_ros import Ground, Segmentation
from semseg_ros.evaluation.search import Guess, average_precision, guess


def test_average_precision_is_over_the_frames_that_show_the_class():
    guesses = [
        Guess(0.95, True, 449),  # Too small to count.
        Guess(0.9, True, 500),
        Guess(0.8, False, 0),
        Guess(0.7, True, 500),
        Guess(0.6, False, 500),
    ]
    assert average_precision(guesses) == pytest.approx(100 * (1 + 2 / 3) / 3)


@pytest.mark.parametrize(("column", "is_hit"), [(30, True), (31, False)])
def test_the_likeliest_pixel_with_depth_must_be_near_a_true_one(column, is_hit):
    depth, rows = np.ones((40, 60)), np.zeros((40, 60), np.int32)
    depth[0, 0], rows[0, 0], rows[20, 20] = 0, 2, 1
    table = np.float32([[0.9, 0.1], [0.4, 0.6], [0, 1]])
    result = Segmentation(plain(depth), Ground((0, -1, 0), 1), ["desk", "cup"], None, rows, table)
    truth = np.zeros((40, 60), bool)
    truth[20, column] = True
    assert guess(result, "cup", truth) == (pytest.approx(0.6), is_hit, 1)
