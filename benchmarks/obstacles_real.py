"""Obstacles on real frames, with TF exact and 2 degrees off, beside a height threshold of 8 cm.

Each frame's "exact" TF is a plane through its floor. In NYU Depth v2 the labels say what is floor.
In other recordings it is what lies within the noise of that plane and away from all that is higher.
"""

import argparse
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from support.course.trials import THRESHOLD, cell_of, cells, in_reach, moved
from support.messages import OPTICAL, camera_messages, positions, read_cloud, transform
from support.stream import Stream

from semseg_ros import Camera, Frame, Ground, Segmenter
from semseg_ros.datasets.folder import Dataset
from semseg_ros.io.image_files import read_color, read_depth
from semseg_ros.streams.config import topics

# Patterns of the colour and depth files, depth units a metre, and intrinsics.
RECORDINGS = {
    "robot_view": ("rgb_*", "depth_*", 1000, Camera(525, 525, 319.5, 239.5)),
    "pioneer": ("rgb.png", "depth.png", 5000, Camera(521, 521, 325.1, 249.7)),
    "stereo_robot": ("*_rgb.jpg", "*_depth.png", 1000, Camera(384, 384, 320, 240)),
    "wheelchair": ("*_rgb.png", "*_depth.png", 1000, Camera(920, 920, 640, 360)),
    "kitchen_sequence": ("*.color.jpg", "*.depth.png", 1000, Camera(585, 585, 320, 240)),
}
NYU_FLOOR_IDS = (11, 130, 143)  # floor, rug and floor mat
FLOOR_BAND = 0.01  # m, plus as much for each metre of depth
MIN_FLOOR_SHARE = 0.05  # of the pixels, for a frame to count
# NYU's depth is in-painted where the Kinect had none, so some dark floors are no plane.
FLAT, MIN_FLAT_SHARE = 0.05, 0.8  # m, and the share of the floor that must be so near its plane
THING_HEIGHT = 0.1  # m
MIN_THING_AREA = 3e-4  # m2 of surface in a cell; less may be a false reading
OPEN_MARGIN = 3  # cells between the open floor and anything else


class Sample(NamedTuple):
    name: str
    frame: Frame
    pose: np.ndarray  # 4x4, from the optical frame to the floor's
    is_floor: np.ndarray
    is_other: np.ndarray  # surely no floor


def pose_over(points):
    """Over the plane that most of the points lie on."""
    rng, points = np.random.default_rng(0), points[:: len(points) // 3000 + 1]
    corners = rng.choice(points, (300, 3))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    is_near = np.abs(points @ normals.T - (corners[:, 0] * normals).sum(axis=1)) < 0.015
    inliers = points[is_near[:, is_near.sum(axis=0).argmax()]]
    center = inliers.mean(axis=0)
    up = np.linalg.svd(inliers - center, full_matrices=False)[2][2]
    pose = np.eye(4)
    pose[2, 3] = abs(up @ center)
    pose[:3, :3] = Ground(-np.sign(up @ center) * up, 0).rotation()
    return pose


def nyu_samples(folder, split, count):
    dataset = Dataset(folder)
    for name in dataset.split(split, count):
        frame, labels = dataset.read(name)
        is_floor = np.isin(labels, NYU_FLOOR_IDS) & (frame.depth > 0)
        if is_floor.mean() > MIN_FLOOR_SHARE:
            pose = pose_over(frame.points()[is_floor])
            heights = moved(frame.points(), pose)[..., 2]
            if np.mean(np.abs(heights[is_floor]) < FLAT) > MIN_FLAT_SHARE:
                is_floor &= heights < THING_HEIGHT  # The labels miss some things.
                yield Sample(name, frame, pose, is_floor, is_other=~is_floor & (labels > 0))


def recorded_samples(folder):
    rgb_pattern, depth_pattern, scale, camera = RECORDINGS[folder.name]
    files = zip(sorted(folder.glob(rgb_pattern)), sorted(folder.glob(depth_pattern)), strict=True)
    for rgb, depth in files:
        frame = Frame(read_color(rgb), read_depth(depth, scale), camera)
        points = frame.points()
        pose = pose_over(_lowest_near_points(frame))
        heights = moved(points, pose)[..., 2]
        is_floor = np.abs(heights) < FLOOR_BAND * (1 + frame.depth)
        if is_floor.mean() > MIN_FLOOR_SHARE:
            yield Sample(rgb.stem, frame, pose, is_floor, is_other=~is_floor)


def _lowest_near_points(frame):
    """Points among which the floor is the largest plane."""
    ground = Segmenter.load("3def", threads=1).prepare(frame).ground
    points = frame.points()[(frame.depth > 0) & (frame.depth < 3)]
    if ground.is_guess:  # As on a glossy floor, which then fills the bottom of the image.
        return points[-len(points) // 5 :]
    return points[np.abs(points @ ground.up + ground.height) < 0.08]


def our_marks(sample, believed, model):
    stream = Stream(model=model)
    stream.send({topics.TF_STATIC: transform("base_footprint", OPTICAL, believed)})
    stream.send(camera_messages(sample.frame))
    return positions(read_cloud(stream.read(topics.OBSTACLES))).reshape(-1, 3)


def threshold_marks(sample, believed, _model):
    points = sample.frame.points().reshape(-1, 3)
    return points[moved(points, believed)[:, 2] > THRESHOLD]


def grown(some_cells, margin):
    steps = np.arange(-margin, margin + 1)
    return np.unique(some_cells[:, None, None] + steps[:, None] + 1j * steps)


def true_cells(sample):
    """The cells of open floor, and those of things over 10 cm."""
    frame = sample.frame
    points = moved(frame.points(), sample.pose)
    others = cells(in_reach(points[sample.is_other]))
    open_floor = np.setdiff1d(cells(in_reach(points[sample.is_floor])), grown(others, OPEN_MARGIN))

    is_thing = sample.is_other & (points[..., 2] > THING_HEIGHT)
    areas = np.square(frame.depth[is_thing] / frame.camera.fx)
    things = in_reach(np.column_stack([points[is_thing], areas]))
    candidates, index = np.unique(cell_of(things), return_inverse=True)
    return open_floor, candidates[np.bincount(index, things[:, 3]) >= MIN_THING_AREA]


def count_cells(sample, model):
    open_floor, things = true_cells(sample)
    counts = Counter(frames=1, floor=len(open_floor), things=len(things))
    for (method, find), degrees in product(METHODS.items(), (0, 2, -2)):
        believed = sample.pose.copy()
        error = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
        believed[:3, :3] = believed[:3, :3] @ error
        points = moved(find(sample, believed, model), sample.pose)
        marked = cells(points[points[:, 2] < 2.1])
        weight = 0.5 if degrees else 1  # Off means both ways.
        counts[method, abs(degrees), "floor"] += weight * np.isin(open_floor, marked).sum()
        counts[method, abs(degrees), "things"] += weight * np.isin(things, grown(marked, 1)).sum()
    return counts


METHODS = {"ours": our_marks, "threshold": threshold_marks}


def percent(part, whole):
    return f"{part / whole:.2%}" if whole else "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nyu", type=Path)
    parser.add_argument("recordings", type=Path, help=f"the folder of {', '.join(RECORDINGS)}")
    parser.add_argument("--model", default="3def")
    parser.add_argument("--split", default="test")
    parser.add_argument("--frames", type=int)
    arguments = parser.parse_args()

    sources = {name: recorded_samples(arguments.recordings / name) for name in RECORDINGS}
    sources["NYU"] = nyu_samples(arguments.nyu, arguments.split, arguments.frames)
    columns = list(product(METHODS, (0, 2), ("floor", "things")))
    titles = [f"{method}, {degrees}°: {what}" for method, degrees, what in columns]
    print("| source | frames |", " | ".join(titles), "|\n" + "| --- " * (len(columns) + 2) + "|")
    for name, samples in sources.items():
        counts = sum((count_cells(sample, arguments.model) for sample in samples), Counter())
        shares = [percent(counts[column], counts[column[2]]) for column in columns]
        print(f"| {name} | {counts['frames']} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    main()
