import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from semseg_ros.segments.connected_components import label_components


@pytest.mark.bounds
@given(st.integers(0, 999), st.integers(1, 20), st.integers(1, 20), st.integers(1, 5))
def test_components_match_scipys(seed, height, width, min_size):
    occupied = np.random.default_rng(seed).random((height, width)) < 0.6
    joins_left, joins_above = np.zeros((2, height, width), bool)
    joins_left[:, 1:] = occupied[:, 1:] & occupied[:, :-1]
    joins_above[1:] = occupied[1:] & occupied[:-1]
    components, count = label_components(
        occupied.ravel(), joins_left.ravel(), joins_above.ravel(), width, min_size
    )

    all_components, _ = ndimage.label(occupied)
    is_large = np.bincount(all_components.ravel())[all_components] >= min_size
    expected, expected_count = ndimage.label(occupied & is_large)
    assert count == expected_count
    assert np.array_equal(components, expected.ravel() - 1)
