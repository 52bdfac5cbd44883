"""Label every frame of a bag and write the node's outputs to a new one. Needs no ROS."""

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

from semseg_ros.cli.stream_options import add_stream_options, stream_settings
from semseg_ros.errors import FileError, SettingsError, StreamError
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.topic_options import chosen_topics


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
    from semseg_ros.streams.diagnostics import Diagnostics
    from semseg_ros.streams.model_choice import load_segmenter
    from semseg_ros.streams.processor import StreamProcessor

    with open_bag(arguments.bag, chosen_topics(arguments)) as reader:
        settings = stream_settings(arguments, reader)
        kinds = topics.outputs(settings)
        wanted = [topic.lstrip("/") for topic in arguments.topics or kinds]
        if unknown := [topic for topic in wanted if topic not in kinds]:
            raise SettingsError(f"there is no output {unknown[0]}: choose from {', '.join(kinds)}")
        _check_paths(arguments, settings.map_frame)
        print("Reading", ", ".join(reader.names.values()), file=sys.stderr)

        diagnostics = Diagnostics(lambda _, text: tqdm.write(f"warning: {text}", sys.stderr))
        segmenter = load_segmenter(settings, live=False)
        processor = StreamProcessor(settings, segmenter, diagnostics, reader.names)
        kinds = {**kinds, **topics.inputs(settings)}
        with _stop_requests() as stop, new_bag(arguments.output, kinds, arguments.storage) as bag:
            frames = BagLabeller(processor, settings, bag, wanted).label(reader)
            try:
                with closing(frames), Progress("labelling", reader.frames) as progress:
                    for _ in frames:
                        progress.step(None)
                        if stop.is_set():
                            break
            finally:
                if bag.keep:
                    print(_summary(diagnostics.counts, diagnostics.facts, arguments.output))
                if bag.keep and arguments.map and processor.map is not None:
                    print(f"Saved {processor.map.save(arguments.map)} voxels to {arguments.map}")
    if stop.is_set():
        raise KeyboardInterrupt
    if not bag.keep:
        reason = diagnostics.last_problem or "no colour and depth stamps are within max_skew"
        raise StreamError(f"no frame of {arguments.bag} could be labelled: {reason}")


def _check_paths(arguments: argparse.Namespace, map_frame: str) -> None:
    if arguments.map and not map_frame:
        raise SettingsError("--map needs a fixed frame: add -p map_frame:=odom, or another")
    for path in filter(None, (arguments.output, arguments.map)):
        if path.resolve().is_relative_to(arguments.bag.resolve()):
            raise FileError(f"{path} is, or is inside, the input bag: write somewhere else")
    if arguments.map:
        from semseg_ros.common.files import check_writable

        if arguments.map.resolve() == arguments.output.resolve():
            raise FileError(f"--map and -o are both {arguments.map}: give the map its own name")
        if not arguments.map.resolve().is_relative_to(arguments.output.resolve()):
            check_writable(arguments.map)


def _summary(counts: dict[str, int], facts: dict[str, str], output: Path) -> str:
    depths = counts[f"{topics.DEPTH} received"] + counts[f"{topics.POINTS} received"]
    unpaired = depths - counts["frames labelled"] - counts["frames refused"]
    return (
        f"Wrote {counts['frames labelled']} frames to {output} ({counts['frames refused']} "
        f"refused, {unpaired} unpaired). The ground was {facts['ground']}"
    )


@contextmanager
def _stop_requests() -> Iterator[Event]:
    """Ctrl-C and SIGTERM set an event, as an exception could tear a record in the bag."""
    stop = Event()
    before = {n: signal.signal(n, lambda *_: stop.set()) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
