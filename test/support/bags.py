"""Writing and reading the bags of tests and benchmarks."""

from collections import defaultdict

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from support.messages import OPTICAL, PERIOD, START, camera_messages, transform

from semseg_ros import Camera, Frame
from semseg_ros.io.image_files import read_color, read_depth
from semseg_ros.messages.cdr import TYPES, serialize


def write_bag(path, records, storage="mcap"):
    """`records` are (topic, time, message), or with bytes in place of a later message."""
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()]) as writer:
        connections = {}
        for topic, time, message in records:
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            content = message if isinstance(message, bytes) else serialize(message)
            writer.write(connections[topic], time, content)
    return path


def read_bag(path):
    """The messages of each topic."""
    found = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, _, content in reader.messages():
            found[connection.topic].append(reader.deserialize(content, connection.msgtype))
    return dict(found)


def drive_records(frames_and_poses, fixed_frame="odom", prefix="/camera/"):
    """A camera at 30 Hz, each of whose poses is recorded just after its images."""
    for index, (frame, pose) in enumerate(frames_and_poses):
        stamp = START + index * PERIOD
        for name, message in camera_messages(frame, stamp).items():
            yield prefix + name, stamp, message
        yield "/tf", stamp + 1000, transform(fixed_frame, OPTICAL, pose, stamp)


def kitchen_frames(data):
    """The frames and poses of the hand-held kitchen recording."""
    for path in sorted((data / "sensors/kitchen_sequence").glob("*.pose.txt")):
        rgb = read_color(path.with_name(path.name.replace("pose.txt", "color.jpg")))
        depth = read_depth(path.with_name(path.name.replace("pose.txt", "depth.png")))
        yield Frame(rgb, depth, Camera(585, 585, 320, 240)), np.loadtxt(path)
