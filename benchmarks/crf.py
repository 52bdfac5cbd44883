"""Dense CRF set-up plus 3 iterations, beside pydensecrf on the same voxels and parameters."""

import argparse
import time
from pathlib import Path

import numpy as np
from peers import dense_crf

from semseg_ros.cli.options import add_threads, positive_int
from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import Workers
from semseg_ros.crf.dense_settings import Widths
from semseg_ros.crf.mean_field import DenseCrfParameters, build_lattices, infer
from semseg_ros.datasets.folder import Dataset

ITERATIONS = 3
REPEATS = 5


def compare(voxels: list[Array], unaries: Array, workers: Workers) -> tuple[float, float, float]:
    """The median seconds of pydensecrf and of ours, and the share of labels they agree on."""
    widths, parameters = Widths(), DenseCrfParameters.potts(unaries.shape[1], 3.0, 2.0)
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        theirs = dense_crf.infer(widths.features(*voxels), unaries, parameters, ITERATIONS)
        middle = time.perf_counter()
        lattices = build_lattices(*voxels, widths, workers)
        ours = infer(lattices, unaries, parameters, ITERATIONS, workers)
        seconds.append((middle - start, time.perf_counter() - middle))
    return (*np.median(seconds, axis=0), (ours.argmax(axis=1) == theirs.argmax(axis=1)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a dataset folder, such as NYU Depth v2")
    parser.add_argument("--frames", type=positive_int, default=20)
    parser.add_argument("--classes", type=positive_int, default=13)
    add_threads(parser)
    arguments = parser.parse_args()

    dataset = Dataset(arguments.dataset)
    names = dataset.split("train")
    names = names[:: max(1, len(names) // arguments.frames)][: arguments.frames]
    problems = [dense_crf.problem(dataset.read(name).frame, arguments.classes) for name in names]
    voxels = np.median([len(unaries) for _, unaries in problems])
    print(f"{len(problems)} frames, {voxels:.0f} voxels, {arguments.classes} classes; medians\n")
    print("| threads | pydensecrf, ms | ours, ms | speed-up | same label, worst frame |")
    print("| --- | --- | --- | --- | --- |")
    for threads in sorted({1, arguments.threads}):
        workers = Workers(threads)
        theirs, ours, same = np.transpose([compare(*problem, workers) for problem in problems])
        print(
            f"| {threads} | {np.median(theirs) * 1e3:.1f} | {np.median(ours) * 1e3:.1f} "
            f"| {np.median(theirs / ours):.1f}x | {same.min():.2%} |"
        )


if __name__ == "__main__":
    main()
