"""Accuracy on scans, and the time and memory that a large one takes.

python benchmarks/reconstruction.py nyu NYU_FOLDER [--split test] [--frames 100] [--rotate]
python benchmarks/reconstruction.py rooms [--rooms 5]
python benchmarks/reconstruction.py large
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from support.rooms import is_found_once, random_room
from support.scans import room_scan, write_ply

from semseg_ros import Segmenter
from semseg_ros.datasets.folder import Dataset
from semseg_ros.frame import UNLABELLED
from semseg_ros.reconstruction import label_scan

LARGE = 5_000_000  # points


def nyu(arguments):
    """Each frame becomes a shuffled cloud. Its origin is moved, so it gives no viewpoint away."""
    segmenter, dataset = (
        Segmenter.load(arguments.model, arguments.threads),
        Dataset(arguments.folder),
    )
    label_of = dataset.label_set("nyu13").lookup
    random, right, total, upright = np.random.default_rng(0), 0, 0, []
    for name in dataset.split(arguments.split, arguments.frames):
        frame, raw = dataset.read(name)
        order = random.permutation(np.flatnonzero(frame.depth))
        turn = Rotation.random(random_state=random).as_matrix() if arguments.rotate else np.eye(3)
        points = frame.points().reshape(-1, 3)[order] @ turn.T + random.uniform(-5, 5, 3)
        scan = label_scan(points, frame.rgb.reshape(-1, 3)[order], segmenter, threads=1)
        truth = label_of[raw.ravel()[order]]
        scored = truth != UNLABELLED
        right, total = right + (scan.labels == truth)[scored].sum(), total + scored.sum()
        upright.append(scan.up @ turn @ segmenter.prepare(frame).ground.up > 0.9)
        share = (scan.labels == truth)[scored].mean()
        print(f"{name}: {share:.1%}, {scan.views} views, up {upright[-1]}", flush=True)
    print(f"{right / total:.1%} of points are right; up in {np.mean(upright):.1%} of the frames")


def rooms(arguments):
    segmenter = Segmenter.load(arguments.model, arguments.threads)
    for seed in range(arguments.rooms):
        room, _ = random_room(seed)
        points, rgb, truth = room_scan(room)
        turn = np.eye(4)
        turn[:3, :3] = Rotation.random(random_state=seed).as_matrix()
        scan = label_scan(points @ turn[:3, :3].T, rgb, segmenter, threads=arguments.threads)
        objects = [found.transformed(turn.T) for found in scan.map.objects()]
        found = sum(is_found_once(piece, objects) for piece in room.furniture)
        print(
            f"room {seed}: {(scan.labels == truth).mean():.1%} right from {scan.views} views; "
            f"{found} of {len(room.furniture)} pieces found once, among {len(objects)} objects",
            flush=True,
        )


def large(arguments):
    with TemporaryDirectory() as folder:
        points, rgb, _ = room_scan(random_room(0)[0], (256, 192))
        path = write_ply(Path(folder, "scan.ply"), points[:LARGE], rgb[:LARGE])
        command = [sys.executable, "-m", "semseg_ros", "segment", path, "-o", folder]
        command += ["--model", arguments.model, "--threads", str(arguments.threads)]
        start = time.monotonic()
        subprocess.run(command, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{time.monotonic() - start:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU, "
        f"{used.ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("nyu", "rooms", "large"))
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--model", default="3def_dino")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--split", default="test")
    parser.add_argument("--frames", type=int)
    parser.add_argument("--rotate", action="store_true", help="turn each cloud at random")
    parser.add_argument("--rooms", type=int, default=5)
    given = parser.parse_args()
    {"nyu": nyu, "rooms": rooms, "large": large}[given.what](given)
