import pytest

from semseg_ros.render.room import Room, camera_pose


@pytest.fixture(scope="session")
def view():
    """A rendered living room from a robot's height."""
    return Room().render(camera_pose(height=0.9), (320, 240))
