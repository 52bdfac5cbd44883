import numpy as np
import pytest
from support.messages import (
    OPTICAL,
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
from semseg_ros.streams.config.topics import OBJECTS, POINT_CLOUD, TF


def see(stream, view, seconds=0, away=0.0):
    """Send a view from a room that is `away` metres along x. Returns the map's points."""
    stamp = START + seconds * SECOND
    pose = transform("odom", OPTICAL, shift(away) @ view.pose, stamp)
    assert stream.send({TF: pose} | camera_messages(view.frame, stamp))
    return map_points(stream)


def map_points(stream):
    message = deserialize(stream.processor.map.pack(), POINT_CLOUD)
    assert message.header.frame_id == "odom"
    return positions(read_cloud(message))[0]


def test_the_map_and_its_objects_are_in_the_fixed_frame(view):
    stream = Stream(map_frame="odom")
    for seconds in range(4):
        points = see(stream, view, seconds, away=20)
    assert points[:, 0].min() > 17
    assert points[:, 2].min() == pytest.approx(0, abs=0.03)
    objects = stream.read(OBJECTS)
    assert objects.header.frame_id == "odom"
    assert min(each.bbox.center.position.x for each in objects.detections) > 17


def test_with_no_pose_nothing_is_fused_and_the_reason_is_given(view):
    stream = Stream(map_frame="odom")
    assert stream.send(camera_messages(view.frame))
    assert not len(map_points(stream))
    assert "nothing is fused into the map: TF does not connect" in stream.problems()
    assert stream.read(OBJECTS).header.frame_id == OPTICAL


def test_a_jump_back_in_time_starts_again_from_the_loaded_map(view, tmp_path):
    first = Stream(map_frame="odom")
    saved = see(first, view, away=-20)
    assert first.processor.map.save(tmp_path / "map.npz") == len(saved)
    stream = Stream(map_frame="odom", load_map=str(tmp_path / "map.npz"))
    assert len(map_points(stream)) == len(saved)

    def rooms(points):
        return set(np.round(points[:, 0] / 20).tolist())

    assert rooms(see(stream, view, 5, away=20)) == {-1, 1}
    assert rooms(see(stream, view, 0)) == {-1, 0}
    with pytest.raises(SemsegError, match="'odom' but map_frame is 'map'"):
        Stream(map_frame="map", load_map=str(tmp_path / "map.npz"))


def test_a_model_with_other_classes_begins_a_new_map(view):
    stream = Stream(map_frame="odom")
    see(stream, view, away=20)
    colors = np.zeros((1, 3), np.uint8)
    other = Segmentation.from_labels(view.frame, view.ground, ["thing"], colors, view.labels * 0)
    stream.processor.map.fuse(other, view.pose, START)
    assert 0 < map_points(stream)[:, 0].max() < 5
    assert "a new map begins" in stream.problems()
