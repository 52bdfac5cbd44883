"""Installing the package with colcon, as a robot does."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Installed:
    prefix: Path
    env: dict  # after sourcing the workspace

    @property
    def node(self):
        return self.prefix / "lib/semseg_ros/semseg_node"


def colcon_install(workspace, *options):
    command = [sys.executable, "-m", "colcon", "build", "--paths", REPOSITORY, *options]
    subprocess.run(command, cwd=workspace, check=True, timeout=300)
    sourced = subprocess.check_output(
        ["bash", "-c", "source install/setup.bash && env -0"],
        cwd=workspace,
        env=os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        text=True,
    )
    environment = dict(line.split("=", 1) for line in sourced.split("\0") if line)
    return Installed(workspace / "install/semseg_ros", environment)
