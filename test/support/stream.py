"""The path from input messages to output messages, without ROS."""

from functools import cache

from support.messages import as_bytes

from semseg_ros import Segmenter
from semseg_ros.messages.cdr import deserialize
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.diagnostics import Diagnostics
from semseg_ros.streams.map_outputs import MapOutputs
from semseg_ros.streams.map_server import LocalReporter, MapServer
from semseg_ros.streams.processor import StreamProcessor


@cache
def _segmenter(model, threads):
    return Segmenter.load(model, threads=threads)


class Stream:
    """A StreamProcessor that takes and gives messages."""

    def __init__(self, names=None, model="3def", **parameters):
        self.settings = StreamSettings.parse({"threads": 1, **parameters}, "test")
        self.diagnostics = Diagnostics(lambda *_: None)
        self.processor = StreamProcessor(
            self.settings, _segmenter(model, self.settings.threads), self.diagnostics, names
        )
        self.outputs = self.map = None
        if self.settings.map_frame:
            segmenter, report = self.processor.segmenter, LocalReporter(self.diagnostics, print)
            self.map = MapServer(self.settings, segmenter.classes, segmenter.colors, report)

    def send(self, messages):
        """The outputs of the frame that these messages complete; None if there is none."""
        self.outputs = None
        for name, message in messages.items():
            for pair in self.processor.inputs.add(name, as_bytes(message)):
                item = self.processor.decode(pair)
                for step in self.processor.steps:
                    item = item and step.function(item)
                self.outputs = item and self.processor.record(item)
                if item and self.map and (update := self.processor.map_update(item)):
                    self.map.add(update)
        return self.outputs

    def read(self, topic=topics.CLOUD):
        of_map = self.map and topic in topics.OF_MAP
        outputs = MapOutputs(self.map, self.settings) if of_map else self.outputs
        return deserialize(outputs.pack(topic), topics.outputs(self.settings)[topic])

    def problems(self):
        return " | ".join(self.diagnostics.report()[1])
