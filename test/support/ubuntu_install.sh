#!/bin/bash
# Runs the robot's install steps, as docs/install.md prints them, over a stand-in for Ubuntu:
# the versions that apt installs beside ROS, in a folder that a venv sees as the system's.
# Usage: ubuntu_install.sh 22.04|24.04 PYTHON
set -euo pipefail

# 24.04 has matplotlib 3.6.3, of which PyPI has no wheel for its Python.
case $1 in
22.04) system=(numpy==1.21.5 scipy==1.8.0 pillow==9.0.1 matplotlib==3.5.1 coverage==6.2
    setuptools==59.6.0 packaging==21.3 pyparsing==2.4.7 pytest==6.2.5 pytest-cov==3.0.0) ;;
24.04) system=(numpy==1.26.4 scipy==1.11.4 pillow==10.2.0 matplotlib==3.7.3 coverage==7.4.4
    setuptools==68.1.2 packaging==24.0 pyparsing==3.1.1 pytest==7.4.4 pytest-cov==4.1.0) ;;
*) echo "give 22.04 or 24.04, then the Python of that release" >&2 && exit 2 ;;
esac
python=$("$2" -c 'import sys; print(sys.executable)')
repository=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
export PYTHONUSERBASE=$scratch/system PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

"$python" -m pip install --user --ignore-installed --no-compile --no-warn-script-location \
    "${system[@]}" pyyaml empy==3.3.4 colcon-core colcon-ros colcon-bash colcon-python-setup-py \
    colcon-package-selection colcon-recursive-crawl colcon-metadata
mkdir -p "$scratch/ws/src/semseg_ros"
git -C "$repository" archive HEAD | tar -x -C "$scratch/ws/src/semseg_ros"

# The steps that need ROS itself are left out, and the extra is added.
steps=$(sed -n '/^## On a robot/,/^## With/p' "$repository/docs/install.md" |
    sed -n '/^```sh/,/^```$/p' | grep -v '^```\|/opt/ros\|^rosdep\|^ros2' |
    sed "s|~/|$scratch/|; s|^python3 |$python |; s|src/semseg_ros\$|'&[dino]'|")
bash -ec "$steps
    semseg bench --frames 2 --size 160 120 --threads 1
    python -c 'import onnx, onnxruntime, semseg_ros.bag.labelling, semseg_ros.evaluation.plots'
    python -c 'import numpy; assert numpy.__version__.startswith(\"${system[0]:7:5}\")'"
echo "The documented steps work over Ubuntu $1's packages."
