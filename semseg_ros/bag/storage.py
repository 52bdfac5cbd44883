"""The files of a bag, as topics and the bytes of their messages.

Only each topic's name and type are trusted. A bag's message definitions, QoS and totals are not
needed, and its tools often leave them empty or stale.
"""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader

from semseg_ros.common import zstandard
from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.errors import FileError, StreamError

METADATA = "metadata.yaml"
_SUFFIXES = (".mcap", ".db3", ".bag")
_COMPRESSED = ".zstd"
_MAX_MESSAGE_BYTES = 10**9


class Topic(NamedTuple):
    name: str
    kind: str
    messages: int


class Record(NamedTuple):
    topic: str
    time: int  # of recording
    content: bytes


class BagFile(Protocol):
    is_ros1: bool
    topics: list[Topic]

    def records(self, topics: Collection[str]) -> Iterator[Record]: ...


def open_files(path: Path, stack: ExitStack) -> list[BagFile]:
    """The files of the bag at `path`, in order. They stay open as long as `stack`."""
    return [_open_file(file, stack) for file in (_files_in(path) if path.is_dir() else [path])]


def _files_in(folder: Path) -> list[Path]:
    """Those that the metadata lists or, if it lists none that exist, all of them."""
    present = {
        name: file
        for file in sorted(folder.iterdir(), reverse=True)  # An unpacked copy comes last and wins.
        if (name := file.name.removesuffix(_COMPRESSED)).lower().endswith(_SUFFIXES)
    }
    listed = _listed_files(folder)
    missing = [name for name in listed if name not in present]
    if missing and missing != listed:
        raise StreamError(
            f"{folder} lacks {', '.join(missing)}, which its {METADATA} lists: restore them, or "
            "give one of its files"
        )
    names = listed if listed and not missing else sorted(present, key=_by_number)
    if not names:
        raise StreamError(f"{folder} holds no .mcap, .db3 or .bag file: give a bag's own folder")
    return [present[name] for name in names]


def _listed_files(folder: Path) -> list[str]:
    with suppress(FileError, KeyError, TypeError):
        metadata = parse_yaml(read_text(folder / METADATA), folder / METADATA)
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return list(dict.fromkeys(Path(path).name.removesuffix(_COMPRESSED) for path in paths))
    return []


def _by_number(name: str) -> str:
    """A key that sorts drive_2 before drive_10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _open_file(path: Path, stack: ExitStack) -> BagFile:
    if _start_of(path).startswith(zstandard.MAGIC):
        unpacked = Path(stack.enter_context(TemporaryDirectory(prefix="semseg-"))) / "bag"
        try:
            zstandard.decompress_file(path, unpacked)
        except OSError as error:
            raise FileError(
                f"cannot unpack {path} into {unpacked.parent}: {error.strerror}; set TMPDIR to a "
                "folder with room for it"
            ) from error
        path = unpacked
    start = _start_of(path)
    if start.startswith(b"SQLite"):
        return _SqliteFile(path, stack)
    if start.startswith(b"#ROSBAG"):
        return _IndexedFile(rosbag1.Reader(path), stack)
    if start.startswith(b"\x89MCAP"):
        reader = McapReader(path)
        reader.schemas = _SchemasWithoutDefinitions()
        return _IndexedFile(reader, stack)
    raise StreamError(f"{path} is not a bag: give a .bag, .mcap or .db3 file, or their folder")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


class _SchemasWithoutDefinitions(dict[int, Any]):
    """rosbags refuses a whole file for one definition whose encoding is `unknown`."""

    def __setitem__(self, key: int, schema: Any) -> None:
        super().__setitem__(key, schema._replace(encoding=""))


class _IndexedFile:
    """An MCAP file or a ROS 1 bag."""

    def __init__(self, reader: rosbag1.Reader | McapReader, stack: ExitStack) -> None:
        reader.open()
        stack.callback(reader.close)
        self._reader = reader
        self.is_ros1 = isinstance(reader, rosbag1.Reader)
        self.topics = [Topic(c.topic, c.msgtype, c.msgcount) for c in reader.connections]

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        connections = [c for c in self._reader.connections if c.topic in topics]
        if connections:  # None would mean all.
            for connection, time, content in self._reader.messages(connections):
                plain = content if self.is_ros1 else _decompressed(content)
                yield Record(connection.topic, time, plain)


class _SqliteFile:
    is_ros1 = False

    def __init__(self, path: Path, stack: ExitStack) -> None:
        # `immutable` creates no file beside the bag, but would not read a journal that is there.
        has_journal = path.with_name(f"{path.name}-wal").exists()
        address = f"{path.resolve().as_uri()}?{'mode=ro' if has_journal else 'immutable=1'}"
        database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._database = stack.enter_context(closing(database))
        counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
        rows = database.execute("SELECT id, name, type FROM topics").fetchall()
        self._names = {number: name for number, name, _ in rows}
        self.topics = [Topic(name, kind, counts.get(number, 0)) for number, name, kind in rows]

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        numbers = [number for number, name in self._names.items() if name in topics]
        query = (
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({', '.join('?' * len(numbers))}) ORDER BY timestamp"
        )
        for number, time, content in self._database.execute(query, numbers):
            yield Record(self._names[number], time, _decompressed(content))


def _decompressed(content: bytes) -> bytes:
    """A recorder may compress each message. CDR begins with a zero byte, so the two differ."""
    if content[:4] != zstandard.MAGIC:
        return content
    try:
        return zstandard.decompress(content, _MAX_MESSAGE_BYTES)
    except ValueError:
        return b""  # No type accepts it, so it is reported as a damaged message.
