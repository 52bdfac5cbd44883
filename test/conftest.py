import os

import pytest
from hypothesis import HealthCheck, settings
from support.install import REPOSITORY, colcon_install
from support.scenes import write_dataset

# The first example of a kernel's test pays for compiling it, so nothing is timed.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder that holds `nyuv2/` and `sensors/`."""
    folder = (REPOSITORY / os.environ.get("SEMSEG_DATA", "../shared")).resolve()
    if not (folder / "sensors").is_dir():
        pytest.skip(f"no recordings in {folder}: set SEMSEG_DATA")
    return folder


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The package as `colcon build` installs it."""
    pytest.importorskip("colcon_ros")
    return colcon_install(tmp_path_factory.mktemp("workspace"))


@pytest.fixture
def open3d():
    try:
        import open3d
    except ImportError as error:
        pytest.skip(f"no Open3D: {error}")
    return open3d


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    """A small dataset folder of rendered rooms. Copy it before changing it."""
    return write_dataset(tmp_path_factory.mktemp("rooms"))
