"""Score a model on a split of a dataset folder."""

import argparse
import json
from functools import partial
from itertools import product
from pathlib import Path

from semseg_ros.cli.options import add_model, positive_int

# The keys of DEPTH_SENSORS, which is too slow to import for `--help`.
SENSORS = ("structured_light", "stereo", "time_of_flight")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, help="a dataset folder")
    add_model(parser)
    parser.add_argument("--split", default="test", help="default: test")
    parser.add_argument(
        "--classes", metavar="COLUMN", help="default: the learned one, else the dataset's"
    )
    parser.add_argument("--frames", type=positive_int, help="score only this many, evenly spread")
    parser.add_argument("--boundaries", action="store_true", help="also score the borders")
    parser.add_argument(
        "--thesis-protocol",
        action="store_true",
        help="fit the ground to the true floor, and skip pixels outside all segments",
    )
    camera = parser.add_argument_group("another camera (compared on the same pixels)")
    camera.add_argument(
        "--sensor", type=str.lower, choices=SENSORS, help="add this kind's holes and noise"
    )
    camera.add_argument(
        "--degrade",
        action="store_const",
        dest="sensor",
        const=SENSORS[0],
        help=f"the same as --sensor {SENSORS[0]}",
    )
    camera.add_argument(
        "--from-height", type=float, metavar="M", help="re-project to a camera at this height"
    )
    pruning = parser.add_argument_group("pruning (several values make a sweep)")
    pruning.add_argument("--trees", type=positive_int, nargs="+", default=[None])
    pruning.add_argument("--depth", type=positive_int, nargs="+", default=[None])
    pruning.add_argument("--min-gain", type=float, nargs="+", default=[0.0])
    files = parser.add_argument_group("files to write (pictures show the last setting of a sweep)")
    files.add_argument("--json", type=Path, metavar="FILE", help="all scores")
    files.add_argument("--confusion", type=Path, metavar="PICTURE", help="the confusion matrix")
    files.add_argument("--roc", type=Path, metavar="PICTURE", help="each class's ROC curve")


def run(arguments: argparse.Namespace) -> None:
    from semseg_ros.cli.input_checks import check_dataset, model_files
    from semseg_ros.common.files import atomic_write, check_writable
    from semseg_ros.common.workers import Workers
    from semseg_ros.datasets.folder import Dataset
    from semseg_ros.evaluation import plots, tables
    from semseg_ros.evaluation.scoring import CameraChange, evaluate
    from semseg_ros.forest.forest import Pruning
    from semseg_ros.segmenter import Segmenter

    outputs = {"--json": arguments.json, "--confusion": arguments.confusion, "--roc": arguments.roc}
    for path in filter(None, outputs.values()):
        check_writable(path)
    dataset = Dataset(arguments.dataset)
    check_dataset(dataset, outputs, model_files(arguments))
    names = dataset.split(arguments.split, arguments.frames)
    # Frames run side by side, each on one thread.
    segmenter = Segmenter.load(arguments.model, threads=1, backbone=arguments.backbone)
    change = CameraChange(height=arguments.from_height, sensor=arguments.sensor)
    score = partial(
        evaluate,
        column=arguments.classes,
        change=None if change == CameraChange() else change,
        as_in_thesis=arguments.thesis_protocol,
        with_boundaries=arguments.boundaries,
    )
    workers = Workers(arguments.threads)

    reports = []
    for trees, depth, min_gain in product(arguments.trees, arguments.depth, arguments.min_gain):
        segmenter.pruning = Pruning(trees, depth, min_gain)
        counts, seconds, boundaries, unchanged = score(segmenter, dataset, names, workers)
        setting = {"trees": trees, "depth": depth, "min_gain": min_gain}
        run = {"model": segmenter.name, "frames": len(names), "classifier_ms": 1000 * seconds}
        report = run | setting | counts.report(segmenter.classes)
        if boundaries:
            report["boundary_f1"] = boundaries.f1()
        if unchanged:
            report["unchanged"] = unchanged.summary()
        reports.append(report)

    print(f"{segmenter.name} on {len(names)} {arguments.split} frames, in percent\n")
    if len(reports) == 1:
        print(tables.class_table(reports[0]), tables.summary_table(reports[0]), sep="\n\n")
    else:
        print(tables.sweep_table(reports))
    if arguments.json:
        with atomic_write(arguments.json) as scratch:
            scratch.write_text(json.dumps(reports[0] if len(reports) == 1 else reports, indent=1))
    if arguments.confusion:
        plots.save(plots.confusion(counts.confusion, segmenter.classes), arguments.confusion)
    if arguments.roc:
        plots.save(plots.roc(counts.roc(), segmenter.classes, segmenter.colors), arguments.roc)
