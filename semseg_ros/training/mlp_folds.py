"""Training the MLP stage, fold by fold.

The classifier after the MLP must learn how it errs on new frames. So each of its examples gets
the probabilities of an MLP that never saw that frame.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semseg_ros.common.array_types import (
    Float16Array,
    Float32Array,
    FloatArray,
    Int32Array,
    Int64Array,
)
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.forest.growing import class_weights
from semseg_ros.mlp.network import Mlp
from semseg_ros.mlp.training import MlpSettings, fit_mlp
from semseg_ros.pipelines.appearance_stage import PATCH_HIDDEN
from semseg_ros.pipelines.classifier_input import ClassifierInput
from semseg_ros.pipelines.mlp_stage import SegmentMlp, input_blocks
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example, Truth, assign_folds

AXES_SAMPLE = 50_000  # Segments that the principal axes of appearance are found from.


@dataclass(frozen=True)
class MlpExample:
    features: SegmentFeatures
    # The backbone's features of each segment. After `project_appearance`, their principal
    # components for each region. It has no columns in a recipe without a backbone.
    appearance: Float16Array
    truth: Truth


class TrainedMlps(NamedTuple):
    without_fold: list[Mlp]
    final: Mlp  # On all examples.
    on_patches: Mlp | None  # From appearance alone, in a recipe with a backbone.


def principal_axes(examples: Sequence[MlpExample], count: int) -> Float32Array:
    """As columns, the directions in which the segments' appearance varies most."""
    stride = sum(len(example.appearance) for example in examples) // AXES_SAMPLE + 1
    sample = np.concatenate([example.appearance[::stride] for example in examples])
    _, ascending_axes = np.linalg.eigh(np.cov(sample.T))
    return ascending_axes[:, -count:].astype(np.float32)


def project_appearance(examples: list[MlpExample], axes: Float32Array, workers: Workers) -> None:
    """Replace each example, so that the backbone's large features are freed one by one."""

    def project(index: int) -> None:
        example = examples[index]
        components = example.features.segments.region_means(example.appearance @ axes)
        examples[index] = replace(example, appearance=components.astype(np.float16))

    workers.map(project, range(len(examples)))


def fit_mlps(
    examples: list[MlpExample], recipe: Recipe, settings: MlpSettings, workers: Workers
) -> TrainedMlps:
    levels, features, appearance = _join_tables(examples, with_appearance=bool(recipe.appearance))
    truths = [example.truth for example in examples]
    class_counts = np.concatenate([truth.class_counts for truth in truths])
    class_counts *= class_weights(class_counts.sum(axis=0, dtype=np.float64), settings.balance)
    folds = np.repeat(assign_folds(truths, recipe.folds), [len(t.class_counts) for t in truths])
    fold_count = int(folds.max()) + 1

    def all_inputs(rows: Int64Array) -> Float32Array:
        looks = appearance if recipe.appearance else None
        blocks = input_blocks(levels[rows], features, looks, recipe.appearance_levels)
        return np.concatenate([table[at] for table, at in blocks], axis=1, dtype=np.float32)

    def appearance_alone(rows: Int64Array) -> Float32Array:
        return appearance[levels[rows, 0]].astype(np.float32)

    # Job n leaves out fold n. The last jobs have no fold of their number, and so use all rows.
    jobs: list[tuple[Callable[[Int64Array], Float32Array], MlpSettings]]
    jobs = [(all_inputs, settings)] * (fold_count + 1)
    if recipe.appearance:
        small = settings.model_copy(update={"hidden": PATCH_HIDDEN, "epochs": 1})
        jobs.append((appearance_alone, small))

    def fit(job: int) -> Mlp:
        inputs_of, job_settings = jobs[job]
        rng = np.random.default_rng([recipe.seed, job])
        rows = np.flatnonzero(folds != job)
        return progress.step(fit_mlp(inputs_of, class_counts, rows, job_settings, rng))

    with Progress("MLPs", len(jobs)) as progress:
        mlps = workers.map(fit, range(len(jobs)))
    return TrainedMlps(
        without_fold=mlps[:fold_count],
        final=mlps[fold_count],
        on_patches=mlps[-1] if recipe.appearance else None,
    )


def predict_out_of_fold(
    examples: Sequence[MlpExample], mlps: TrainedMlps, recipe: Recipe, workers: Workers
) -> list[Example]:
    """The classifier's examples. Variants that were made for the MLP alone are left out."""
    folds = assign_folds([example.truth for example in examples], recipe.folds)

    def predict(index: int) -> Example:
        features, truth = examples[index].features, examples[index].truth
        mlp = SegmentMlp(mlps.without_fold[folds[index]], recipe.appearance_levels)
        appearance = examples[index].appearance if recipe.appearance else None
        probabilities = mlp.predict(features, appearance)
        # A classifier after an MLP does not read the parents' rows, so they can be freed.
        of_segments = replace(features, values=features.values[: features.segments.count].copy())
        return Example(ClassifierInput(of_segments, probabilities), truth)

    wanted = [i for i, example in enumerate(examples) if example.truth.variant < recipe.variants]
    return workers.map(predict, wanted)


def _join_tables(
    examples: list[MlpExample], *, with_appearance: bool
) -> tuple[Int32Array, FloatArray, FloatArray]:
    """Levels, features and appearance over all examples, so that a batch can mix frames.

    Each example is replaced by one that views these tables, which halves the memory.
    """
    regions = sum(len(example.features.values) for example in examples)
    features = np.empty((regions, len(examples[0].features.names)), np.float16)
    appearance = np.empty((regions, examples[0].appearance.shape[1]), np.float16)
    levels, start = [], 0
    for index, example in enumerate(examples):
        rows = slice(start, start + len(example.features.values))
        features[rows] = example.features.values
        if with_appearance:
            appearance[rows] = example.appearance
        levels.append(example.features.levels + np.int32(start))
        viewing = replace(example.features, values=features[rows])
        examples[index] = MlpExample(viewing, appearance[rows], example.truth)
        start = rows.stop
    return np.concatenate(levels), features, appearance
