"""Writing a ROS 2 bag."""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError

from semseg_ros.errors import FileError
from semseg_ros.messages.cdr import TYPES, Bytes, full_name
from semseg_ros.streams.config import topics

_CLOSING_BYTES = 300_000  # for the definitions, the summary and the metadata
_MAX_BUFFERED_BYTES = 2_200_000  # SQLite's cache, which is larger than an MCAP chunk
_OVERHEAD = 1.02  # times a message's size, for its pages or chunks
_BYTES_A_RECORD = 100  # for its header and its entry in the index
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


_WRITE_ERRORS = (OSError, sqlite3.Error)


class _TornError(Exception):
    """A record may be half written, so closing would not make the bag readable."""


class BagWriter:
    """Takes messages only while the disk has room to close the bag, and then sets `is_full`.

    A bag with no `frames` is removed on closing.
    """

    def __init__(self, writer: Writer, kinds: Mapping[str, str]) -> None:
        self.frames = 0
        self.is_full = False
        self.is_torn = False  # A write has failed all the same, and the bag cannot be read.
        self._writer, self._kinds = writer, kinds
        self._connections: dict[str, Connection] = {}
        self._unflushed = 0.0  # At most so many bytes are still in the storage's buffers.
        self._records = 0

    def write(self, time: int, messages: Sequence[tuple[str, Bytes]]) -> bool:
        """Write a message for each of these topics, or none. Returns whether they were written."""
        size = _OVERHEAD * sum(len(content) for _, content in messages)
        self._records += len(messages)
        needed = self._unflushed + size + _CLOSING_BYTES + _BYTES_A_RECORD * self._records
        self.is_full = self.is_full or shutil.disk_usage(self._writer.path).free < needed
        if self.is_full or self.is_torn:
            return False
        self._unflushed = min(self._unflushed + size, _MAX_BUFFERED_BYTES)
        try:
            for topic, content in messages:
                self._write(topic, time, content)
        except _WRITE_ERRORS as error:
            self.is_torn = True
            raise _TornError(error) from error
        return True

    def _write(self, topic: str, time: int, content: Bytes) -> None:
        if topic not in self._connections:
            of_map = topics.OF_MAP if topics.MAP in self._kinds else ()
            self._connections[topic] = self._writer.add_connection(
                "/" + topic.lstrip("/"),
                full_name(self._kinds[topic]),
                typestore=TYPES,
                offered_qos_profiles=[_LATCHED] if topic in (*topics.LATCHED, *of_map) else [],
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
    except (*_WRITE_ERRORS, WriterError) as error:
        raise FileError(f"cannot write {path}: {error}") from error
    bag = BagWriter(writer, kinds)
    try:
        try:
            yield bag
        except _TornError:
            raise
        except BaseException:
            _close(writer)
            raise
        _close(writer)
    except _TornError as error:
        with suppress(*_WRITE_ERRORS):
            writer.abort()
        left = "It was not finished and cannot be read" if bag.frames else "Nothing was written"
        bag.is_torn = True
        raise FileError(f"cannot write {path}: {error}. {left}") from error
    finally:
        if not bag.frames:
            shutil.rmtree(path)


def _close(writer: Writer) -> None:
    try:
        writer.close()
    except _WRITE_ERRORS as error:
        raise _TornError(error) from error
