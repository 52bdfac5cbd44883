"""Search AP on NYU Depth v2, of a model as it is or after it is taught the classes that it lacks.

python benchmarks/search.py NYU_FOLDER --model household
python benchmarks/search.py NYU_FOLDER --model dino40 --teach 5
"""

import argparse
import csv
import shutil
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from semseg_ros import Segmenter
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.search import MIN_PIXELS, SEARCH_CLASSES, average_precision, guess
from semseg_ros.evaluation.tables import table
from semseg_ros.frame import UNLABELLED
from semseg_ros.io.image_files import write_image
from semseg_ros.training.teaching import teach


def write_lesson(nyu, names, raw_ids, count, seed, folder):
    """For each class, `count` random frames of the half that show most of it.

    A class is labelled in its own frames only.
    """
    pixels = {}
    for name in names:
        frame, labels = nyu.read(name)
        pixels[name] = np.bincount(labels[frame.depth > 0], minlength=max(raw_ids.values()) + 1)
    rng, labelled = np.random.default_rng(seed), defaultdict(list)
    for raw_id in raw_ids.values():
        showing = [name for name in names if pixels[name][raw_id] >= MIN_PIXELS]
        showing.sort(key=lambda name: -pixels[name][raw_id])
        for name in rng.choice(showing[: max(count, len(showing) // 2)], count, replace=False):
            labelled[name].append(raw_id)
    for name, ids in labelled.items():
        labels = nyu.raw_ids(name)
        write_image(folder / f"label/{name}.png", labels * np.isin(labels, ids))
        for image in nyu.files(name)[:2]:
            (folder / image.parent.name).mkdir(exist_ok=True)
            shutil.copy(image, folder / image.parent.name)
    rows = "".join(f"{raw_id},{name}\n" for name, raw_id in raw_ids.items())
    (folder / "classes.csv").write_text(f"id,name\n0,\n{rows}")
    nyu.settings.model_copy(update={"name": "a few frames", "classes": "name"}).write(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nyu", type=Path)
    parser.add_argument("--model", default="household")
    parser.add_argument("--teach", type=int, metavar="FRAMES", help="for each class that it lacks")
    parser.add_argument("--seed", type=int, default=0, help="for the choice of those frames")
    parser.add_argument("--split", default="test")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    nyu, workers = Dataset(arguments.nyu), Workers(arguments.threads)
    with (arguments.nyu / "classes.csv").open() as file:
        all_ids = {row["name"]: int(row["id"]) for row in csv.DictReader(file)}
    raw_ids = {name: all_ids[name] for name in SEARCH_CLASSES}
    names = nyu.split(arguments.split)
    segmenter = untaught = Segmenter.load(arguments.model, threads=1)
    lookup = nyu.label_set(untaught.model.card.recipe.classes).lookup.copy()

    if arguments.teach:
        raw_ids = {name: i for name, i in raw_ids.items() if name not in untaught.classes}
        lookup[list(raw_ids.values())] = UNLABELLED  # Accuracy is that on the old classes.
        allowed = [name for name in nyu.split("train") if name not in names]
        with TemporaryDirectory() as folder:
            write_lesson(nyu, allowed, raw_ids, arguments.teach, arguments.seed, Path(folder))
            start = time.process_time()
            model, _ = teach(untaught, Dataset(Path(folder)), workers)
        print(f"{model.card.lessons[-1].frames} frames: {time.process_time() - start:.0f} s of CPU")
        segmenter = Segmenter(model, "taught", threads=1)

    def score(name):
        frame, labels = nyu.read(name)
        truth = np.where(frame.depth > 0, lookup[labels], UNLABELLED)
        known = truth != UNLABELLED
        result = segmenter.segment(frame)
        before = untaught.segment(frame) if arguments.teach else result
        right = [np.count_nonzero((r.labels == truth) & known) for r in (before, result)]
        guesses = [guess(result, name, labels == raw_id) for name, raw_id in raw_ids.items()]
        return guesses, (*right, np.count_nonzero(known))

    guesses, counts = zip(*workers.map(score, names), strict=True)
    scores = [average_precision(of_class) for of_class in zip(*guesses, strict=True)]
    print(table([*zip(raw_ids, scores, strict=True), ("mean AP", np.nanmean(scores))]))
    before, after, pixels = np.sum(counts, axis=0)
    was = f", from {100 * before / pixels:.2f} untaught" if arguments.teach else ""
    print(f"pixel accuracy {100 * after / pixels:.2f}{was}")


if __name__ == "__main__":
    main()
