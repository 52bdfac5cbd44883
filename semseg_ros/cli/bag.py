"""Label every frame of a bag and write the node's outputs to a new one. Needs no ROS."""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from semseg_ros.cli.stream_options import add_stream_options, stream_settings
from semseg_ros.common.signals import stop_signals
from semseg_ros.errors import FileError, SettingsError, StreamError
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.topic_options import chosen_topics

if TYPE_CHECKING:
    from semseg_ros.streams.config.parameters import StreamSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, help="a ROS 1 bag, or a ROS 2 bag's folder or file")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder for the bag")
    parser.add_argument("--storage", choices=("mcap", "sqlite3"), default="mcap")
    parser.add_argument(
        "--topics", nargs="+", metavar="TOPIC", help="outputs to write (default: all)"
    )
    parser.add_argument("--map", type=Path, help="also save the map here; needs map_frame")
    add_stream_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from semseg_ros.bag.labelling import BagLabeller
    from semseg_ros.bag.reader import open_bag
    from semseg_ros.bag.writer import new_bag
    from semseg_ros.common.progress import Progress
    from semseg_ros.streams.config.ignored import ignored_parameters
    from semseg_ros.streams.diagnostics import Diagnostics
    from semseg_ros.streams.map_server import LocalReporter, MapServer
    from semseg_ros.streams.model_choice import load_segmenter
    from semseg_ros.streams.processor import StreamProcessor

    with open_bag(arguments.bag, chosen_topics(arguments)) as reader:
        settings = stream_settings(arguments, reader)
        kinds = topics.outputs(settings)
        wanted = [topic.lstrip("/") for topic in arguments.topics or kinds]
        if unknown := [topic for topic in wanted if topic not in kinds]:
            raise SettingsError(f"there is no output {unknown[0]}: choose from {', '.join(kinds)}")
        _check_paths(arguments, settings)
        print("Reading", ", ".join(reader.names.values()), file=sys.stderr)

        diagnostics = Diagnostics(lambda _, text: tqdm.write(f"warning: {text}", sys.stderr))
        segmenter = load_segmenter(settings, live=False)
        for text in ignored_parameters(settings, segmenter.model, live=False):
            print(f"warning: {text}", file=sys.stderr)
        processor = StreamProcessor(settings, segmenter, diagnostics, reader.names)
        server = None
        if settings.map_frame:
            report = LocalReporter(diagnostics, _say)
            server = MapServer(settings, segmenter.classes, segmenter.colors, report, arguments.map)
        kinds = {**kinds, **topics.inputs(settings)}
        with _stop_requests() as stop:
            bag = None
            try:
                with new_bag(arguments.output, kinds, arguments.storage) as bag:
                    frames = BagLabeller(processor, settings, bag, wanted, server).label(reader)
                    with closing(frames), Progress("labelling", reader.frames) as progress:
                        for is_frame in frames:
                            if is_frame:
                                progress.step(None)
                            if stop.is_set() or bag.is_full:
                                break
            finally:
                # Only a bag that has been closed can be said to hold its frames.
                if bag and bag.frames and not bag.is_torn:
                    _say(
                        _summary(
                            bag.frames, diagnostics.counts, diagnostics.facts, arguments.output
                        )
                    )
                if server is not None:
                    server.save_all()
    if bag.is_full:
        kept = (
            f"It is a valid bag of the first {bag.frames} frames"
            if bag.frames
            else "No frame fitted"
        )
        raise FileError(f"the disk of {arguments.output} is full. {kept}; --topics writes less")
    if stop.is_set():
        raise KeyboardInterrupt
    if not bag.frames:
        reason = diagnostics.last_problem or "no colour and depth stamps are within max_skew"
        raise StreamError(f"no frame of {arguments.bag} could be labelled: {reason}")
    if arguments.map and server is not None and not (server.frames_fused and len(server.map)):
        reason = diagnostics.last_problem or "no point lies within max_range"
        raise StreamError(f"{arguments.map} was not written: {reason}")


def _check_paths(arguments: argparse.Namespace, settings: StreamSettings) -> None:
    from semseg_ros.bag.storage import METADATA
    from semseg_ros.common.files import check_writable, user_path
    from semseg_ros.common.overwriting import check_no_overwrite
    from semseg_ros.pipelines.model_files import find_model

    if arguments.map and not settings.map_frame:
        raise SettingsError("--map needs a fixed frame: add -p map_frame:=odom, or another")
    # A map may be continued in its own file.
    is_continued = (
        arguments.map and arguments.map.resolve() == user_path(settings.load_map).resolve()
    )
    first_map = "" if is_continued else settings.load_map
    named = (settings.calibration, settings.depth_calibration, first_map, settings.backbone)
    inputs = [arguments.bag, arguments.bag.parent / METADATA, arguments.params_file]
    inputs += [find_model(settings.model), *(user_path(name) for name in named if name)]
    output, suffix = arguments.output, ".mcap" if arguments.storage == "mcap" else ".db3"
    outputs = {
        "-o": output,
        "the new bag's metadata": output / METADATA,
        "the new bag's file": output / (output.name + suffix),
        "--map": arguments.map,
    }
    check_no_overwrite(outputs, inputs)
    if arguments.map and not arguments.map.resolve().is_relative_to(output.resolve()):
        check_writable(arguments.map)


def _say(text: str) -> None:
    with suppress(OSError):  # After a SIGHUP the terminal is gone.
        print(text, flush=True)


def _summary(written: int, counts: dict[str, int], facts: dict[str, str], output: Path) -> str:
    depths = counts[f"{topics.DEPTH} received"] + counts[f"{topics.POINTS} received"]
    unpaired = depths - counts["frames labelled"] - counts["frames refused"]
    correction = facts.get("ground correction")
    return (
        f"Wrote {written} frames to {output} ({counts['frames refused']} "
        f"refused, {unpaired} unpaired). The ground was {facts['ground']}"
        + (f", and the floor corrected it by {correction}" if correction else "")
    )


@contextmanager
def _stop_requests() -> Iterator[Event]:
    """The signals set an event, as an exception could tear a record in the bag."""
    stop = Event()
    before = {n: signal.signal(n, lambda *_: stop.set()) for n in stop_signals()}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
