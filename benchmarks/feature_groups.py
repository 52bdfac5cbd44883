"""What each feature group earns in a recipe's MLP, on the validation frames.

One MLP learns on the other training frames while groups are hidden from it at random, so it can
do without any. It is then scored without each in turn. That is far less noisy than 14 trainings.
"""

import argparse
from pathlib import Path

import numpy as np

from semseg_ros.common.workers import SERIAL, silence_thread_pools
from semseg_ros.datasets.folder import Dataset
from semseg_ros.evaluation.metrics import ConfusionCounts
from semseg_ros.features.extraction import FEATURE_GROUPS, extract_features
from semseg_ros.forest.growing import class_weights
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.mlp.training import fit_mlp
from semseg_ros.render.room import Room
from semseg_ros.segments.hierarchy import SegmentSettings, build_segments
from semseg_ros.training.cache import Cache, default_folder
from semseg_ros.training.examples import ExampleSource
from semseg_ros.training.recipe_files import read_recipe

HIDDEN_SHARE = 0.08  # How often a group is hidden from a sample.
EPOCHS = 1


def group_of_each_feature():
    view = Room().render()
    voxels = build_voxel_graph(view.frame)
    segments = build_segments(voxels, SegmentSettings())
    sizes = [
        len(extract_features(voxels, segments, view.ground, [name], with_pairs=False).names)
        for name in FEATURE_GROUPS
    ]
    return np.repeat(np.arange(len(sizes)), sizes)


def joined(examples):
    """The regions' features, each segment's region at each level, and its class counts."""
    starts = np.cumsum([0] + [len(each.features.values) for each in examples[:-1]])
    levels = [e.features.segments.levels + at for e, at in zip(examples, starts, strict=True)]
    return (
        np.concatenate([each.features.values for each in examples]),
        np.concatenate(levels),
        np.concatenate([each.truth.class_counts for each in examples]),
    )


def print_ablation(training, validation, settings):
    groups, rng = group_of_each_feature(), np.random.default_rng(0)
    mean = training[0][::101].mean(axis=0, dtype=np.float32)

    def inputs(features, levels, shown):
        centered = features[levels] - mean
        centered *= shown[..., None, groups]
        return centered.reshape(len(levels), -1)

    def training_inputs(rows):
        shown = rng.random((len(rows), len(FEATURE_GROUPS))) >= HIDDEN_SHARE
        return inputs(training[0], training[1][rows], shown)

    counts = training[2] * class_weights(training[2].sum(axis=0, dtype=float), settings.balance)
    mlp = fit_mlp(training_inputs, counts, np.arange(len(counts)), settings, rng)

    features, levels, truth = validation
    segments, classes = np.nonzero(truth)
    voxels = truth[segments, classes].astype(int)
    rows, labels = np.repeat(segments, voxels), np.repeat(classes, voxels).astype(np.uint8)
    print("| without | pixel / class accuracy | mean IoU |\n| --- | --- | --- |")
    for index, name in enumerate(["nothing", *FEATURE_GROUPS], -1):
        table = mlp.predict(inputs(features, levels, np.arange(len(FEATURE_GROUPS)) != index))
        pixel, mean_class, iou, *_ = ConfusionCounts.of(rows, table, labels).summary().values()
        print(f"| `{name}` | {pixel:.1f} / {mean_class:.1f} | {iou:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="NYU Depth v2 as a dataset folder")
    dataset = Dataset(parser.parse_args().dataset)
    silence_thread_pools()
    changes = {"features": tuple(FEATURE_GROUPS), "variants": 1, "head_variants": 6}
    recipe = read_recipe("3def").model_copy(update=changes)
    source = ExampleSource(dataset, dataset.label_set("nyu13"), recipe, Cache(default_folder()))
    held_out = dataset.split("val")
    names = [name for name in dataset.split("train") if name not in held_out]
    training = joined(source.examples(names, SERIAL))
    validation = joined([e for e in source.examples(held_out, SERIAL) if e.truth.variant == 0])
    print_ablation(training, validation, recipe.head.model_copy(update={"epochs": EPOCHS}))


if __name__ == "__main__":
    main()
