"""The node, told nothing, beside the drivers that robots have."""

import itertools
import sys

import pytest
from support.drivers import DRIVERS, check_cloud, realsense, restamped, stretch, zed
from support.messages import PERIOD, START, positions, read_cloud

from semseg_ros.render.palette import NYU13
from semseg_ros.streams.config.topics import CLOUD, POINT_CLOUD

ROS2 = (sys.executable, "-c", "import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())")


def driver(rig, messages):
    """A function that publishes the next frame."""
    stamps = itertools.count(START, 3 * PERIOD)
    rig.send(messages)
    return lambda: rig.send(restamped(messages, next(stamps)))


def check_labelling(rig, name):
    clouds = rig.listen(CLOUD, POINT_CLOUD)
    rig.until(lambda: len(clouds) > 5, driver(rig, DRIVERS[name][0]()))
    cloud = read_cloud(clouds[0])
    check_cloud(name, positions(cloud), cloud["label"], NYU13)
    assert not any(word in rig.log() for word in ("WARN", "ERROR", "Traceback")), rig.log()


def test_a_namespaced_camera_on_its_side_is_found_with_its_tf(rig):
    rig.start()
    check_labelling(rig, "stretch")
    assert "as the preset stretch has it" in rig.log()
    assert "Reading TF from /robot10/tf" in rig.log()
    assert "read-only" in rig.set("camera", "zed").reason


def test_several_cameras_are_listed_and_none_is_used(rig):
    rig.start()
    rig.until(lambda: "several cameras" in rig.log(), driver(rig, realsense() | zed()))
    assert "/zed/zed_node/rgb/color/rect/image with /zed/zed_node/depth/depth_reg" in rig.log()
    assert "Labelling" not in rig.log()


def test_a_robot_takes_its_own_camera_and_never_another_robots(rig):
    rig.start(remap=["__ns:=/robot2"])
    rig.until(lambda: "No camera is in use" in rig.log(), driver(rig, stretch("/robot10")))
    rig.until(lambda: "Labelling" in rig.log(), driver(rig, stretch("/robot2")))
    assert "Found a camera on /robot2/camera/color/image_raw" in rig.log()


@pytest.mark.parametrize("name", DRIVERS)
def test_a_launch_with_no_arguments_labels_each_drivers_frames(rig, installed, name):
    pytest.importorskip("ros2launch")
    rig.run([*ROS2, "launch", "semseg_ros", "semseg.launch.py"], installed.env)
    check_labelling(rig, name)
    assert rig.interrupt() == 0
    print(rig.log())


def test_the_launch_file_can_be_included_beside_others(rig, installed, tmp_path):
    pytest.importorskip("ros2launch")
    (tmp_path / "nav2.yaml").write_text("amcl:\n  ros__parameters: {alpha1: 0.2}")
    (tmp_path / "robot.launch.xml").write_text(
        f"""<launch>
          <arg name="model" default="standard"/>
          <arg name="params_file" default="{tmp_path}/nav2.yaml"/>
          <include file="{installed.prefix}/share/semseg_ros/launch/semseg.launch.py">
            <arg name="stride" value="4"/>
            <arg name="class_groups.flat" value="[floor, wall]"/>
          </include>
          <arg name="map_frame" default="later"/>
          <log message="others have $(var model) and $(var map_frame)"/>
        </launch>"""
    )
    rig.run([*ROS2, "launch", tmp_path / "robot.launch.xml"], installed.env)
    clouds, flat = rig.listen(CLOUD, POINT_CLOUD), rig.listen(f"{CLOUD}/flat", POINT_CLOUD)
    rig.until(lambda: clouds and flat, driver(rig, zed()))
    assert clouds[0].width == 40
    assert "others have standard and later" in rig.log()
    assert "WARN" not in rig.log()
