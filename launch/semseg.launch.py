"""Starts the node for a camera or a bag. `ros2 launch -s` lists the arguments."""

import sys

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node

from launch import LaunchDescription
from semseg_ros.node.launch_arguments import descriptions
from semseg_ros.node.launch_plan import plan


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions().items()
    ]
    # The group keeps our empty defaults from launch files that are included after this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=nodes)])])


def nodes(context):
    planned = plan(context.launch_configurations, sys.argv)
    for note in planned.notes:
        get_logger("semseg").info(note)
    for warning in planned.warnings:
        get_logger("semseg").warning(warning)
    return [Node(**planned.node), *([Node(**planned.rviz)] if planned.rviz else [])]
