"""Sound bags as recorders and tools leave them."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from support.bags import write_bag
from support.messages import OPTICAL, START, camera_messages, shift, transform

from semseg_ros import Camera, Frame, SemsegError
from semseg_ros.bag.reader import open_bag
from semseg_ros.messages.cdr import TYPES, deserialize, serialize
from semseg_ros.streams.config import topics

FRAME = Frame(np.zeros((4, 4, 3), np.uint8), np.ones((4, 4)), Camera(4, 4, 2, 2))
STORAGES = ["mcap", "sqlite3"]


def records(prefix="/camera/", stamp=START):
    return [(prefix + name, stamp, each) for name, each in camera_messages(FRAME, stamp).items()]


def read(path):
    with open_bag(path) as reader:
        return [(name, time, bytes(content)) for name, time, content in reader.messages()]


EXPECTED = [(name, time, serialize(message)) for name, time, message in records("")]


def write(path, storage, compression=CompressionMode.NONE, unrelated=None):
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        if unrelated:
            other = writer.add_connection("/other", "my/msg/Key", msgdef=unrelated, rihs01="RIHS01")
            writer.write(other, START, bytes(8))
        for topic, time, message in records():
            connection = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            writer.write(connection, time, serialize(message))
    return path


@pytest.mark.parametrize("name", ["drive.bag", "drive.mcap", "a #1?"])
def test_a_folder_may_have_any_name(tmp_path, name):
    assert read(write(tmp_path / "in", "sqlite3").rename(tmp_path / name)) == EXPECTED


@pytest.mark.parametrize("storage", STORAGES)
def test_an_unrelated_topic_may_have_any_definition_or_none(tmp_path, storage):
    bag = write(tmp_path / "in", storage, unrelated="char key")
    assert read(bag) == EXPECTED
    file = next(bag.glob("in.*"))
    if storage == "mcap":
        file.write_bytes(file.read_bytes().replace(b"ros2msg", b"unknown"))
    else:
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE message_definitions SET encoding = ''")
    assert read(bag) == EXPECTED


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("storage_identifier: ", "storage_identifier: '' #"),
        ("message_count: 1", "message_count: 0"),
        ("- in.", "- in/in."),
        ("- in.", "- renamed."),
        ("offered_qos_profiles: ''", "offered_qos_profiles: '- history: 3'"),
        ("rosbag2_bagfile_information:", "{"),
    ],
)
def test_stale_metadata_changes_nothing(tmp_path, storage, old, new):
    metadata = write(tmp_path / "in", storage) / "metadata.yaml"
    assert old in metadata.read_text()
    metadata.write_text(metadata.read_text().replace(old, new))
    assert read(tmp_path / "in") == EXPECTED


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("compression", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_compressed_bag_is_read_whole_or_by_one_file(tmp_path, storage, compression):
    bag = write(tmp_path / "in", storage, compression)
    assert read(bag) == read(next(bag.glob("in.*"))) == EXPECTED


def test_split_files_come_in_order_and_a_missing_one_is_named(tmp_path):
    (tmp_path / "in").mkdir()
    for number in (2, 10):
        part = write_bag(tmp_path / str(number), records(stamp=START + number))
        (part / f"{number}.mcap").rename(tmp_path / f"in/in_{number}.mcap")
    assert [time - START for _, time, _ in read(tmp_path / "in")] == [2, 2, 2, 10, 10, 10]
    listing = "rosbag2_bagfile_information: {relative_file_paths: [in_1.mcap, in_2.mcap]}"
    (tmp_path / "in/metadata.yaml").write_text(listing)
    with pytest.raises(SemsegError, match=r"lacks in_1\.mcap"):
        read(tmp_path / "in")


@pytest.mark.parametrize(("camera", "own"), [("/robot10/eye/", "/robot10/tf"), ("/eye/", "/tf")])
def test_tf_comes_only_from_the_cameras_own_topics(tmp_path, camera, own):
    names = ["/tf", "/tf_old", "/ground_truth", "/robot1/tf", "/robot10/tf", "/robot10/tf_old"]
    poses = [(topic, START, transform(topic[1:], OPTICAL, shift())) for topic in names]
    found = read(write_bag(tmp_path / "in", poses + records(camera)))
    messages = [deserialize(each, topics.TRANSFORMS) for name, _, each in found if "tf" in name]
    assert [message.transforms[0].header.frame_id for message in messages] == [own[1:]]
