import re
import subprocess
import sys

import pytest

from semseg_ros.io.image_files import read_color


def test_the_demo_runs_the_node_and_saves_a_picture(tmp_path):
    pytest.importorskip("rclpy")
    command = [sys.executable, "-m", "semseg_ros", "demo", "--frames", "10"]
    output = subprocess.check_output(
        command, cwd=tmp_path, text=True, timeout=400, stderr=subprocess.STDOUT
    )
    assert not re.search("warn|error", output, re.IGNORECASE), output
    assert float(re.search(r"rate +([\d.]+) Hz", output)[1]) > 0
    assert {"floor", "wall"} <= set(re.search("classes(.*)", output)[1].split())
    assert re.search("found +table", output)
    assert read_color(tmp_path / "out/demo.png").shape[0] == 960
