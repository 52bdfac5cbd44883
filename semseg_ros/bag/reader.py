"""A ROS 1, sqlite3 or MCAP bag, read as the node's inputs."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.serde import SerdeError

from semseg_ros.bag.storage import BagFile, open_files
from semseg_ros.errors import SemsegError, StreamError
from semseg_ros.geometry.transforms import pose_matrix, quaternion
from semseg_ros.messages.cdr import SECOND, TYPES, Bytes, Message, deserialize, full_name
from semseg_ros.messages.geometry_msgs import pose_values
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.presets import matching_preset
from semseg_ros.streams.topic_discovery import find_topics, tf_namespace

_TF_KINDS = (full_name(topics.TRANSFORMS), "tf/msg/tfMessage")
_STATIC_TF_SPAN = 10 * SECOND  # from the first static TF, in which the others are read ahead


class BagMessage(NamedTuple):
    name: str  # of the input, not of the bag's topic
    time: int  # of recording
    content: Bytes  # CDR


@contextmanager
def open_bag(path: Path, chosen: Mapping[str, str] | None = None) -> Iterator["BagReader"]:
    """`chosen` names the bag's topic for any input that should not be looked for."""
    if not path.exists():
        raise StreamError(f"there is no bag at {path}: give a .bag, .mcap or .db3 file or a folder")
    with ExitStack() as stack:
        with _reading(path):
            files = open_files(path, stack)
        yield BagReader(path, files, chosen or {})


class BagReader:
    """`names` holds the bag's topic for each camera input, and `frames` about how many it has."""

    def __init__(self, path: Path, files: Sequence[BagFile], chosen: Mapping[str, str]) -> None:
        self._path, self._files = path, files
        recorded = [topic for file in files for topic in file.topics if topic.messages]
        self._kinds = {topic.name: topic.kind for topic in recorded}
        counts: Counter[str] = Counter()
        for topic in recorded:
            counts[topic.name] += topic.messages
        self.names = find_topics(self._kinds, cache(self._first), chosen)
        pictures = [topic for name, topic in self.names.items() if name in topics.PICTURES]
        self.frames = min(counts[topic] for topic in pictures)
        self._inputs = [(topic, name) for name, topic in self.names.items()]
        self._inputs += self._tf_inputs(pictures[0])

    @property
    def has_tf(self) -> bool:
        return any(name == topics.TF for _, name in self._inputs)

    def fixed_parameters(self) -> dict[str, Any]:
        """The parameters that the bag itself decides."""
        if topics.POINTS in self.names:
            return {"input": "points"}
        values: dict[str, Any] = {"input": "images"}
        for name, parameter in topics.TRANSPORT_PARAMETERS.items():
            raw = self._kinds[self.names[name]] == full_name(topics.IMAGE)
            values[parameter] = "raw" if raw else "compressed"
        return values

    def suggested_parameters(self) -> dict[str, Any]:
        """The parameters that the bag suggests."""
        if topics.POINTS in self.names:
            return {}
        rgb, depth = self.names[topics.RGB], self.names[topics.DEPTH]
        values: dict[str, Any] = {"camera": matching_preset(self.names)}
        # The RealSense SDK stores each stream's pose, and the depth unit, in topics of its own.
        poses = [topic.replace("/image/data", "/tf/0") for topic in (rgb, depth)]
        if all(self._kinds.get(topic) == "geometry_msgs/msg/Transform" for topic in poses):
            color_pose, depth_pose = (pose_matrix(pose_values(self._first(t))) for t in poses)
            pose = color_pose @ np.linalg.inv(depth_pose)
            values["depth_to_color"] = [*pose[:3, 3].tolist(), *quaternion(pose[:3, :3])]
        unit = f"{depth.rsplit('/', 3)[0]}/option/Depth Units/value"
        if self._kinds.get(unit) == "std_msgs/msg/Float32":
            values["depth_unit"] = round(self._first(unit).data, 8)
        return values

    def preamble(self) -> Iterator[BagMessage]:
        """What even the first frame needs, wherever the bag has it: CameraInfo and static TF."""
        for topic, name in self._inputs:
            if name not in (*topics.PICTURES, topics.TF):
                end = None
                for _, time, content in self._read([topic]):
                    yield BagMessage(name, time, content)
                    end = end or time + _STATIC_TF_SPAN
                    if name != topics.TF_STATIC or time > end:
                        break

    def messages(self) -> Iterator[BagMessage]:
        """All messages of the inputs, in order."""
        for topic, time, content in self._read({topic for topic, _ in self._inputs}):
            for name in (name for source, name in self._inputs if source == topic):
                yield BagMessage(name, time, content)

    def _tf_inputs(self, camera_topic: str) -> list[tuple[str, str]]:
        """The `tf` and `tf_static` of the camera's robot, each with the name of its input."""
        found = [topic for topic, kind in self._kinds.items() if kind in _TF_KINDS]
        namespace = tf_namespace(found, camera_topic)
        return [
            (topic, name)
            for topic in found
            for name in (topics.TF, topics.TF_STATIC)
            if f"/{topic.lstrip('/')}" == namespace + name
        ]

    def _first(self, topic: str) -> Message:
        for _, _, content in self._read([topic]):
            return deserialize(content, self._kinds[topic])
        raise StreamError(f"{self._path} lists {topic} but holds none of its messages")

    def _read(self, wanted: Collection[str]) -> Iterator[tuple[str, int, Bytes]]:
        with _reading(self._path):
            for file in self._files:
                for topic, time, raw in file.records(wanted):
                    yield topic, time, _cdr(raw, self._kinds[topic]) if file.is_ros1 else raw


def _cdr(ros1: bytes, kind: str) -> Bytes:
    """A ROS 1 message in ROS 2's format; empty, which no type accepts, if it is damaged."""
    try:
        return TYPES.ros1_to_cdr(ros1, _TF_KINDS[0] if kind in _TF_KINDS else kind)
    except SerdeError:
        return b""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except SemsegError:
        raise
    except Exception as error:  # Each storage format and compression has errors of its own.
        raise StreamError(
            f"cannot read the bag {path}: {str(error).rstrip('.')}. If its recorder was "
            "killed, repair it with `ros2 bag reindex`, `mcap recover` or `rosbag reindex`"
        ) from error
