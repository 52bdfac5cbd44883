"""Labelling every frame of a recording into a new bag."""

from collections import deque
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from semseg_ros.bag.reader import BagReader
from semseg_ros.bag.writer import BagWriter
from semseg_ros.messages.cdr import SECOND, Bytes
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.inputs import MessagePair
from semseg_ros.streams.outputs import Outputs
from semseg_ros.streams.processor import StampedFrame, StreamProcessor, frames_at_once

MAX_HELD = 10  # captures that wait for TF or CameraInfo from further on in the bag

_Transforms = list[tuple[str, int, Bytes]]
_Labelled = tuple[
    StampedFrame, Outputs, dict[str, bytes]
]  # with the messages that are packed already


def label_bag(
    recording: BagReader,
    processor: StreamProcessor,
    settings: StreamSettings,
    bag: BagWriter,
    wanted: Collection[str],
) -> Generator[None, None, None]:
    """Write the `wanted` outputs and the recording's TF. Yields as it takes up each frame.

    Closing the iterator early leaves every frame that was taken up in the bag.
    """
    each_frame = [t for t in topics.outputs(settings) if t in wanted and t not in topics.LATCHED]
    unwritten: deque[tuple[int, Future[_Labelled | None] | None, _Transforms]] = deque()
    at_once = frames_at_once(settings, processor.segmenter.model, live=False)
    # One more than can run, so that no thread waits for this one.
    ahead = at_once + 1 if settings.threads > 1 else 0
    map_due = time = 0

    def label(shot: StampedFrame | None) -> _Labelled | None:
        if not (shot and (outputs := processor.segment(shot))):
            return None
        # The objects may be the map's, which must take the frames in order first.
        return shot, outputs, {t: outputs.pack(t) for t in each_frame if t != topics.OBJECTS}

    def write_oldest() -> None:
        nonlocal map_due, time
        time, future, transforms = unwritten.popleft()
        for transform in transforms:
            bag.write(*transform)
        if future and (labelled := future.result()):
            write_frame(*labelled)
        if time >= map_due:
            write_map()
            map_due = time + round(SECOND / settings.map_rate)

    def write_frame(shot: StampedFrame, outputs: Outputs, packed: dict[str, bytes]) -> None:
        processor.record(shot, outputs)
        if not bag.keep and topics.LABEL_INFO in wanted:
            bag.write(topics.LABEL_INFO, time, processor.label_info(shot.stamp))
        bag.keep = True
        for topic in each_frame:
            bag.write(topic, time, packed.get(topic) or outputs.pack(topic))

    def write_map() -> None:
        if processor.map is not None and processor.map.changed and topics.MAP in wanted:
            bag.write(topics.MAP, time, processor.map.pack())

    with ThreadPoolExecutor(at_once, "semseg-bag") as pool:
        try:
            for when, capture, transforms in _captures(recording, processor):
                future = pool.submit(label, processor.decode(capture)) if capture else None
                unwritten.append((when, future, transforms))
                if len(unwritten) > ahead:
                    write_oldest()
                if capture:
                    yield
        finally:
            while unwritten:
                write_oldest()
            write_map()


def _captures(
    recording: BagReader, processor: StreamProcessor
) -> Iterator[tuple[int, MessagePair | None, _Transforms]]:
    """Each capture with its time of recording, and the TF messages since the one before."""
    inputs = processor.inputs
    for name, _, content in recording.preamble():
        inputs.add(name, content)
    held: deque[tuple[int, MessagePair]] = deque()
    transforms: _Transforms = []
    time = 0
    for name, time, content in recording.messages():
        if name in (topics.TF, topics.TF_STATIC):
            transforms.append((name, time, content))
        held.extend((time, capture) for capture in inputs.add(name, content))
        while held and (
            len(held) > MAX_HELD or time - held[0][0] > SECOND or not inputs.lags(held[0][1])
        ):
            yield *held.popleft(), transforms
            transforms = []
        if len(transforms) > 1000:
            yield time, None, transforms
            transforms = []
    held.extend((time, capture) for capture in inputs.flush())
    for when, capture in held:
        yield when, capture, []
    yield time, None, transforms
