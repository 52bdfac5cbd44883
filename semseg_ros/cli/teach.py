"""Add classes to a model with a backbone, or correct it, from a few labelled frames."""

import argparse
from pathlib import Path

from semseg_ros.cli.options import add_backbone, add_threads, tell

ADVISED_FRAMES = 5  # For a new class.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a shipped model's name, such as household, or a model file")
    parser.add_argument("dataset", type=Path, help="a dataset folder; label only what is to change")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    parser.add_argument("--classes", metavar="COLUMN", help="the class table's column to learn")
    add_backbone(parser)
    add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    from semseg_ros.cli.input_checks import check_dataset, model_files
    from semseg_ros.common.files import check_writable
    from semseg_ros.common.workers import Workers
    from semseg_ros.datasets.folder import Dataset
    from semseg_ros.evaluation.tables import table
    from semseg_ros.segmenter import Segmenter
    from semseg_ros.training.teaching import teach

    check_writable(arguments.output)
    dataset = Dataset(arguments.dataset)
    check_dataset(dataset, {"-o": arguments.output}, model_files(arguments))
    # Frames run side by side, each on one thread.
    segmenter = Segmenter.load(arguments.model, threads=1, backbone=arguments.backbone)
    workers = Workers(arguments.threads)
    model, outcomes = teach(segmenter, dataset, workers, column=arguments.classes, say=tell)
    model.save(arguments.output)

    rows = [
        (name, model.card.classes.index(name), "new" if is_new else "corrected", frames, examples)
        for name, is_new, frames, examples in outcomes
    ]
    print(table([("class", "id", "lesson", "frames", "examples"), *rows]))
    print(f"Wrote {arguments.output}, with {len(model.card.classes)} classes")
    if scarce := [o.name for o in outcomes if o.is_new and o.frames < ADVISED_FRAMES]:
        tell(f"warning: under {ADVISED_FRAMES} frames show {', '.join(scarce)}; label more views")
