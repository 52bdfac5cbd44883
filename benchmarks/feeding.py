"""What the benchmarks of the node and of bags share. They borrow the tests' helpers."""

import argparse
import os
import struct
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from support.bags import kitchen_frames
from support.messages import OPTICAL, as_bytes, camera_messages, transform

from semseg_ros.common.resources import config_folder
from semseg_ros.messages.cdr import SECOND
from semseg_ros.render.room import Room, drive
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings

RATE = 30
MAP_FRAME = "world"
_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_STAMP = struct.Struct("<iI")  # the first field of a serialised header, after 4 bytes


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default="3def")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--data", type=Path, help="a folder with sensors/kitchen_sequence; else a rendered drive"
    )
    return parser


def frames_and_poses(data):
    if data:
        return list(kitchen_frames(data))
    return [(Room().render(pose).frame, pose) for pose in drive(30)]


def node_processes(rig):
    """The node's, and the map's if there is one."""
    node = psutil.Process(rig.process.pid)
    return [node, *node.children(recursive=True)]


@contextmanager
def camera_rig(*, stock=False):
    """A rig that publishes with fastdds.xml, as a driver should. The node gets stock DDS."""
    from support.rig import ros_rig

    if not stock:
        os.environ[_PROFILE] = str(config_folder() / "fastdds.xml")
    with TemporaryDirectory() as folder, ros_rig(Path(folder)) as rig:
        os.environ.pop(_PROFILE, None)
        yield rig


class Feeder:
    """Plays a camera at 30 Hz into a rig, and times the clouds that come back.

    Frames are serialised beforehand, so that the feeder takes little of the node's CPU. Their
    poses go to TF, in MAP_FRAME.
    """

    def __init__(self, rig, shots):
        self._rig, self._count = rig, 0
        self._poses = [pose for _, pose in shots]
        self._frames = [
            {name: as_bytes(message) for name, message in camera_messages(frame).items()}
            for frame, _ in shots
        ]
        self._sent = {}
        self.latencies = []  # seconds from publishing a frame to receiving its cloud
        self.clock_offset = 0

    def listen(self, also):
        kinds = topics.outputs(StreamSettings(map_frame=MAP_FRAME))
        self._rig.listen(topics.CLOUD, topics.POINT_CLOUD, self._on_cloud, raw=True)
        for topic in also:
            self._rig.listen(topic, kinds[topic], lambda _: None, raw=True)

    def send(self, damage=None):
        """Publish the next frame. `damage` may change its messages, which are bytes by input."""
        now = time.time_ns()
        stamp = _STAMP.pack(*divmod(now + self.clock_offset, SECOND))
        frame = self._frames[self._count % len(self._frames)]
        messages = {
            name: b"".join((raw[:4], stamp, memoryview(raw)[12:])) for name, raw in frame.items()
        }
        pose = self._poses[self._count % len(self._poses)]
        self._rig.send({topics.TF: transform(MAP_FRAME, OPTICAL, pose, now + self.clock_offset)})
        self._count += 1
        self._sent[stamp] = now
        for name, content in (damage(messages) if damage else messages).items():
            kind = topics.INFO if name == topics.RGB_INFO else topics.IMAGE
            self._rig.publisher(name, kind).publish(content)

    def run(self, seconds, each=None):
        """Returns how many frames were sent, and the latencies of those that came back."""
        self._rig.spin(0.3)
        self._sent.clear()
        self.latencies = []
        start, count = time.monotonic(), round(seconds * RATE)
        for index in range(count):
            (each or self.send)()
            self._rig.spin(max(start + (index + 1) / RATE - time.monotonic(), 0.002))
        self._rig.spin(0.3)
        return count, self.latencies

    def _on_cloud(self, content):
        if sent := self._sent.pop(content[4:12], None):
            self.latencies.append((time.time_ns() - sent) / SECOND)
