import pytest


@pytest.fixture
def rig(tmp_path):
    """A ROS graph of the test's own. The node's process ends with the test."""
    pytest.importorskip("rclpy")
    from support.rig import ros_rig

    with ros_rig(tmp_path) as graph:
        yield graph
