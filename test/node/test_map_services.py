"""The node's map over real ROS: what it answers, and what it outlives."""

import itertools
import math
import signal
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from support.goals import distance_to, mapped, tour
from support.messages import OPTICAL, PERIOD, START, camera_messages, shift, transform

from semseg_ros.messages.cdr import new
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model
from semseg_ros.render import furniture
from semseg_ros.render.room import Room, camera_pose
from semseg_ros.scene.map_files import load_map, save_map
from semseg_ros.streams.config import topics

pytest.importorskip("tf2_msgs")
pytest.importorskip("vision_msgs")

TABLES = Room([furniture.table(0.2, 1.5), furniture.table(0.2, -1.5)], (6, 5, 2.6))
SAVE_PERIOD = 0.3  # s


def test_with_no_camera_a_saved_map_reaches_late_subscribers_and_answers(rig, tmp_path):
    save_map(mapped(TABLES, tour()), str(tmp_path / "semantic_map.npz"))
    rig.start(map_frame="map", remap=["__ns:=/bot", "semantic_map/goal:=goal_pose"])
    rig.until(lambda: "Ready for" in rig.log())
    rig.spin(0.5)
    objects = rig.listen("/bot/semantic_objects", "vision_msgs/Detection3DArray")
    markers = rig.listen("/bot/semantic_map/markers", topics.MARKER_ARRAY, latched=True)
    rig.until(lambda: objects and markers)
    assert len(objects[0].detections) == 2
    assert [each.text for each in markers[0].markers].count("table") == 2

    goals = rig.listen("/bot/goal_pose", "geometry_msgs/PoseStamped")
    answers = rig.listen("/bot/semantic_map/answer", "std_msgs/String")

    def ask(name):
        robot = transform("map", "base_footprint", shift(-2, -1))
        rig.send({"/tf": robot, "/bot/semantic_map/find": new("std_msgs/String", data=name)})

    rig.until(lambda: answers, lambda: ask("sofa"))
    assert answers[0].data == "no goal: no 'sofa' has been seen; known objects: table"
    assert not goals
    rig.until(lambda: goals and goals[-1].pose.position.y < 0, lambda: ask("Table"))
    place, turn = goals[-1].pose.position, goals[-1].pose.orientation
    assert goals[-1].header.frame_id == "map"
    assert 0.3 < distance_to(TABLES.furniture[1], (place.x, place.y)) < 1
    bearing = math.atan2(-1.5 - place.y, 0.2 - place.x)
    assert math.cos(2 * math.atan2(turn.z, turn.w) - bearing) > 0.98
    assert rig.interrupt() == 0
    assert "Traceback" not in rig.log()


class Trip:
    """A robot that drives through one copy of a room after another, 20 m apart."""

    def __init__(self, rig, folder):
        self.rig, self.folder = rig, folder
        self.views = [Room().render(camera_pose(yaw=yaw), (96, 72)) for yaw in (0, 0.1)]
        self.stamps = itertools.count(START, PERIOD)
        self.rooms, self.other_rooms = set(), set()  # Those that each model has seen.
        self.clouds = rig.listen(topics.MAP, topics.POINT_CLOUD, latched=True)
        self.start()

    def start(self):
        self.rig.start(map_frame="map", map_save_period=SAVE_PERIOD, map_rate=10, threads=1)
        self.rig.until(lambda: "Ready for" in self.rig.log())

    def send(self, room):
        stamp = next(self.stamps)
        view = self.views[stamp // PERIOD % 2]
        pose = transform("map", OPTICAL, shift(20 * room) @ view.pose, stamp)
        self.rig.send({"/tf": pose} | camera_messages(view.frame, stamp))

    def visit(self, seen):
        room = len(self.rooms) + len(self.other_rooms)

        def is_mapped():
            x = np.frombuffer(self.clouds[-1].data, "<f4")[::6] if self.clouds else np.empty(0)
            return room in np.round(x / 20)

        self.rig.until(is_mapped, lambda: self.send(room), period=0.05)
        seen.add(room)

    def saved_rooms(self):
        path = self.folder / "semantic_map.npz"
        return set(np.round(load_map(path).cloud()[0][:, 0] / 20)) if path.exists() else set()

    def end(self, number, with_children):
        node = psutil.Process(self.rig.process.pid)
        (child,) = node.children()
        for process in (child, node) if with_children else (node,):
            process.send_signal(number)
        self.rig.process.wait(60)
        deadline = time.monotonic() + 60
        while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert "Traceback" not in self.rig.log()

    def terminate(self):
        self.end(signal.SIGTERM, with_children=True)
        assert self.saved_rooms() >= self.rooms
        self.start()

    def kill(self):
        self.end(signal.SIGKILL, with_children=False)
        assert self.saved_rooms() >= self.rooms
        self.start()

    def cut_the_power(self):
        """Only the periodic save protects the map, and the next one may be under way."""
        room = max(self.rooms)
        self.rig.until(lambda: self.saved_rooms() >= self.rooms, lambda: self.send(room))
        self.end(signal.SIGKILL, with_children=True)
        self.start()

    def rewind(self):
        self.stamps = itertools.count(next(self.stamps) - 100 * PERIOD, PERIOD)

    def switch_models(self):
        model = Model.load(find_model("3def"))
        card = model.card.model_copy(update={"classes": ("cot", *model.card.classes[1:])})
        replace(model, card=card).save(self.folder / "other_model")
        assert self.rig.set("model", str(self.folder / "other_model")).successful
        self.visit(self.other_rooms)
        assert self.rig.set("model", "3def").successful


def test_kills_restarts_rewinds_and_other_models_at_random_lose_no_room(rig, tmp_path):
    trip = Trip(rig, tmp_path)
    events = [trip.terminate, trip.kill, trip.cut_the_power, trip.switch_models, *[trip.rewind] * 2]
    for index in np.random.default_rng(3).permutation(len(events)):
        trip.visit(trip.rooms)
        events[index]()
    trip.visit(trip.rooms)
    assert rig.interrupt() == 0
    assert trip.saved_rooms() >= trip.rooms
    assert len(trip.rooms) == 7
