"""The path from input messages to output messages, without ROS."""

from functools import cache

from support.messages import as_bytes

from semseg_ros import Segmenter
from semseg_ros.streams import topics
from semseg_ros.streams.health import Health
from semseg_ros.streams.labeller import Labeller
from semseg_ros.streams.messages import deserialize
from semseg_ros.streams.settings import StreamSettings


@cache
def _segmenter(threads):
    return Segmenter.load("3def", threads=threads)


class Stream:
    """A Labeller that takes and gives messages."""

    def __init__(self, names=None, **parameters):
        self.settings = StreamSettings.parse({"threads": 1, **parameters}, "test")
        self.health = Health(lambda *_: None)
        self.labeller = Labeller(
            self.settings, _segmenter(self.settings.threads), self.health, names
        )
        self.outputs = None

    def send(self, messages):
        """The outputs of the frame that these messages complete; None if there is none."""
        self.outputs = None
        for name, message in messages.items():
            for capture in self.labeller.inputs.add(name, as_bytes(message)):
                shot = self.labeller.decode(capture)
                self.outputs = shot and self.labeller.segment(shot)
                if self.outputs:
                    self.labeller.record(shot, self.outputs)
        return self.outputs

    def read(self, topic=topics.CLOUD):
        return deserialize(self.outputs.pack(topic), topics.outputs(self.settings)[topic])

    def problems(self):
        return " | ".join(self.health.report()[1])
