"""Builds tf2_msgs and vision_msgs into the running venv, as PyPI's ROS wheels lack them."""

import os
import re
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

PACKAGES = {
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
    "vision_msgs": {
        "VisionClass": ["uint16 class_id", "string class_name"],
        "LabelInfo": ["std_msgs/Header header", "VisionClass[] class_map", "float32 threshold"],
        "ObjectHypothesis": ["string class_id", "float64 score"],
        "ObjectHypothesisWithPose": [
            "ObjectHypothesis hypothesis",
            "geometry_msgs/PoseWithCovariance pose",
        ],
        "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
        "Detection3D": [
            "std_msgs/Header header",
            "ObjectHypothesisWithPose[] results",
            "BoundingBox3D bbox",
            "string id",
        ],
        "Detection3DArray": ["std_msgs/Header header", "Detection3D[] detections"],
    },
}
MANIFEST = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>For tests</description>
  <maintainer email="nobody@example.org">nobody</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""


def repair_cmake_files():
    # They name folders of the machine that built the wheels.
    ours = f'"{sysconfig.get_path("include")};{np.get_include()}"'
    for path in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        path.write_text(re.sub(r'"/opt/python/[^"]*"', ours, path.read_text()))
    # Jazzy's ask for ament_cmake_ros, which brings test frameworks; its core is all they use.
    for path in Path(sys.prefix).glob("share/rosidl_typesupport_fastrtps_*/cmake/*faces.cmake"):
        path.write_text(path.read_text().replace("(ament_cmake_ros ", "(ament_cmake_ros_core "))


def build(name, messages, source):
    (source / "msg").mkdir()
    for message, fields in messages.items():
        (source / "msg" / f"{message}.msg").write_text("\n".join(fields) + "\n")
    files = " ".join(f"msg/{message}.msg" for message in messages)
    (source / "package.xml").write_text(MANIFEST.format(name=name))
    (source / "CMakeLists.txt").write_text(CMAKE.format(name=name, files=files))
    environment = os.environ | {
        "AMENT_PREFIX_PATH": sys.prefix,
        "CMAKE_PREFIX_PATH": sys.prefix,
        "PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}",
    }
    options = [f"-DCMAKE_INSTALL_PREFIX={sys.prefix}", f"-DPython3_EXECUTABLE={sys.executable}"]
    for step in (
        ["-Wno-deprecated", "-B", "build", *options],
        ["--build", "build", "-j2"],
        ["--install", "build"],
    ):
        subprocess.run(
            ["cmake", *step], cwd=source, env=environment, check=True, stdout=subprocess.DEVNULL
        )


if __name__ == "__main__":
    repair_cmake_files()
    for package, definitions in PACKAGES.items():
        if find_spec(package) is None:
            with TemporaryDirectory() as folder:
                build(package, definitions, Path(folder))
