"""How many goals in 30 rendered rooms are on free floor, near the right object, and face it.

python benchmarks/goals.py [MODEL]    # With no model, the labels are the true ones.
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))

from support.goals import fault_of, mapped, tour
from support.rooms import random_room

from semseg_ros import Frame, Segmenter
from semseg_ros.scene.search import NoGoalError

NAMES = ("table", "chair", "sofa", "furniture", "tv", "bookshelf")


def main(model=None, first_seed="300"):
    segmenter = model and Segmenter.load(model, threads=1)

    def label(view):
        frame = Frame(view.frame.rgb, view.frame.depth, view.frame.camera, ground=view.ground)
        return segmenter.segment(frame) if segmenter else view.truth()

    outcomes = {name: Counter() for name in NAMES}
    for seed in range(int(first_seed), int(first_seed) + 30):
        room, pose = random_room(seed)
        semantic_map = mapped(room, tour(), label, (320, 240) if model else (128, 96))
        for name in NAMES:
            try:
                fault = fault_of(semantic_map.find(name, pose[:2, 3]), room, name, pose[:2, 3])
            except NoGoalError:
                fault = "no goal"
            outcomes[name][fault or "right"] += 1
    for name, counts in outcomes.items():
        print(name, dict(counts))
    print("all", dict(sum(outcomes.values(), Counter())))


if __name__ == "__main__":
    main(*sys.argv[1:])
