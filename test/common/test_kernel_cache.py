"""Each case starts Python anew, on a copy of `common/` and two small modules."""

import os
import shutil
import subprocess
import sys

import pytest
from support.install import REPOSITORY

STEP = """
from semseg_ros.common.jit import inline

@inline
def step(x):
    return x + {}
"""
USER = """
from semseg_ros.common.jit import announce_compiling, kernel
from semseg_ros.step import step

@kernel
def twice(x):
    return step(step(x))

def main():
    with announce_compiling(lambda _: print("compiled")):
        print(twice(0))
"""


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "semseg_ros"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "semseg_ros/common", package / "common", ignore=ignored)
    (package / "__init__.py").touch()
    (package / "step.py").write_text(STEP.format(1))
    (package / "user.py").write_text(USER)
    return package


def run(package):
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    command = [sys.executable, "-B", "-c", "from semseg_ros.user import main; main()"]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_an_edit_to_an_inlined_step_recompiles_its_callers(package):
    assert [run(package), run(package)] == [["compiled", "2"], ["2"]]
    (package / "step.py").write_text(STEP.format(5))
    assert run(package) == ["compiled", "10"]


def test_damaged_files_are_rebuilt(package):
    def zero_the_middle(content):
        middle = len(content) // 2
        return content[:middle] + bytes(256) + content[middle + 256 :]

    run(package)
    for pattern, damage in (("*.nbi", lambda _: b""), ("*.nbc", zero_the_middle)):
        (path,) = package.glob(f"__pycache__/{pattern}")
        path.write_bytes(damage(path.read_bytes()))
        assert run(package) == ["compiled", "2"]
    assert run(package) == ["2"]
