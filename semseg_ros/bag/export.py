"""From a bag to a dataset folder of its distinct frames."""

from collections.abc import Callable, Iterator

from semseg_ros.bag.labelling import entries
from semseg_ros.bag.reader import BagReader
from semseg_ros.common.progress import Progress
from semseg_ros.datasets.distinct_frames import FrameSketch, choose_distinct
from semseg_ros.datasets.writer import DatasetWriter
from semseg_ros.geometry.quarter_turns import upright_frame
from semseg_ros.streams.base_link import BaseLinkHeight
from semseg_ros.streams.depth_unit_check import DepthUnitCheck
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.inputs import MessagePair
from semseg_ros.streams.processor import StreamProcessor


def export_frames(
    reader: BagReader,
    new_processor: Callable[[], StreamProcessor],
    writer: DatasetWriter,
    diagnostics: Diagnostics,
    *,
    count: int,
    min_change: float,
) -> tuple[int, int]:
    """Returns how many frames were written, and how many there were to choose from.

    The bag is read twice, so that only a sketch of each frame is held in memory.
    """
    sketches = _sketch_frames(reader, new_processor())
    numbers = list(sketches)
    chosen = {numbers[i] for i in choose_distinct(list(sketches.values()), count, min_change)}

    processor = new_processor()
    unit_check = DepthUnitCheck(diagnostics)
    base_link = BaseLinkHeight(processor.settings.base_height)
    with Progress("labelling", len(chosen)) as progress:
        for number, pair in enumerate(_pairs(reader, processor)):
            if number in chosen and (stamped := processor.decode(pair)):
                prepared = processor.segmenter.prepare(stamped.frame)
                ground = stamped.known_ground
                if above_link := stamped.above_base_link:
                    ground = base_link.ground(above_link, prepared) or above_link
                ground = ground or prepared.ground
                unit_check.see(prepared.frame, ground)
                # A dataset keeps no ground pose, so the frames of a camera on its side are turned.
                result = processor.segmenter.segment(upright_frame(prepared.frame, ground))
                writer.add(number, progress.step(result))
    writer.finish()
    return len(chosen), len(sketches)


def _sketch_frames(reader: BagReader, processor: StreamProcessor) -> dict[int, FrameSketch]:
    sketches = {}
    with Progress("reading", reader.frames) as progress:
        for number, pair in enumerate(_pairs(reader, processor)):
            stamped = progress.step(processor.decode(pair))
            if stamped and (sketch := FrameSketch.of(stamped.frame)):
                sketches[number] = sketch
    return sketches


def _pairs(reader: BagReader, processor: StreamProcessor) -> Iterator[MessagePair]:
    return (entry.pair for entry in entries(reader, processor.inputs) if entry.pair)
