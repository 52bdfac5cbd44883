"""Run the node on a drive through a rendered room, and picture its labels, obstacles and map."""

from __future__ import annotations

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from semseg_ros.cli.options import add_model, positive_int
from semseg_ros.errors import SettingsError

if TYPE_CHECKING:
    from semseg_ros import Segmenter
    from semseg_ros.render.room import View
    from semseg_ros.scene.map import SemanticMap
    from semseg_ros.scene.search import Goal

_STAIRWELL = ((0.3, 1.4), (0.55, 1.4))
_SOUGHT = "table"
_MAX_FRAMES = 300  # They are rendered in advance, at 1.5 MB each.


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("out/demo.png"), help="(default: out/demo.png)")
    add("--frames", type=positive_int, default=90, help="length of the drive (default: 90)")
    add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.frames > _MAX_FRAMES:
        raise SettingsError(f"--frames is {arguments.frames}: give at most {_MAX_FRAMES}")

    from semseg_ros.cli.input_checks import model_files
    from semseg_ros.common.overwriting import check_no_overwrite

    check_no_overwrite({"-o": arguments.output}, model_files(arguments))
    if find_spec("rclpy") is None:
        raise SettingsError("the demo needs ROS 2: source it, or run `make demo` in the clone")

    import numpy as np

    from semseg_ros import Segmenter
    from semseg_ros.geometry.transforms import pitch_and_roll
    from semseg_ros.io.image_files import write_image
    from semseg_ros.node.demo_camera import CAMERA_RATE, label_over_dds
    from semseg_ros.render.floor_plan import floor_plan_picture
    from semseg_ros.render.overlay import class_shares, with_legend, with_marks
    from semseg_ros.render.room import Room, drive

    segmenter = Segmenter.load(arguments.model, arguments.threads, arguments.backbone)
    print(f"Rendering a drive of {arguments.frames} frames.", flush=True)
    views = [Room(stairwell=_STAIRWELL).render(pose) for pose in drive(arguments.frames)]
    frames, ground = [view.frame for view in views], views[0].ground
    print(f"Starting the node with {segmenter.name}.", flush=True)
    parameters = {"model": arguments.model, "threads": arguments.threads}
    parameters |= {"camera_height": ground.height, "camera_pitch": pitch_and_roll(ground.up)[0]}
    if arguments.backbone:
        parameters["backbone"] = str(arguments.backbone)
    received = label_over_dds(frames, parameters)

    labels = np.concatenate(list(received.labels.values()))
    shares = class_shares(labels, segmenter.classes)
    names = [f"{segmenter.classes[i]} {share:.0%}" for i, share in shares.items() if share > 0.005]
    print(f"labelled {len(received.labels)} of {len(frames)} frames sent at {CAMERA_RATE} Hz")
    print(f"rate     {received.rate():.1f} Hz")
    print(f"classes  {', '.join(names)}")
    semantic_map, goal = _map_and_goal(segmenter, views)

    order = received.complete_frames()
    shown = (order[0], order[-1])
    labelled = np.hstack([received.overlays[i] for i in shown])
    marked = np.hstack([with_marks(frames[i], received.obstacles[i]) for i in shown])
    sheet = with_legend(np.vstack([labelled, marked]), labels, segmenter.classes, segmenter.colors)
    plan = floor_plan_picture(semantic_map, goal, height=len(sheet))
    write_image(arguments.output, np.hstack([sheet, plan]))
    print(f"picture  {arguments.output}: labels, obstacles in red, and the map with the goal")


def _map_and_goal(segmenter: Segmenter, views: list[View]) -> tuple[SemanticMap, Goal | None]:
    """Here and not in the node, whose poses come by TF: the ROS wheels have no tf2_msgs."""
    from semseg_ros.scene.map import SemanticMap
    from semseg_ros.scene.search import NoGoalError

    semantic_map = SemanticMap(segmenter.classes, segmenter.colors)
    for view in views[:: len(views) // 20 + 1]:
        semantic_map.fuse(segmenter.segment(view.frame), view.pose)
    try:
        goal = semantic_map.find(_SOUGHT, position=views[-1].pose[:2, 3])
    except NoGoalError as error:
        print(f"no goal  {error}")
        return semantic_map, None
    print(f"found    {goal}")
    return semantic_map, goal
