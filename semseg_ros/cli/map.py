"""List a saved map's objects, draw its floor plan, search it, or export its cloud."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from semseg_ros.common.robot_size import ROBOT_HEIGHT, ROBOT_RADIUS
from semseg_ros.errors import FileError, SettingsError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a map that the node, `semseg bag` or `semseg segment` saved")
    add("--plan", type=Path, metavar="PICTURE", help="the floor plan (default: out/NAME_plan.png)")
    add("--cloud", type=Path, metavar="PCD", help="export the voxels as a labelled cloud")
    add("--objects", type=Path, metavar="JSON", help="export the objects")
    add("--find", metavar="NAME", help="print a goal that faces the nearest such object")
    add(
        "--from",
        dest="position",
        type=float,
        nargs="+",
        metavar="M",
        help="the robot's x y, or x y z, for --find (default: the origin)",
    )
    for option, size in (("--robot-radius", ROBOT_RADIUS), ("--robot-height", ROBOT_HEIGHT)):
        add(option, type=float, default=size, metavar="M", help=f"for --find (default: {size:g})")


def run(arguments: argparse.Namespace) -> None:
    from semseg_ros.cli.summary import map_summary
    from semseg_ros.common.overwriting import check_no_overwrite
    from semseg_ros.io.pcd import write_labelled_cloud
    from semseg_ros.render.floor_plan import draw_floor_plan
    from semseg_ros.scene.map_files import load_whole_map
    from semseg_ros.scene.object_files import write_objects

    plan = arguments.plan or Path("out", f"{arguments.file.stem}_plan.png")
    _check_options(arguments)
    outputs = {"--plan": plan, "--cloud": arguments.cloud, "--objects": arguments.objects}
    check_no_overwrite(outputs, [arguments.file])
    semantic_map = load_whole_map(arguments.file)
    if not len(semantic_map):
        raise FileError(f"{arguments.file} is an empty map")

    goal = None
    if arguments.find is None:
        print(map_summary(semantic_map))
    else:
        goal = semantic_map.find(
            arguments.find,
            arguments.position or (0, 0),
            robot_radius=arguments.robot_radius,
            robot_height=arguments.robot_height,
        )
        print(f"{goal}, in {semantic_map.frame_id}")
    draw_floor_plan(semantic_map, plan, goal)
    if arguments.cloud:
        write_labelled_cloud(arguments.cloud, *semantic_map.cloud(), semantic_map.colors)
    if arguments.objects:
        write_objects(arguments.objects, semantic_map.objects(), semantic_map.frame_id)
    print("wrote", *filter(None, outputs.values()), sep="\n  ")


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.position and arguments.find is None:
        raise SettingsError("--from is where a search starts: give --find NAME too")
    if not 0 < arguments.robot_height < math.inf:
        raise SettingsError(f"--robot-height is {arguments.robot_height}: give metres over 0")
    if arguments.cloud and arguments.cloud.suffix.lower() != ".pcd":
        raise SettingsError(f"--cloud writes PCD: end {arguments.cloud} in .pcd")
