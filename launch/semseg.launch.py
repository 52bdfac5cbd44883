"""Starts the node for a camera or a bag. `ros2 launch -s` lists the arguments."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchDescription
from semseg_ros.node.launch_plan import ARGUMENTS, plan


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])


def nodes(context):
    planned = plan(context.launch_configurations)
    return [Node(**planned.node), *([Node(**planned.rviz)] if planned.rviz else [])]
