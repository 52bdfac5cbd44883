"""What each stage after the head adds to a shipped 3DEF, on the test split."""

import argparse
from dataclasses import replace
from pathlib import Path

from semseg_ros import Segmenter
from semseg_ros.cli.options import add_threads
from semseg_ros.common.workers import Workers
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.scoring import evaluate
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.mlp_only import MlpOnly
from semseg_ros.training.cache import default_folder
from semseg_ros.training.recipe_files import read_recipe
from semseg_ros.training.trainer import train


class Unsmoothed:
    def predict(self, voxels, inputs, pruning, workers):
        return Prediction(inputs.segments.of_voxel, inputs.mlp_probabilities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="NYU Depth v2 as a dataset folder")
    parser.add_argument("--model", default="3def", help="3def or 3def_dino")
    add_threads(parser)
    arguments = parser.parse_args()
    dataset, workers = Dataset(arguments.dataset), Workers(arguments.threads)
    shipped = Segmenter.load(arguments.model).model

    def reduced(context, **forest_changes):
        recipe = read_recipe(arguments.model)
        forest = recipe.forest.model_copy(update=forest_changes)
        recipe = recipe.model_copy(update={"context": context, "blend": False, "forest": forest})
        return train(recipe, dataset, threads=arguments.threads, cache=default_folder())

    stages = {
        "the head alone": lambda: replace(shipped, classifier=Unsmoothed()),
        "the head, smoothed": lambda: replace(shipped, classifier=MlpOnly()),
        "the head, then a forest with unary tests": lambda: reduced(False, entangled_tests=0),
        "+ entangled tests": lambda: reduced(False),
        "+ context": lambda: reduced(True),
        "as shipped": lambda: shipped,
    }
    print("| stages | pixel / class accuracy | mean IoU | classifier ms |")
    print("| --- | --- | --- | --- |")
    for title, make in stages.items():
        segmenter = Segmenter(make(), title, threads=1)
        counts, seconds, *_ = evaluate(segmenter, dataset, dataset.split("test"), workers)
        pixel, mean, iou, *_ = counts.summary().values()
        print(
            f"| {title} | {pixel:.1f} / {mean:.1f} | {iou:.1f} | {1000 * seconds:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
