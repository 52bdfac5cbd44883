"""PCL's front end: a bilateral filter and supervoxels. Needs g++, pkg-config and libpcl-dev."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from peers.build import built
from semseg_ros.frame import Frame

SOURCE = Path(__file__).with_name("pcl_front_end.cpp")


def time_frames(frames: Sequence[Frame], threads: int) -> list[float]:
    """The seconds that each frame takes, from an organised cloud to a labelled one."""
    output = subprocess.run(
        [_program(), str(threads)],
        input=b"".join(map(_encode, [frames[0], *frames])),  # The first is to warm up.
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    seconds, _, labelled = np.loadtxt(output.splitlines()[1:], ndmin=2).T
    for frame, count in zip(frames, labelled, strict=True):
        if count < np.count_nonzero(frame.depth) / 2:
            raise RuntimeError(f"PCL labelled only {count:.0f} pixels, so its time means nothing")
    return seconds.tolist()


def _program() -> Path:
    query = ["pkg-config", "--cflags", "--libs", "pcl_segmentation", "pcl_filters"]
    libraries = subprocess.check_output(query, text=True).split()
    command = [
        *("g++", "-std=c++17", "-O3", "-march=native", "-fopenmp", "-DNDEBUG"),
        # Compile PCL's templates with these flags too, but allocate as its libraries do.
        *("-DPCL_NO_PRECOMPILE", "-DEIGEN_MAX_ALIGN_BYTES=16"),
        str(SOURCE),
        *libraries,
    ]
    return built(
        SOURCE.stem,
        f"{command}{SOURCE.read_text()}",
        lambda path: subprocess.run([*command, "-o", path], check=True),
    )


def _encode(frame: Frame) -> bytes:
    pixels = np.zeros(frame.depth.shape, [("xyz", "f4", 3), ("bgr", "u1", 3), ("alpha", "u1")])
    pixels["xyz"], pixels["bgr"] = frame.points(), frame.rgb[..., ::-1]
    return np.array(pixels.shape[::-1], np.uint32).tobytes() + pixels.tobytes()
