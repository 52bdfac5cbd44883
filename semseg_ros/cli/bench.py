"""Time each stage of a model on this machine."""

import argparse
import time

from semseg_ros.cli.options import add_model, positive_int, tell


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--frames", type=positive_int, default=60, help="default: 60")
    parser.add_argument(
        "--size",
        type=positive_int,
        nargs=2,
        default=(640, 480),
        metavar=("WIDTH", "HEIGHT"),
        help="of the rendered frames (default: 640 480)",
    )


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from semseg_ros.evaluation.tables import table
    from semseg_ros.frame import check_image_size
    from semseg_ros.render.room import Room, drive
    from semseg_ros.segmenter import Segmenter

    width, height = arguments.size
    check_image_size(width, height)
    segmenter = Segmenter.load(
        arguments.model, threads=arguments.threads, backbone=arguments.backbone
    )
    segmenter.warm_up(tell)
    room = Room()
    frames = [room.render(pose, (width, height)).frame for pose in drive(min(arguments.frames, 8))]
    busy = time.process_time()
    laps = []
    for index in range(arguments.frames):
        start = time.perf_counter()
        timings = segmenter.segment(frames[index % len(frames)]).timings
        laps.append({**timings, "total": time.perf_counter() - start})
    busy = (time.process_time() - busy) / len(laps)

    stages = {stage: [lap.get(stage, 0.0) for lap in laps] for stage in laps[0]}
    rows = [(name, *(1000 * np.percentile(times, [50, 95]))) for name, times in stages.items()]
    print(f"{segmenter.name} at {width}x{height}, threads: {arguments.threads}\n")
    print(table([("stage", "median ms", "95% ms"), *rows]))
    print(
        f"\n{1 / np.median(stages['total']):.0f} frames a second, {1000 * busy:.1f} ms of CPU each"
    )
