import numpy as np
import pytest

from semseg_ros.evaluation.boundaries import BoundaryCounts


def halves(border, right=1):
    labels = np.zeros((480, 640), np.uint8)
    labels[:, border:] = right
    return labels


@pytest.mark.parametrize(("border", "f1"), [(320, 100), (324, 100), (325, 0), (640, 0)])
def test_a_border_counts_within_four_pixels(border, f1):
    assert BoundaryCounts.of(halves(border), halves(320)).f1() == f1


def test_only_the_side_with_the_right_class_counts():
    assert BoundaryCounts.of(halves(320, right=2), halves(320)).f1() == 50


def test_a_void_strip_hides_no_border_and_a_void_region_adds_none():
    truth, labels = halves(320), halves(320)
    truth[:, 317:323] = truth[:100, :100] = 255
    labels[20:60, 20:60] = 3
    counts = BoundaryCounts.of(labels, truth)
    assert (counts.true, (counts + counts).f1()) == (2 * 480, 100)
