import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semseg_ros.render import furniture
from semseg_ros.render.palette import NYU13
from semseg_ros.render.room import Room, camera_pose, drive


@pytest.mark.bounds
@given(st.floats(0.3, 2), st.floats(-3.2, 3.2), st.floats(-1, 1), st.floats(-0.5, 0.5))
def test_points_lie_where_the_truth_says(height, yaw, pitch, roll):
    room = Room()
    view = room.render(camera_pose(-1, 0.5, height, yaw, pitch, roll), (64, 48))
    points = view.frame.points()
    assert np.isfinite(points).all()
    heights = points @ view.ground.up + view.ground.height
    assert heights[view.labels == NYU13.index("floor")] == pytest.approx(0, abs=1e-4)
    for index, piece in enumerate(room.furniture):
        own = points[view.pieces == index] @ view.pose[:3, :3].T + view.pose[:3, 3]
        assert (abs((own - piece.center) @ piece.pose()[:3, :3]) < piece.size / 2 + 1e-4).all()
        assert (view.labels[view.pieces == index] == NYU13.index(piece.name)).all()


def test_the_nearer_thing_hides_the_farther():
    pose = camera_pose(0, 0, 0.5, pitch=0)
    assert Room([]).render(pose, (9, 9)).frame.depth[4, 4] == pytest.approx(2.8)
    assert Room([furniture.bed(1.7, 0)]).render(pose, (9, 9)).frame.depth[4, 4] == pytest.approx(
        0.7
    )


def test_the_drive_passes_all_the_furniture():
    seen = np.unique([Room().render(pose, (80, 60)).pieces for pose in drive(5)])
    assert set(seen) >= set(range(len(Room().furniture)))
