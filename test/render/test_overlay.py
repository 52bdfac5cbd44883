import numpy as np

from semseg_ros.render.overlay import class_shares, overlay, with_legend
from semseg_ros.render.palette import NYU13, class_colors


def test_labels_tint_the_photo_and_unlabelled_pixels_darken():
    photo, labels = np.full((1, 2, 3), 100, np.uint8), np.array([[0, 255]], np.uint8)
    picture = overlay(photo, labels, np.array([[200, 0, 100]], np.uint8))
    assert picture.tolist() == [[[155, 45, 100], [45, 45, 45]]]


def test_shares_are_of_the_whole_image_and_largest_first():
    shares = class_shares(np.array([[0, 2, 2, 255]], np.uint8), "abc")
    assert list(shares.items()) == [(2, 0.5), (0, 0.25)]


def test_the_legend_shows_each_class_present_however_small_the_picture():
    names = [*NYU13, "$\\x$", "=1+1", "Tür\n<b>", "absent"]
    colors, labels = class_colors(names), np.arange(16, dtype=np.uint8)[None]
    picture = with_legend(np.zeros((1, 16, 3), np.uint8), labels, names, colors)
    shown = [(picture == color).all(axis=2).any() for color in colors]
    assert shown == [True] * 16 + [False]


def test_colours_are_distinct_and_known_names_keep_theirs():
    colors = class_colors([*map(str, range(254)), "chair"])
    assert len(np.unique(colors, axis=0)) == 255
    assert np.array_equal(colors[-1], class_colors(NYU13)[NYU13.index("chair")])
