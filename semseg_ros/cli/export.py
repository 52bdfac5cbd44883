"""Write a bag's distinct frames as a dataset folder, with a model's labels. Needs no ROS."""

import argparse
from pathlib import Path

from semseg_ros.cli.options import positive_int, tell
from semseg_ros.cli.stream_options import add_stream_options, stream_settings
from semseg_ros.errors import SettingsError, StreamError
from semseg_ros.streams.config.topic_options import chosen_topics


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", type=Path, help="a ROS 1 bag, or a ROS 2 bag's folder or file")
    add("-o", "--output", type=Path, required=True, help="a new folder for the dataset")
    add("--frames", type=positive_int, default=30, help="at most this many (default: 30)")
    add(
        "--min-change",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="the share of the image in which any two frames differ (default: 0.1)",
    )
    add(
        "--for",
        dest="tool",
        type=str.lower,
        choices=("labelme", "cvat"),
        help="also write the model's labels in a form that this tool can edit",
    )
    add_stream_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from semseg_ros.bag.export import export_frames
    from semseg_ros.bag.reader import open_bag
    from semseg_ros.common.files import atomic_write, check_new_folder
    from semseg_ros.datasets.writer import DatasetWriter
    from semseg_ros.streams.config.ignored import ignored_parameters
    from semseg_ros.streams.diagnostics import Diagnostics
    from semseg_ros.streams.model_choice import load_segmenter
    from semseg_ros.streams.processor import StreamProcessor

    folder = arguments.output
    check_new_folder(folder)
    if not 0 <= arguments.min_change <= 1:
        raise SettingsError(f"--min-change is {arguments.min_change}: give a share from 0 to 1")
    with open_bag(arguments.bag, chosen_topics(arguments)) as reader:
        settings = stream_settings(arguments, reader).model_copy(update={"frames_at_once": 1})
        diagnostics = Diagnostics(lambda _, text: tell(f"warning: {text}"))
        segmenter = load_segmenter(settings, live=False)
        for text in ignored_parameters(settings, segmenter.model, live=False):
            tell(f"warning: {text}")
        segmenter.warm_up(tell)
        with atomic_write(folder.resolve()) as scratch:
            scratch.mkdir()
            written, usable = export_frames(
                reader,
                lambda: StreamProcessor(settings, segmenter, diagnostics, reader.names),
                DatasetWriter(scratch, arguments.bag.resolve().stem, arguments.tool),
                diagnostics,
                count=arguments.frames,
                min_change=arguments.min_change,
            )
            if not written:
                reason = diagnostics.last_problem or "none has both colour and depth"
                raise StreamError(f"no frame of {arguments.bag} could be exported: {reason}")
    print(f"Wrote {written} of {usable} frames to {folder}, with the labels of {segmenter.name}")
