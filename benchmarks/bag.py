"""The rate of `semseg bag` against the bare pipeline's, on the same frames in one run."""

import io
import shutil
import time
from contextlib import redirect_stderr, redirect_stdout
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from feeding import argument_parser, frames_and_poses
from support.bags import drive_records, write_bag

from semseg_ros import Segmenter, cli

FEW = 5  # frames of a bag that measures the time to start
OUTPUTS = {"every output": [], "the cloud alone": ["--topics", "semantic_cloud"]}


def seconds_for_bag(bag, options):
    output = bag.with_name("out")
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        start = time.perf_counter()
        status = cli.main(["bag", str(bag), "-o", str(output), *options])
        seconds = time.perf_counter() - start
    assert status == 0, errors.getvalue()
    shutil.rmtree(output)
    return seconds


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    shots = list(islice(cycle(frames_and_poses(arguments.data)), arguments.frames + FEW))
    segmenter = Segmenter.load(arguments.model, arguments.threads)
    common = ["--model", arguments.model, "--threads", str(arguments.threads)]
    times = {name: [] for name in ("bare pipeline", *OUTPUTS)}
    with TemporaryDirectory() as folder:
        short = write_bag(Path(folder, "short"), drive_records(shots[:FEW]))
        long = write_bag(Path(folder, "long"), drive_records(shots))
        seconds_for_bag(short, common)
        for _ in range(arguments.rounds):
            start = time.perf_counter()
            for frame, _ in shots[FEW:]:
                segmenter.segment(frame)
            times["bare pipeline"].append(time.perf_counter() - start)
            for name, options in OUTPUTS.items():
                whole, start_up = (seconds_for_bag(bag, common + options) for bag in (long, short))
                times[name].append(whole - start_up)

    rates = {name: arguments.frames / np.median(seconds) for name, seconds in times.items()}
    print(
        f"| {arguments.model}, {arguments.threads} threads | frames a second | of the bare rate |"
    )
    print("| --- | --- | --- |")
    for name, rate in rates.items():
        print(f"| {name} | {rate:.1f} | {rate / rates['bare pipeline']:.0%} |")


if __name__ == "__main__":
    main()
