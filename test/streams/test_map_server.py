"""The map of a stream outlives whatever happens to the stream."""

import math
import os
from functools import cache

import numpy as np
import pytest
from support.messages import (
    OPTICAL,
    PERIOD,
    START,
    camera_messages,
    positions,
    read_cloud,
    shift,
    transform,
)
from support.stream import Stream

from semseg_ros import Segmentation, SemsegError
from semseg_ros.messages.cdr import SECOND, deserialize
from semseg_ros.render.palette import NYU13, class_colors
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map_files import load_map
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.map_outputs import MapOutputs
from semseg_ros.streams.map_server import MapServer, MapUpdate

OTHER_CLASSES = (*NYU13, "mug")
TURNED = camera_pose(0, 0, 0, yaw=1.2) @ np.linalg.inv(camera_pose(0, 0, 0))


@cache
def rendered(yaw):
    return Room().render(camera_pose(-1, yaw=yaw), (128, 96))


class Mapper:
    """A server with true labels, as one run of a node has."""

    def __init__(self, folder, classes=NYU13, resume=True, **parameters):
        self.log, self.classes, self.time_jumps = "", classes, 0
        self.settings = StreamSettings(**{"map_frame": "odom", **parameters})
        colors, path = class_colors(classes), folder / "map.npz"
        self.server = MapServer(self.settings, classes, colors, self, path, resume=resume)

    def say(self, text):
        self.log += f"{text}\n"

    def problem(self, _, text, level=1):
        self.say(f"warning: {text}")

    def see(self, yaw=0.0, moved=None, frames=1):
        view, colors = rendered(yaw), class_colors(self.classes)
        result = Segmentation.from_labels(
            view.frame, view.ground, self.classes, colors, view.labels
        )
        frame = MapFrame.of(result, view.pose if moved is None else moved @ view.pose)
        for _ in range(frames):
            self.server.add(MapUpdate(frame, START, self.time_jumps))
        return len(self.server.map)

    def look_around(self):
        return [self.see(yaw) for yaw in (-0.6, 0, 0.6, 1.4, 2.4)][-1]

    def count(self, name):
        return sum(found.name == name for found in self.server.map.objects())


def sizes(folder):
    return sorted(len(load_map(path)) for path in folder.glob("*.npz"))


@pytest.fixture
def saved(tmp_path):
    """The size of a map that an earlier run has left."""
    mapper = Mapper(tmp_path)
    size = mapper.look_around()
    mapper.server.save_all()
    return size


def test_the_next_run_goes_on_with_the_map_in_the_same_file(tmp_path, saved):
    mapper = Mapper(tmp_path)
    assert len(mapper.server.map) == saved
    mapper.see(0.1)
    size = mapper.see(math.pi)
    mapper.server.save_all()
    assert sizes(tmp_path) == [size]
    assert size > saved
    assert "warning" not in mapper.log


def test_load_map_may_be_the_map_file_before_that_exists(tmp_path):
    for run in range(2):
        mapper = Mapper(tmp_path, resume=False, load_map=str(tmp_path / "map.npz"))
        assert bool(len(mapper.server.map)) == bool(run)
        mapper.see()
        mapper.server.save_all()


def test_another_load_map_must_exist_and_match(tmp_path, saved):
    path, elsewhere = str(tmp_path / "map.npz"), tmp_path / "elsewhere"
    assert len(Mapper(elsewhere, load_map=path).server.map) == saved
    with pytest.raises(SemsegError, match="No such file"):
        Mapper(elsewhere, load_map=path + "x")
    with pytest.raises(SemsegError, match="'odom' but map_frame is 'map'"):
        Mapper(elsewhere, load_map=path, map_frame="map")
    with pytest.raises(SemsegError, match="the model that made it"):
        Mapper(elsewhere, OTHER_CLASSES, load_map=path)


@pytest.mark.parametrize("has_links", [True, False])
def test_a_new_map_never_replaces_a_saved_one(tmp_path, saved, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", lambda *_: os.stat(tmp_path / "none"))  # noqa: PTH116
    mapper = Mapper(tmp_path, resume=False)
    with pytest.raises(SemsegError, match="empty"):
        mapper.server.save()
    for yaw in (0, 0.6):
        size = mapper.see(yaw)
        mapper.server.save()
    assert sizes(tmp_path) == [size, saved]
    assert len(load_map(tmp_path / "map.npz")) == size


def test_a_damaged_file_is_kept_and_mapping_begins(tmp_path):
    (tmp_path / "map.npz").write_text("not a map")
    mapper = Mapper(tmp_path)
    mapper.see()
    mapper.server.save()
    assert "damaged" in mapper.log
    assert [path.read_text() for path in tmp_path.glob("map.*.npz")] == ["not a map"]


def test_a_reset_keeps_what_was_fused_and_the_next_run_begins_empty(tmp_path):
    mapper = Mapper(tmp_path)
    size = mapper.see()
    assert "kept as" in mapper.server.reset()
    mapper.server.save_all()
    assert sizes(tmp_path) == [size]
    assert len(mapper.server.map) == len(Mapper(tmp_path).server.map) == 0


def test_a_map_that_cannot_be_saved_is_not_reset_and_says_so(tmp_path):
    (tmp_path / "file").touch()
    mapper = Mapper(tmp_path / "file")
    size = mapper.see()
    with pytest.raises(SemsegError, match="not reset"):
        mapper.server.reset()
    mapper.server.save_if_due()
    assert "not being saved" in mapper.log
    (tmp_path / "file").unlink()
    mapper.server.save_all()
    assert sizes(tmp_path / "file") == [size]


def test_each_set_of_classes_has_its_own_map_within_a_run_and_across_runs(tmp_path, saved):
    mapper = Mapper(tmp_path)
    mapper.classes = OTHER_CLASSES
    other = mapper.see()
    mapper.classes = NYU13
    assert mapper.see() == saved > other
    mapper.server.save_all()
    assert len(Mapper(tmp_path, OTHER_CLASSES).server.map) == other
    assert len(Mapper(tmp_path).server.map) == saved


def test_a_map_that_fills_up_is_kept_before_it_forgets(tmp_path):
    mapper = Mapper(tmp_path, map_megabytes=4)
    for room in range(8):
        mapper.see(moved=shift(20 * room))
    assert "map is full" in mapper.log
    (copy,) = tmp_path.glob("map.*.npz")
    assert load_map(copy).cloud()[0][:, 0].min() < 5 < mapper.server.map.cloud()[0][:, 0].min()


@pytest.mark.parametrize("after", ["a start", "a jump of time"])
@pytest.mark.parametrize(
    "moved", [shift(1), shift(1, 0.8), shift(0, -1.5), shift(1) @ TURNED, shift(-1.2), TURNED]
)
def test_a_frame_that_has_restarted_doubles_nothing(tmp_path, after, moved):
    mapper = Mapper(tmp_path)
    size = mapper.look_around()
    if after == "a start":
        mapper.server.save_all()
        mapper = Mapper(tmp_path)
    mapper.time_jumps += 1
    for yaw in (0, -0.6, 0.6, 1.4):
        mapper.see(yaw, moved, frames=10)
    assert (mapper.count("table"), mapper.count("sofa")) == (1, 1)
    assert "does not fit" in mapper.log
    assert size in sizes(tmp_path)


def test_an_unseen_place_joins_the_map_with_a_warning(tmp_path, saved):
    mapper = Mapper(tmp_path)
    assert mapper.see(moved=shift(20)) > saved
    mapper.server.save_all()
    assert "nothing seen yet shows" in mapper.log
    assert sizes(tmp_path) == [saved, len(mapper.server.map)]


def test_the_map_returns_once_a_lost_robot_is_localised(tmp_path, saved):
    mapper = Mapper(tmp_path)
    assert mapper.see(moved=shift(1) @ TURNED, frames=3) < saved
    assert mapper.see(frames=20) == saved
    assert mapper.count("table") == 1


def test_a_large_map_is_thinned_for_publishing_and_packed_only_when_it_has_changed(tmp_path):
    mapper = Mapper(tmp_path, map_max_points=3000)
    outputs = MapOutputs(mapper.server, mapper.settings)
    assert mapper.look_around() > 10_000
    messages = outputs.due(topics.OF_MAP, 0)
    points = positions(read_cloud(deserialize(messages[topics.MAP], topics.POINT_CLOUD)))[0]
    assert 700 < len(points) <= 3000
    assert np.ptp(points, axis=0) == pytest.approx(np.ptp(mapper.server.map.cloud()[0], 0), abs=0.3)
    markers = deserialize(messages[topics.MAP_MARKERS], topics.MARKER_ARRAY).markers
    assert len({(each.ns, each.id) for each in markers}) == len(markers)
    assert [each.text for each in markers].count("chair") == mapper.count("chair") == 3
    assert outputs.due(topics.OF_MAP, 100) == {}
    mapper.see()
    assert list(outputs.due(topics.OF_MAP, 0.5)) == [topics.OBJECTS]


def send(stream, view, stamp, away=0.0, has_pose=True):
    pose = {topics.TF: transform("odom", OPTICAL, shift(away) @ view.pose, stamp)}
    assert stream.send((pose if has_pose else {}) | camera_messages(view.frame, stamp))
    return len(stream.map.map)


def test_the_map_and_its_objects_stay_in_the_fixed_frame_when_a_pose_is_missed(view):
    stream = Stream(map_frame="odom")
    send(stream, view, START, away=20)
    cloud, objects = stream.read(topics.MAP), stream.read(topics.OBJECTS)
    points = positions(read_cloud(cloud))[0]
    assert points[:, 0].min() > 17
    assert points[:, 2].min() == pytest.approx(0, abs=0.03)
    assert min(each.bbox.center.position.x for each in objects.detections) > 17
    send(stream, view, START + SECOND, has_pose=False)
    later = stream.read(topics.OBJECTS)
    assert cloud.header.frame_id == objects.header.frame_id == later.header.frame_id == "odom"
    assert [each.id for each in later.detections] == [each.id for each in objects.detections]


def test_with_no_pose_nothing_is_fused_and_the_reason_is_given(view):
    stream = Stream(map_frame="odom")
    assert not send(stream, view, START, has_pose=False)
    assert "nothing is fused into the map: TF does not connect" in stream.problems()
    assert stream.read(topics.OBJECTS).header.frame_id == "odom"


@pytest.mark.parametrize("seconds", [-0.7, -50, 0.7, 3600])
def test_one_odd_stamp_costs_at_most_its_frame(view, seconds):
    stream = Stream(map_frame="odom")
    for index in range(6):
        send(stream, view, START + index * PERIOD + round(seconds * SECOND) * (index == 3))
    assert stream.map.frames_fused >= 5
    assert not stream.diagnostics.counts["time jumps"]


def test_a_bag_that_loops_keeps_its_map(view):
    stream = Stream(map_frame="odom")
    laps = [(seconds, 20 * (seconds == 4)) for seconds in (0, 0.03, 2, 4)] * 2
    counts = [send(stream, view, START + round(at * SECOND), away) for at, away in laps]
    assert min(counts[4:]) >= 0.99 * counts[3] > 1.9 * counts[0]
    assert stream.diagnostics.counts["time jumps"] == 1
    assert "time has jumped back" in stream.problems()


def test_objects_and_their_markers_end_at_max_range(view):
    stream = Stream(max_range=2.6)
    stream.send(camera_messages(view.frame))
    centers = [each.bbox.center.position for each in stream.read(topics.OBJECTS).detections]
    assert 0 < max(center.z for center in centers) < 2.9
    assert "sofa" not in {each.ns for each in stream.read(topics.MARKERS).markers}
