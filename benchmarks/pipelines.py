"""`Segmenter.segment` beside its peers: PCL's front end, or SegFormer-B0 for the DINOv2 models.

Needs Debian's libpcl-dev; see `peers`. Our time includes making the Frame.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import frames as scenes
import numpy as np
from peers import pcl, segformer

from semseg_ros import Frame, Segmenter
from semseg_ros.cli.options import positive_int
from semseg_ros.pipelines.model_files import shipped_models

SEGFORMERS = (segformer.SMALL, segformer.FULL)  # Ratios are to the first.
ROUNDS = 4  # All take turns, so that a slow spell of the machine does not fall on one alone.


def time_frames(segmenter: Segmenter, frames: list[Frame]) -> list[float]:
    segmenter.warm_up()
    seconds = []
    for frame in frames:
        start = time.perf_counter()
        segmenter.segment(Frame(frame.rgb, frame.depth, frame.camera))
        seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a dataset folder, such as NYU Depth v2")
    parser.add_argument("--models", nargs="+", default=shipped_models())
    parser.add_argument("--frames", type=positive_int, default=16)
    arguments = parser.parse_args()

    real = scenes.cluttered(arguments.dataset, arguments.frames)
    few = real[::4]
    cases = [
        ("640x480", 2, real),
        ("640x480", 1, real),
        ("640x480, bare room", 2, scenes.bare(len(few))),
        ("320x240", 2, [scenes.resized(frame, 320, 240) for frame in few]),
        ("1920x1080", 2, [scenes.resized(frame, 1920, 1080) for frame in few]),
    ]
    print("Median ms, and how many times faster than the peer.\n")
    columns = ["input", "threads", "PCL", "small SegFormer", "full SegFormer", *arguments.models]
    print("|", " | ".join(columns), "|")
    print("| --- " * (5 + len(arguments.models)) + "|")
    for title, threads, frames in cases:
        segmenters = [Segmenter.load(name, threads=threads) for name in arguments.models]
        pretrained = [bool(s.model.card.recipe.appearance) for s in segmenters]
        # SegFormer's graphs have a fixed size, and its time does not depend on the scene.
        comparable = any(pretrained) and title == "640x480"
        times = defaultdict(list)
        for _ in range(ROUNDS):
            for allowed in {1, threads}:
                times[pcl, allowed] += pcl.time_frames(frames, allowed)
            for variant in SEGFORMERS if comparable else ():
                times[variant] += segformer.time_frames(few, threads, variant)
            for segmenter, deep in zip(segmenters, pretrained, strict=True):
                times[segmenter] += time_frames(
                    segmenter, few if deep and frames is real else frames
                )
        # On some machines PCL's threads slow it down, and then a user would run it on one.
        peers = [
            min(np.median(times[pcl, allowed]) for allowed in (1, threads)),
            *(np.median(times[variant]) if comparable else None for variant in SEGFORMERS),
        ]
        cells = [f"{1000 * peer:.0f}" if peer else "" for peer in peers]
        for segmenter, deep in zip(segmenters, pretrained, strict=True):
            ours = np.median(times[segmenter])
            ratio = f" ({peers[deep] / ours:.1f}x)" if peers[deep] else ""
            cells.append(f"{1000 * ours:.1f}{ratio}")
        print(f"| {title} | {threads} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
