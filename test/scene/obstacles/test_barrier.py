import numpy as np
import pytest
from support.course.trials import MOUNTS, moved

from semseg_ros.render.room import Room, camera_pose
from semseg_ros.scene.obstacles.barrier import barrier


@pytest.mark.parametrize("roll", [0, np.pi / 2, np.pi])
@pytest.mark.parametrize(("height", "pitch"), MOUNTS)
def test_the_bar_lies_across_the_way_at_a_height_that_a_costmap_takes(height, pitch, roll):
    view = Room([]).render(camera_pose(0, 0, height, 0, pitch, roll), (64, 48))
    x, y, z = moved(barrier(view.frame, view.ground)[0], view.pose).T
    assert ((x > 0.3) & (x < 0.8) & (z > 0.05) & (z < 2)).all()
    assert y.min() < -0.2 < 0.2 < y.max()
