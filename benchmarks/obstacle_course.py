"""Rendered trials with sensor noise: `semantic_obstacles` beside a height threshold of 8 cm."""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from support.course.trials import course


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="3def")
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    arguments = parser.parse_args()

    trials, ours, threshold = Counter(), Counter(), Counter()
    planned = [trial for seed in arguments.seeds for trial in course(seed)]
    for trial in map(replace, planned):  # Each copy takes its frames with it.
        kind = trial.kind.__name__.replace("_", " ")
        score = trial.score(trial.our_marks(arguments.model))
        trials[kind] += 1
        ours[kind] += score.passes
        threshold[kind] += trial.score(trial.threshold_marks()).passes
        if not score.passes:
            print(f"{trial}: {score.blocked:.0%} blocked, {score.false:.1%} false", file=sys.stderr)

    print("| scene | trials | we pass | the threshold passes |\n| --- | --- | --- | --- |")
    for kind in trials:
        print(f"| {kind} | {trials[kind]} | {ours[kind]} | {threshold[kind]} |")
    print(f"| all | {trials.total()} | {ours.total()} | {threshold.total()} |")


if __name__ == "__main__":
    main()
