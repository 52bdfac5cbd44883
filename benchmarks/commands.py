"""The `semseg` command as a process: start-up, one frame, and training with an empty cache."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from semseg_ros.cli.options import positive_int
from semseg_ros.datasets.folder import Dataset


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a dataset folder, such as NYU Depth v2")
    parser.add_argument(
        "--train", type=positive_int, nargs="*", default=[100, 795], metavar="FRAMES"
    )
    arguments = parser.parse_args()

    dataset = Dataset(arguments.dataset)
    rgb, depth, _ = dataset.files(dataset.split("test")[0])
    semseg = ("-m", "semseg_ros")
    print("| command | seconds | peak MB |\n| --- | --- | --- |")
    with TemporaryDirectory() as scratch:
        quick = {
            "python -c pass": ("-c", "pass"),
            "semseg --help": (*semseg, "--help"),
            "semseg segment": (*semseg, "segment", rgb, depth, "-o", scratch),
        }
        for title, command in quick.items():
            seconds, megabytes = min(run(*command) for _ in range(3))
            print(f"| `{title}` | {seconds:.2f} | {megabytes:.0f} |", flush=True)
        for count in arguments.train:
            files = ("-o", f"{scratch}/model.npz", "--cache", f"{scratch}/{count}")
            seconds, megabytes = run(
                *semseg, "train", "3def", dataset.folder, "--frames", count, *files
            )
            print(
                f"| `semseg train 3def`, {count} frames | {seconds:.0f} | {megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
