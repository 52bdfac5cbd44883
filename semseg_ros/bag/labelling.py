"""Labelling every frame of a bag into a new one."""

import math
from collections import deque
from collections.abc import Collection, Generator, Iterator
from typing import NamedTuple

from semseg_ros.bag.reader import BagMessage, BagReader
from semseg_ros.bag.writer import BagWriter
from semseg_ros.messages.cdr import SECOND
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.inputs import Inputs, MessagePair
from semseg_ros.streams.map_outputs import MapOutputs
from semseg_ros.streams.map_server import MapServer
from semseg_ros.streams.model_choice import frames_at_once
from semseg_ros.streams.ordered_pool import OrderedPool, Step
from semseg_ros.streams.processor import Labelled, StreamProcessor

MAX_HELD = 10  # pairs that wait for TF or CameraInfo from further on in the bag
MAX_UNPAIRED = 200  # messages with no pair, after which TF is written and the caller can stop


class _Entry(NamedTuple):
    """A moment of the bag: the TF messages since the last entry, and perhaps a pair."""

    time: int  # of recording
    transforms: list[BagMessage]
    pair: MessagePair | None


class _Packed(NamedTuple):
    labelled: Labelled
    messages: dict[str, bytes]


class BagLabeller:
    """Writes the `wanted` outputs, and the input's TF."""

    def __init__(
        self,
        processor: StreamProcessor,
        settings: StreamSettings,
        writer: BagWriter,
        wanted: Collection[str],
        map_server: MapServer | None = None,
    ) -> None:
        self._processor = processor
        self._settings = settings
        self._writer = writer
        self._wanted = wanted
        self._per_frame = [
            topic
            for topic in topics.frame_outputs(settings)
            if topic in wanted and topic not in topics.LATCHED
        ]
        self._map_server = map_server
        self._map_outputs = MapOutputs(map_server, settings) if map_server else None
        self._time = 0

    def label(self, reader: BagReader) -> Generator[bool, None, None]:
        """Yields True as it takes up a frame, and False now and then while it finds none.

        Closing it early still writes all the frames that it has taken up.
        """
        at_once = frames_at_once(self._settings, self._processor.segmenter.model, live=False)
        # One more than can run, so that no thread waits while this one reads and writes.
        ahead = at_once + 1 if self._settings.threads > 1 else 0
        pool: OrderedPool[_Entry] = OrderedPool([*self._processor.steps, Step(self._pack)], at_once)
        try:
            for entry in entries(reader, self._processor.inputs):
                # Decoding looks up TF, so it happens here, at a fixed place in the bag.
                stamped = self._processor.decode(entry.pair) if entry.pair else None
                pool.submit(stamped, tag=entry)  # Even None keeps the entry's TF in its place.
                for finished in pool.results(leave=ahead):
                    self._write(*finished)
                yield entry.pair is not None
        finally:
            pool.close()
            for finished in pool.results():
                self._write(*finished)
            self._write_map(math.inf)

    def _pack(self, labelled: Labelled) -> _Packed:
        ready = filter(labelled.outputs.has, self._per_frame)
        return _Packed(labelled, {topic: labelled.outputs.pack(topic) for topic in ready})

    def _write(self, entry: _Entry, packed: _Packed | None) -> None:
        self._time = entry.time
        for name, time, content in entry.transforms:
            self._writer.write(time, [(name, content)])
        if packed:
            self._write_frame(packed)
            self._fuse(packed.labelled)

    def _write_frame(self, packed: _Packed) -> None:
        outputs, writer = self._processor.record(packed.labelled), self._writer
        messages = list(packed.messages.items())
        if not writer.frames and topics.LABEL_INFO in self._wanted:
            messages.insert(0, (topics.LABEL_INFO, self._processor.label_info(outputs.stamp)))
        if writer.write(self._time, messages):
            writer.frames += 1

    def _fuse(self, labelled: Labelled) -> None:
        if self._map_server is None:
            return
        if update := self._processor.map_update(labelled):
            self._map_server.add(update)
        self._map_server.save_if_due()
        self._write_map(self._time / SECOND)

    def _write_map(self, now: float) -> None:
        if self._map_outputs and (due := self._map_outputs.due(self._wanted, now)):
            self._writer.write(self._time, list(due.items()))


def entries(reader: BagReader, inputs: Inputs) -> Iterator[_Entry]:
    """Feed the bag to `inputs`. A pair is held until its TF and CameraInfo have been read."""
    inputs.expect_a_bag(reader.names)
    for message in reader.preamble():
        inputs.add(message.name, message.content)
    held: deque[tuple[int, MessagePair]] = deque()
    transforms: list[BagMessage] = []
    awaits_first_tf = reader.has_tf

    def oldest_is_due(now: int) -> bool:
        time, pair = held[0]
        has_waited = len(held) > MAX_HELD or now - time > SECOND
        return has_waited or not (awaits_first_tf or inputs.lags(pair))

    now = unpaired = 0
    for message in reader.messages():
        now, unpaired = message.time, unpaired + 1
        awaits_first_tf &= message.name != topics.TF
        if message.name in (topics.TF, topics.TF_STATIC):
            transforms.append(message)
        held.extend((now, pair) for pair in inputs.add(message.name, message.content))
        while held and oldest_is_due(now):
            time, pair = held.popleft()
            yield _Entry(time, transforms, pair)
            transforms, unpaired = [], 0
        if unpaired > MAX_UNPAIRED:
            yield _Entry(now, transforms, None)
            transforms, unpaired = [], 0
    held.extend((now, pair) for pair in inputs.flush())
    for time, pair in held:
        yield _Entry(time, [], pair)
    yield _Entry(now, transforms, None)
