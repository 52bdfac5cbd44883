"""Writing a ROS 2 bag."""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from semseg_ros.errors import FileError
from semseg_ros.messages.cdr import TYPES, Bytes, full_name
from semseg_ros.streams.config import topics

_NEVER = QosTime(2**31 - 1, 2**32 - 1)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=10,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """Set `keep` once the bag holds something of worth: until then it is removed on closing."""

    def __init__(self, writer: Writer, kinds: Mapping[str, str]) -> None:
        self.keep = False
        self._writer, self._kinds = writer, kinds
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time: int, content: Bytes) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                "/" + topic.lstrip("/"),
                full_name(self._kinds[topic]),
                typestore=TYPES,
                offered_qos_profiles=[_LATCHED] if topic in topics.LATCHED else [],
            )
        self._writer.write(self._connections[topic], time, content)


@contextmanager
def new_bag(path: Path, kinds: Mapping[str, str], storage: str = "mcap") -> Iterator[BagWriter]:
    """A bag for topics of these types, which is closed properly however the block ends."""
    if path.exists() or path.is_symlink():
        raise FileError(f"{path} exists already: name a new folder for the bag")
    try:
        # Version 8 is the newest whose QoS entries every ROS 2 release since Humble reads.
        writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
        writer.open()
        bag = BagWriter(writer, kinds)
        try:
            yield bag
        finally:
            writer.close()
            if not bag.keep:
                shutil.rmtree(path)
    except (OSError, sqlite3.OperationalError) as error:
        raise FileError(f"cannot write {path}: {error}") from error
