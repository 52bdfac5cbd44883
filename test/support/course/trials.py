"""A trial of the obstacle course: a scene, filmed by some camera on some robot, and its score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from support.course import scenes
from support.messages import OPTICAL, START, camera_messages, positions, read_cloud, transform
from support.stream import Stream

from semseg_ros import Camera, Frame
from semseg_ros.datasets.sensor_noise import stereo_depth, structured_light_depth
from semseg_ros.messages.cdr import SECOND
from semseg_ros.render.room import camera_pose
from semseg_ros.streams.config import topics

MOUNTS = ((0.08, 0.0), (0.2, 0.05), (0.45, 0.15), (0.8, 0.4), (1.3, 0.65), (2.5, 1.0))  # m, rad
LENSES = ((640, 480, 525), (848, 480, 425), (1280, 720, 920), (320, 240, 262))  # with focal length
NOISE = {"kinect": 0.0015, "stereo": 0.005}  # The deviation of inverse depth, in 1/m.
MIN_DEPTHS = {"kinect": 0.45, "stereo": 0.2}
LOWEST_THING, RESOLVED = 0.02, 6  # m, or that many deviations of the floor's height if it is more
DOWNWARD_SIGHT = 8  # camera heights. From farther, the edge hides nearly all that lies below it.
FRAMES = 4  # half a second apart. The first is taken a way back, and the last is scored.
WAY_BACK = 1.5  # m

CELL, MARKING_RANGE = 0.05, 3.0  # m, as in Nav2
MARGIN = 0.15  # m around a hazard, in which a mark is neither false nor late
LANE = 0.1  # m
MIN_BLOCKED, MAX_FALSE = 0.8, 0.005
THRESHOLD = 0.08  # m, for the peer


class Score(NamedTuple):
    blocked: float  # the share of the lanes into the hazards that have a mark at the edge
    false: float  # marked cells of free floor, over the cells of it that are in view

    @property
    def passes(self):
        return self.blocked >= MIN_BLOCKED and self.false <= MAX_FALSE


@dataclass(frozen=True)
class Trial:
    kind: Callable
    mount: tuple[float, float]
    lens: tuple[int, int, int]
    sensor: str
    seed: int

    def __str__(self):
        size = "x".join(map(str, self.lens[:2]))
        return f"{self.kind.__name__}-{self.mount[0]}m-{self.sensor}-{size}"

    @cached_property
    def scene(self):
        rng = np.random.default_rng(self.seed)
        (height, pitch), (_, rows, focal_length) = self.mount, self.lens
        nearest_floor = height / math.tan(pitch + math.atan(rows / 2 / focal_length))
        farthest = 2.0
        if self.kind in scenes.LEADING_DOWN:
            farthest = min(farthest, DOWNWARD_SIGHT * height)
        distance = rng.uniform(min(max(nearest_floor + 0.35, 0.9), farthest), farthest)
        if self.kind is scenes.low_thing:
            floor_noise = NOISE[self.sensor] * height * math.hypot(distance, height)
            return self.kind(distance, rng, max(LOWEST_THING, RESOLVED * floor_noise))
        return self.kind(distance, rng)

    def pose(self, x=0.0, height=0.0, yaw=0.0, pitch=0.0, roll=0.0):
        """Of the camera, on the deck."""
        return camera_pose(x, 0, self.mount[0] + height, yaw, self.mount[1] + pitch, roll)

    def render(self, **pose):
        width, height, focal_length = self.lens
        camera = Camera(focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)
        pose = self.pose(height=scenes.DECK, **pose)
        return self.scene.room().render(pose, (width, height), camera)

    @cached_property
    def view(self):
        return self.render()

    @cached_property
    def frames(self):
        rng = np.random.default_rng(self.seed)
        # Without TF, the robot has seen open floor before it turns to the scene.
        first = self.render(x=-WAY_BACK, yaw=0 if self.scene.has_tf else math.pi)
        views = [first, *[self.view] * (FRAMES - 1)]
        depths = [self._measure(view, rng) for view in views]
        if self.scene.camera_fault == "frozen":
            depths = depths[:1] * FRAMES
        if self.scene.camera_fault == "blind":
            depths[-1] *= 0
        return [
            Frame(view.frame.rgb, depth, view.frame.camera)
            for view, depth in zip(views, depths, strict=True)
        ]

    def _measure(self, view, rng):
        frame = view.frame
        if self.scene.spoil:
            frame = Frame(frame.rgb, self.scene.spoil(self.scene, view, rng), frame.camera)
        if self.sensor == "stereo":
            depth = stereo_depth(frame, rng, NOISE["stereo"])
        else:
            depth = structured_light_depth(frame, rng)
        return depth * (depth >= MIN_DEPTHS[self.sensor])

    def our_marks(self, model="3def"):
        """The last `semantic_obstacles` in the optical frame, or None if Nav2 would stop."""
        scene = self.scene
        stream = Stream(model=model, robot_body=list(scene.body))
        if scene.has_tf:
            believed = self.pose(**scene.tf_error)
            stream.send({topics.TF_STATIC: transform("base_footprint", OPTICAL, believed)})
        for number, frame in enumerate(self.frames):
            stamp = START + number * SECOND // 2
            if scene.camera_fault == "frozen":
                odometry = np.eye(4)
                odometry[0, 3] = 0 if number else -WAY_BACK
                stream.send({topics.TF: transform("odom", "base_footprint", odometry, stamp)})
            outputs = stream.send(camera_messages(frame, stamp))
        if outputs is None or not outputs.has(topics.CLEARING):
            return None
        return positions(read_cloud(stream.read(topics.OBSTACLES))).reshape(-1, 3)

    def threshold_marks(self):
        """The peer: a height threshold on the raw cloud. It always has TF."""
        points = self.frames[-1].points().reshape(-1, 3)
        heights = moved(points, self.pose(**self.scene.tf_error))[:, 2]
        return points[(heights > THRESHOLD) & (heights < 2)]

    def score(self, marks):
        if self.scene.camera_fault or marks is None:  # A stop is right for a faulty camera alone.
            return Score(blocked=float(bool(self.scene.camera_fault) and marks is None), false=0)
        marks = in_reach(moved(marks, self.pose()))
        seen = in_reach(moved(self.view.frame.points().reshape(-1, 3), self.pose()))
        false, free = (len(cells(self._on_free_floor(points))) for points in (marks, seen))
        lanes = [lane for hazard in self.scene.hazards for lane in self._lanes(hazard, marks)]
        return Score(blocked=float(np.mean(lanes)), false=false / max(free, 1))

    def _on_free_floor(self, points):
        is_free = np.abs(points[:, 1]) < scenes.HALF_WIDTH - MARGIN
        for hazard in self.scene.hazards:
            low, high = np.transpose(hazard)
            is_free &= ((points[:, :2] < low - MARGIN) | (points[:, :2] > high + MARGIN)).any(1)
        return points[is_free]

    def _lanes(self, hazard, marks):
        """For each lane that meets the hazard in view, whether it has a mark at the near edge."""
        width, _, focal_length = self.lens
        half_view = 0.8 * hazard.x[0] * width / 2 / focal_length
        low, high = max(hazard.y[0], -half_view), min(hazard.y[1], half_view)
        at_edge = marks[np.abs(marks[:, 0] - hazard.x[0]) < MARGIN, 1]
        middles = np.arange(low + LANE / 2, high, LANE)
        return [(np.abs(at_edge - middle) <= LANE).any() for middle in middles]


def course(seed=0):
    """Each kind from each mount. Lenses and sensors take turns."""
    rng = np.random.default_rng(seed)
    return [
        Trial(
            kind,
            mount,
            LENSES[rng.integers(len(LENSES))],
            sensor=("kinect", "stereo")[(row + column + seed) % 2],
            seed=int(rng.integers(10**6)),
        )
        for (row, kind), (column, mount) in product(enumerate(scenes.KINDS), enumerate(MOUNTS))
    ]


def moved(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def in_reach(points):
    return points[(np.hypot(points[:, 0], points[:, 1]) < MARKING_RANGE) & (points[:, 2] < 2)]


def cell_of(points):
    """Each point's cell of the costmap, as a complex number."""
    return np.floor(points[:, 0] / CELL) + 1j * np.floor(points[:, 1] / CELL)


def cells(points):
    return np.unique(cell_of(points))
