"""This tree beside a checkout of an earlier release: labelling, `semseg bag` and the first start.

Each measurement is a process of its own, and the two take turns.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import frames as scenes
import numpy as np
from feeding import Feeder, camera_rig, frames_and_poses
from support.bags import drive_records, write_bag

THIS_TREE = Path(__file__).resolve().parents[1]
FEW, MANY = 5, 405  # Frames in a bag. The difference leaves out the time to start.

# It uses only what the manual of every release names.
LABELLING = """
import sys, time, numpy as np
from semseg_ros import Camera, Frame, Segmenter
segmenter, stored = Segmenter.load(sys.argv[1], threads=1), np.load(sys.argv[2])
images, camera = list(zip(stored["rgb"], stored["depth"])), Camera(*stored["camera"].tolist())
seconds = []
for rgb, depth in images * 6:
    start = time.perf_counter()
    segmenter.segment(Frame(rgb, depth, camera))
    seconds.append(time.perf_counter() - start)
print(np.median(seconds[len(images):]))
"""


def python_in(tree, *arguments):
    """Python looks in the working folder first, so this runs that tree's package."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=tree, check=True, capture_output=True, text=True).stdout


def labelling(model, frames_file, tree):
    return float(python_in(tree, "-c", LABELLING, model, frames_file))


def bag_frame(short, long, tree):
    seconds = []
    for bag in (short, long):
        output, start = bag.with_name("out"), time.perf_counter()
        python_in(tree, "-m", "semseg_ros", "bag", bag, "-o", output)
        seconds.append(time.perf_counter() - start)
        shutil.rmtree(output)
    return (seconds[1] - seconds[0]) / (MANY - FEW)


def first_start(shots, tree):
    with TemporaryDirectory() as cache, camera_rig() as rig:
        feeder, start = Feeder(rig, shots), time.perf_counter()
        feeder.listen([])
        environment = {"PYTHONPATH": str(tree), "NUMBA_CACHE_DIR": cache}
        rig.start(env=os.environ | environment, base_frame="''")
        rig.until(lambda: feeder.latencies, feeder.send, period=0.2)
        return time.perf_counter() - start


def compare(title, measure, release, rounds):
    seconds = [[measure(tree) for tree in (release, THIS_TREE)] for _ in range(rounds)]
    theirs, ours = 1000 * np.median(seconds, axis=0)
    print(f"| {title} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f}x |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout, as from `git worktree add`")
    parser.add_argument("data", type=Path, help="a folder with nyuv2 and sensors/kitchen_sequence")
    arguments = parser.parse_args()
    release, shots = arguments.release.resolve(), frames_and_poses(arguments.data)
    print("| ms | the release | this tree | speed |\n| --- | --- | --- | --- |")
    with TemporaryDirectory() as name:
        folder, frames = Path(name), scenes.cluttered(arguments.data / "nyuv2", 20)
        camera = frames[0].camera
        np.savez(
            folder / "frames.npz",
            rgb=[frame.rgb for frame in frames],
            depth=[frame.depth for frame in frames],
            camera=[camera.fx, camera.fy, camera.cx, camera.cy],
        )
        for model in ("3def", "rf_crf"):
            compare(
                f"`{model}`, one thread",
                partial(labelling, model, folder / "frames.npz"),
                release,
                5,
            )
        bags = [
            write_bag(folder / str(count), drive_records(islice(cycle(shots), count)))
            for count in (FEW, MANY)
        ]
        compare("A frame of `semseg bag`, every output", partial(bag_frame, *bags), release, 3)
    compare("The first start, to a cloud", partial(first_start, shots), release, 1)


if __name__ == "__main__":
    main()
