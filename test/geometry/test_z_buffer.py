import numpy as np
import pytest

from semseg_ros.geometry.z_buffer import splat


@pytest.mark.bounds
def test_the_nearest_point_wins_and_the_earlier_one_wins_a_tie():
    footprints = np.int32([[0, 2, 0, 1], [1, 3, 0, 1], [2, 4, 0, 1], [4, 4, 0, 1]]).T.copy()
    z_buffer, winners = np.zeros((1, 5), np.float32), np.full((1, 5), -1, np.int32)
    splat(footprints, np.float32([3, 2, 2, 1]), z_buffer, winners)
    assert z_buffer.tolist() == [[3, 2, 2, 2, 0]]
    assert winners.tolist() == [[0, 1, 1, 2, -1]]
