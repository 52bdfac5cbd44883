"""Run the node on a drive through a rendered room, and save a picture of its labels."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from semseg_ros.cli.options import add_model, positive_int
from semseg_ros.errors import SettingsError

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
    from semseg_ros.io.image_files import write_image
    from semseg_ros.node.demo_camera import CAMERA_RATE, label_over_dds
    from semseg_ros.render.overlay import class_shares, with_legend
    from semseg_ros.render.room import Room, drive

    segmenter = Segmenter.load(arguments.model, arguments.threads, arguments.backbone)
    print(f"Rendering a drive of {arguments.frames} frames.", flush=True)
    frames = [Room().render(pose).frame for pose in drive(arguments.frames)]
    print(f"Starting the node with {segmenter.name}.", flush=True)
    parameters = {"model": arguments.model, "threads": arguments.threads}
    if arguments.backbone:
        parameters["backbone"] = str(arguments.backbone)
    received = label_over_dds(frames, parameters)

    labels = np.concatenate(list(received.labels.values()))
    shares = class_shares(labels, segmenter.classes)
    names = [f"{segmenter.classes[i]} {share:.0%}" for i, share in shares.items() if share > 0.005]
    print(f"labelled {len(received.labels)} of {len(frames)} frames sent at {CAMERA_RATE} Hz")
    print(f"rate     {received.rate():.1f} Hz")
    print(f"classes  {', '.join(names)}")

    order = sorted(received.overlays)
    shown = sorted({order[0], order[len(order) // 2], order[-1]})
    sheet = np.hstack([np.vstack([frames[i].rgb, received.overlays[i]]) for i in shown])
    write_image(arguments.output, with_legend(sheet, labels, segmenter.classes, segmenter.colors))
    print(f"picture  {arguments.output}")
