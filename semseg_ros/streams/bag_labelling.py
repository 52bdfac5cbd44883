"""Labelling every frame of a recording into a new bag."""

from collections import deque
from collections.abc import Collection, Generator, Iterator
from functools import partial

from semseg_ros.kernels import Workers
from semseg_ros.streams import topics
from semseg_ros.streams.bag_writer import BagWriter
from semseg_ros.streams.inputs import Capture
from semseg_ros.streams.labeller import Labeller
from semseg_ros.streams.messages import SECOND, Bytes
from semseg_ros.streams.outputs import Outputs
from semseg_ros.streams.recording import Recording
from semseg_ros.streams.settings import StreamSettings

MAX_HELD = 10  # captures that wait for TF or CameraInfo from further on in the bag

_Transforms = list[tuple[str, int, Bytes]]


def label_recording(
    recording: Recording,
    labeller: Labeller,
    settings: StreamSettings,
    bag: BagWriter,
    wanted: Collection[str],
) -> Generator[None, None, None]:
    """Write the `wanted` outputs and the recording's TF. Yields after each frame.

    Closing the iterator early leaves every frame that was labelled in the bag.
    """
    each_frame = [t for t in topics.outputs(settings) if t in wanted and t not in topics.LATCHED]
    workers = Workers(min(settings.threads, 2))
    unwritten: deque[tuple[int, Outputs | None, _Transforms]] = deque()
    map_due = time = 0

    def write() -> None:
        while unwritten:
            when, outputs, transforms = unwritten.popleft()
            for transform in transforms:
                bag.write(*transform)
            if outputs is not None:
                if not bag.keep and topics.LABEL_INFO in wanted:
                    bag.write(topics.LABEL_INFO, when, labeller.label_info())
                bag.keep = True
                for topic in each_frame:
                    bag.write(topic, when, outputs.pack(topic))

    def write_map() -> None:
        if labeller.map is not None and labeller.map.changed and topics.MAP in wanted:
            bag.write(topics.MAP, time, labeller.map.pack())

    try:
        for time, capture, transforms in _captures(recording, labeller):
            label = partial(labeller.label, capture) if capture else lambda: None
            # One frame is packed and written while the next is labelled. SQLite must be written
            # from the thread that opened it, which is where the first step runs.
            _, outputs = workers.both(write, label)
            unwritten.append((time, outputs, transforms))
            if time >= map_due:
                write_map()
                map_due = time + round(SECOND / settings.map_rate)
            if capture:
                yield
    finally:
        write()
        write_map()


def _captures(
    recording: Recording, labeller: Labeller
) -> Iterator[tuple[int, Capture | None, _Transforms]]:
    """Each capture with its time of recording, and the TF messages since the one before."""
    inputs = labeller.inputs
    for name, _, content in recording.preamble():
        inputs.add(name, content)
    held: deque[tuple[int, Capture]] = deque()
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
