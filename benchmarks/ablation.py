"""What each stage adds to the shipped models, on the test split."""

import argparse
from copy import copy
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

from semseg_ros import Segmentation, Segmenter
from semseg_ros.cli.options import add_threads, positive_int
from semseg_ros.common.workers import SERIAL, Workers
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.boundaries import BoundaryCounts
from semseg_ros.evaluation.metrics import ConfusionCounts
from semseg_ros.forest.forest import NO_PRUNING
from semseg_ros.frame import UNLABELLED
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.pipelines.mlp_only import MlpOnly
from semseg_ros.pipelines.model_files import shipped_models
from semseg_ros.pipelines.pixel_labels import pixel_probabilities
from semseg_ros.pipelines.rf_crf import RfCrf


class Unsmoothed:
    def predict(self, voxels, inputs, pruning, workers):
        return Prediction(inputs.segments.of_voxel, inputs.mlp_probabilities)


class Recorder:
    """Keeps what a classifier was given, so that the stages before it run only once."""

    def __init__(self, classifier):
        self.classifier = classifier

    def predict(self, voxels, inputs, pruning, workers):
        self.voxels, self.inputs = voxels, inputs
        return self.classifier.predict(voxels, inputs, pruning, workers)


def shorter_pipelines(model):
    """By title, the classifiers that stop before the model's own does."""
    stages = {}
    if model.mlp:
        stages["the MLP"] = Unsmoothed()
    if model.mlp and not isinstance(model.classifier, MlpOnly):
        stages["the MLP and the vote"] = MlpOnly(model.card.recipe)
    if isinstance(model.classifier, RfCrf):
        stages["the forest, without the CRF"] = replace(model.classifier, parameters=None)
    return stages


def score_stages(name, dataset, frames, workers):
    """For each stage's title, its summary with its boundary F1."""
    segmenter = Segmenter.load(name, threads=1)
    model = segmenter.model
    lookup = dataset.label_set(model.card.recipe.classes).lookup
    stages = shorter_pipelines(model)

    def score(frame_name):
        frame, raw_ids = dataset.read(frame_name)
        truth = np.where(frame.depth > 0, lookup.take(raw_ids), np.uint8(UNLABELLED))
        recorder, recording = Recorder(model.classifier), copy(segmenter)
        recording.model = replace(model, classifier=recorder)
        whole = recording.segment(frame)
        results = []
        for stage in stages.values():
            by_voxel = stage.predict(recorder.voxels, recorder.inputs, NO_PRUNING, SERIAL)
            rows, table = pixel_probabilities(by_voxel, recorder.voxels, frame.depth, None)
            results.append(
                Segmentation(
                    frame, whole.ground, whole.classes, whole.colors, rows=rows, table=table
                )
            )
        return [
            (
                ConfusionCounts.of(each.rows, each.table, truth),
                BoundaryCounts.of(each.labels, truth),
            )
            for each in [*results, whole]
        ]

    by_stage = zip(*workers.map(score, frames), strict=True)
    summaries = {}
    for title, by_frame in zip([*stages, "as shipped"], by_stage, strict=True):
        counts, boundaries = (reduce(add, each) for each in zip(*by_frame, strict=True))
        summaries[title] = counts.summary() | {"boundary_f1": boundaries.f1()}
    return summaries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="NYU Depth v2 as a dataset folder")
    parser.add_argument("--model", nargs="+", default=shipped_models(), help="default: all")
    parser.add_argument("--frames", type=positive_int, help="score only this many, evenly spread")
    add_threads(parser)
    arguments = parser.parse_args()
    dataset, workers = Dataset(arguments.dataset), Workers(arguments.threads)
    frames = dataset.split("test", arguments.frames)

    print("| model | stages | pixel / class | mean IoU | boundary F1 | calibration error |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in arguments.model:
        for title, scores in score_stages(name, dataset, frames, workers).items():
            pixel, mean, iou, _, calibration, boundary = scores.values()
            figures = f"{pixel:.1f} / {mean:.1f} | {iou:.1f} | {boundary:.1f} | {calibration:.1f}"
            print(f"| `{name}` | {title} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
