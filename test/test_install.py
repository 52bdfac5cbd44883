"""Each way of installing finds the commands and the shipped files from any directory."""

import ast
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.install import REPOSITORY, colcon_install

PROBE = """
from semseg_ros.common.resources import config_folder, models_folder
print(*sorted(p.relative_to(models_folder()) for p in models_folder().rglob('*.*')))
print(config_folder() / 'semseg.yaml')
"""


def check_shipped_files(environment, folder):
    """Returns where the parameters were found."""
    output = subprocess.check_output([sys.executable, "-c", PROBE], cwd=folder, env=environment)
    models, parameters = output.decode().splitlines()
    assert {"3def.npz", "recipes/3def.yaml"} <= set(models.split())
    assert (folder / parameters).is_file()
    return folder / parameters


def check_workspace(installed):
    assert os.access(installed.node, os.X_OK)
    assert shutil.which("semseg", path=installed.env["PATH"]).startswith(str(installed.prefix))
    assert b"segment" in subprocess.check_output(["semseg", "--help"], env=installed.env)
    assert (installed.prefix / "share/semseg_ros/launch/semseg.launch.py").is_file()
    assert (installed.prefix / "share/semseg_ros/config/semseg.yaml").is_file()


def test_colcon_build(installed, tmp_path):
    check_workspace(installed)
    assert check_shipped_files(installed.env, tmp_path).is_relative_to(installed.prefix)


def test_colcon_build_with_symlinks(tmp_path):
    pytest.importorskip("colcon_ros")
    installed = colcon_install(tmp_path, "--symlink-install")
    check_workspace(installed)
    assert check_shipped_files(installed.env, tmp_path).is_relative_to(REPOSITORY)


def test_pip_install(tmp_path):
    pytest.importorskip("wheel")
    source, target = tmp_path / "source", tmp_path / "target"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "out")
    shutil.copytree(REPOSITORY, source, ignore=ignored)
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    assert (target / "bin/semseg").is_file()
    environment = os.environ | {"PYTHONPATH": str(target)}
    assert check_shipped_files(environment, tmp_path).is_relative_to(target)


def test_no_module_subscripts_a_numpy_type_which_humbles_numpy_cannot():
    faults = []
    for path in (REPOSITORY / "semseg_ros").rglob("*.py"):
        text = path.read_text()
        nodes = list(ast.walk(ast.parse(text)))
        hints = (getattr(node, name, None) for node in nodes for name in ("annotation", "returns"))
        unevaluated = {node for hint in hints if hint for node in ast.walk(hint)}
        for node in set(nodes) - (unevaluated if "import annotations" in text else set()):
            name = ast.unparse(node.value) if isinstance(node, ast.Subscript) else ""
            if name.startswith("np.") and isinstance(vars(np).get(name[3:]), type):
                faults.append(f"{path}:{node.lineno}")
    assert not faults, "quote these types"
