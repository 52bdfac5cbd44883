"""The `semseg_replay` executable: the node, with a bag played onto its input topics."""

import argparse
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Thread

from rclpy.utilities import remove_ros_args

from semseg_ros.bag.reader import BagReader, open_bag
from semseg_ros.errors import SemsegError
from semseg_ros.messages.cdr import SECOND, header, new, serialize
from semseg_ros.node.camera_finder import input_topics
from semseg_ros.node.main import run
from semseg_ros.node.node import SemsegNode
from semseg_ros.node.qos import publishers
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.topic_options import add_topic_options, chosen_topics

CLOCK = "/clock"
CLOCK_STEP = SECOND // 50
LAP_PAUSE = 0.03  # seconds


class ReplayNode(SemsegNode):
    """The bag decides the input's type, which is why the player is no process of its own."""

    def __init__(self, reader: BagReader, *, loop: bool) -> None:
        fixed = reader.fixed_parameters() | {"find_camera": False}
        super().__init__(reader.suggested_parameters(), fixed)
        # A pause in the bag, or its end, is no fault.
        self.feed.reports_silence = self.feed.subscriptions.reports_losses = False
        # The node's own topics, even with a preset, so that replays in two namespaces stay apart.
        names = input_topics(self, self.settings.model_copy(update={"camera": ""}))
        self.feed.subscriptions.use_camera(self.settings, names)
        self._processor.inputs.expect_a_bag(reader.names)
        self._reader, self._loop = reader, loop
        self._stopping = Event()
        self._player = Thread(target=self._play, name="semseg-replay")
        kinds = topics.inputs(self.settings)
        by_topic = {names[name]: kind for name, kind in kinds.items()}
        made = publishers(self, {**by_topic, CLOCK: "rosgraph_msgs/Clock"}, depth=10)
        self._clock_topic = made[CLOCK]
        self._feeds = {name: made[names[name]] for name in kinds if names[name] in made}
        self.get_logger().info(f"Replaying {', '.join(reader.names.values())}")

    def tick(self) -> None:
        super().tick()
        if self._player.ident is None:  # The inputs are subscribed to from the first tick on.
            self._player.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._player.is_alive():
            self._player.join()
        super().stop()

    def _play(self) -> None:
        try:
            for name, _, content in self._reader.preamble():
                self._feed(name, bytes(content))
            self._stopping.wait(1)  # for other nodes to discover the topics
            self._play_lap(first=True)
            while self._loop and not self._stopping.wait(LAP_PAUSE):
                self._play_lap(first=False)
        except SemsegError as error:
            self.get_logger().error(str(error))
        if not self._stopping.is_set():
            self.get_logger().info("The bag has ended")

    def _play_lap(self, *, first: bool) -> None:
        offset, clock_due = None, 0
        for name, when, content in self._reader.messages():
            offset = time.monotonic_ns() - when if offset is None else offset
            if self._stopping.wait(max(when + offset - time.monotonic_ns(), 0) / SECOND):
                return
            if when >= clock_due:
                now = new("rosgraph_msgs/Clock", clock=header(when, "").stamp)
                self._clock_topic.publish(serialize(now))
                clock_due = when + CLOCK_STEP
            if first or name != topics.TF_STATIC:
                self._feed(name, bytes(content))

    def _feed(self, name: str, content: bytes) -> None:
        if content and name in self._feeds:
            self._feeds[name].publish(content)


def main() -> int:
    parser = argparse.ArgumentParser(prog="semseg_replay", description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    add_topic_options(parser)
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    with ExitStack() as stack:

        def make_node() -> ReplayNode:
            reader = stack.enter_context(open_bag(arguments.bag, chosen_topics(arguments)))
            return ReplayNode(reader, loop=arguments.loop)

        return run(make_node)


if __name__ == "__main__":
    sys.exit(main())
