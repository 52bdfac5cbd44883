"""Train the papers' configurations from their recipes, and score them on the test split."""

import argparse
from pathlib import Path

from semseg_ros import Segmenter
from semseg_ros.cli.options import add_threads
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.scoring import evaluate
from semseg_ros.training.cache import default_folder
from semseg_ros.training.recipe_files import read_recipe
from semseg_ros.training.trainer import train

# Pixel and class accuracy from the thesis's tables 5.2 and 5.3, and from the slides.
PUBLISHED = {
    "thesis/rf": {"nyu13": "53.8 / 48.6", "nyu4": "70.8 / 70.5"},
    "thesis/crf_hand_set": {"nyu13": "56.5 / 50.6", "nyu4": "72.1 / 70.9"},
    "thesis/crf_learned": {"nyu13": "62.4 / 48.9", "nyu4": "73.0 / 71.8"},
    "thesis/3def_unary": {"nyu13": "60.5 / 49.5", "nyu4": "75.3 / 74.1"},
    "thesis/3def": {"nyu13": "64.9 / 55.6", "nyu4": "76.7 / 75.0"},
    "slides/crf": {"nyu4": "70.9 / 67.7"},
    "slides/rf_crf": {"nyu4": "71.5 / 70.0"},
    "slides/stacked": {"nyu4": "73.8 / 72.1"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="NYU Depth v2 as a dataset folder")
    parser.add_argument("--only", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the models here")
    add_threads(parser)
    arguments = parser.parse_args()

    dataset = Dataset(arguments.dataset)
    frames = dataset.split("test")
    print("| recipe | classes | published | ours | mean IoU | the thesis's protocol | mean IoU |")
    print("| --- " * 7 + "|")
    for name in arguments.only:
        for classes, published in PUBLISHED[name].items():
            recipe = read_recipe(name).model_copy(update={"classes": classes})
            model = train(recipe, dataset, threads=arguments.threads, cache=default_folder())
            if arguments.keep:
                model.save(arguments.keep / f"{name}_{classes}.npz")
            segmenter, workers = Segmenter(model, name, threads=1), Workers(arguments.threads)
            cells = [f"`{name}`", classes, published]
            for as_in_thesis in (False, True):
                scores = evaluate(segmenter, dataset, frames, workers, as_in_thesis=as_in_thesis)
                pixel, mean, iou, *_ = scores.counts.summary().values()
                cells += [f"{pixel:.1f} / {mean:.1f}", f"{iou:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
