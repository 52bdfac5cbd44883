"""What obstacles and clearing add to `3def`'s time a frame, on one thread."""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import frames as scenes
import numpy as np

from semseg_ros import Segmenter
from semseg_ros.geometry.floor_fit import fit_floor
from semseg_ros.scene.obstacles.clearing import clearing_points
from semseg_ros.scene.obstacles.detection import find_obstacles
from semseg_ros.scene.obstacles.rules import ObstacleRules

ROUNDS = 6  # The first one compiles, and does not count.


def laps(segmenter, frame):
    marks = [time.thread_time()]
    prepared = segmenter.prepare(frame)
    result = segmenter.segment(prepared)
    marks.append(time.thread_time())
    fit_floor(prepared.voxels, prepared.ground)
    marks.append(time.thread_time())
    obstacles = find_obstacles(result, ObstacleRules())
    marks.append(time.thread_time())
    clearing_points(obstacles, ObstacleRules.max_range)
    marks.append(time.thread_time())
    return 1000 * np.diff(marks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a dataset folder, such as NYU Depth v2")
    real = scenes.cluttered(parser.parse_args().dataset, 16)
    cases = {
        "640x480": real,
        "640x480, a bare room": scenes.bare(8),
        "320x240": [scenes.resized(frame, 320, 240) for frame in real],
        "1280x720": [scenes.resized(frame, 1280, 720) for frame in real],
    }
    segmenter, times = Segmenter.load("3def", threads=1), defaultdict(list)
    for _ in range(ROUNDS):
        for title, frames in cases.items():
            times[title].append(np.mean([laps(segmenter, frame) for frame in frames], axis=0))
    print(
        "| input | `3def`, ms | floor fit | obstacles | clearing | added |\n" + "| --- " * 6 + "|"
    )
    for title, rounds in times.items():
        parts = np.median(rounds[1:], axis=0)
        cells = " | ".join(f"{part:.2f}" for part in parts)
        print(f"| {title} | {cells} | {parts[1:].sum() / parts[0]:.0%} |")


if __name__ == "__main__":
    main()
