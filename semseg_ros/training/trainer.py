"""Training a model: features, the MLP, the classifier, then calibration."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semseg_ros.common.workers import Workers, silence_thread_pools
from semseg_ros.datasets.folder import Dataset
from semseg_ros.datasets.label_check import check_labels
from semseg_ros.errors import FileError
from semseg_ros.pipelines.appearance_stage import AppearanceStage
from semseg_ros.pipelines.classifier_input import NO_MLP, ClassifierInput
from semseg_ros.pipelines.mlp_stage import SegmentMlp
from semseg_ros.pipelines.model import CLASSIFIERS, Card, Model
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example, TrainingSet, Truth
from semseg_ros.render.palette import class_colors
from semseg_ros.training.cache import Cache
from semseg_ros.training.confidence import calibrate
from semseg_ros.training.examples import ExampleSource
from semseg_ros.training.mlp_folds import (
    fit_mlps,
    predict_out_of_fold,
    principal_axes,
    project_appearance,
)
from semseg_ros.training.second_look_fitting import train_second_look

MIN_FRAMES = 3  # Besides the validation frames: enough to cut folds.


class _Split(NamedTuple):
    names: list[str]  # All frames to use.
    validation: set[str]

    def is_held_out(self, truth: Truth) -> bool:
        return self.names[truth.frame] in self.validation and truth.variant == 0

    def is_trained_on(self, truth: Truth) -> bool:
        return self.names[truth.frame] not in self.validation


class _EarlyStages(NamedTuple):
    appearance: AppearanceStage | None
    mlp: SegmentMlp | None
    examples: list[Example]  # What the classifier after them sees.


def train(
    recipe: Recipe,
    dataset: Dataset,
    *,
    frames: int | None = None,
    threads: int = 2,
    cache: Path | None = None,
    backbone: Path | None = None,
    say: Callable[[str], object] = lambda _: None,
) -> Model:
    """Train on the `train` split, or on that many `frames` spread evenly over it.

    The classifier never sees the validation frames, and gets probabilities for them only from MLPs
    that have not. So they can choose penalties, calibrate confidence and give a score.
    With `refit`, the classifier that is kept is then fitted on them too. `say` takes warnings.
    """
    silence_thread_pools()
    workers, store = Workers(threads), Cache(cache)
    label_set = dataset.label_set(recipe.classes)
    split = _choose_frames(dataset, frames)
    check_labels(dataset, label_set, split.names, say)
    source = ExampleSource(dataset, label_set, recipe, store, backbone)

    appearance, mlp, examples = _fit_early_stages(source, split, store, workers)
    store.trim()
    training = TrainingSet(
        recipe=recipe,
        examples=[example for example in examples if split.is_trained_on(example.truth)],
        held_out=[example for example in examples if split.is_held_out(example.truth)],
        rng=np.random.default_rng(recipe.seed),
        workers=workers,
    )
    classifier = CLASSIFIERS[recipe.pipeline].fit(training)
    inverse_temperature, counts = calibrate(classifier, training.held_out, workers)
    if recipe.refit:
        classifier = CLASSIFIERS[recipe.pipeline].fit(replace(training, examples=examples))
    second_look = train_second_look(source, split.names, examples, inverse_temperature, workers)

    card = Card(
        recipe=_as_trained(source),
        classes=label_set.classes,
        colors=class_colors(label_set.classes).tolist(),
        features=examples[0].inputs.features.names,
        usual_height=source.usual_height,
        sharpness=inverse_temperature,
        dataset=dataset.settings.name,
        credit=dataset.settings.credit,
        frames=len(split.names),
        validation=counts.summary(),
        class_scores=counts.report(label_set.classes)["classes"],
    )
    return Model(
        card=card, appearance=appearance, mlp=mlp, classifier=classifier, second_look=second_look
    )


def _fit_early_stages(
    source: ExampleSource, split: _Split, store: Cache, workers: Workers
) -> _EarlyStages:
    """Extract the features, and fit the stages before the classifier that the recipe has."""
    recipe = source.recipe
    examples = source.examples(split.names, workers)
    _check_enough(source, split, [example.truth for example in examples])
    if not recipe.head:
        plain = [Example(ClassifierInput(e.features, NO_MLP), e.truth) for e in examples]
        return _EarlyStages(appearance=None, mlp=None, examples=plain)

    axes = None
    if recipe.appearance:
        axes = principal_axes(examples, recipe.appearance_components)
        project_appearance(examples, axes, workers)
    key = _mlp_cache_key(source, split.names)
    mlps = store.get(key, partial(fit_mlps, examples, recipe, recipe.head, workers))
    appearance = None
    if axes is not None and mlps.on_patches:
        appearance = AppearanceStage(axes, mlps.on_patches)
    return _EarlyStages(
        appearance=appearance,
        mlp=SegmentMlp(mlps.final, recipe.appearance_levels),
        examples=predict_out_of_fold(examples, mlps, recipe, workers),
    )


def _mlp_cache_key(source: ExampleSource, names: list[str]) -> object:
    """All that the MLPs depend on, besides the code."""
    recipe, label_set = source.recipe, source.label_set
    return (
        [source.cache_key(name) for name in names],
        (label_set.lookup.tobytes(), len(label_set.classes)),
        (recipe.variants + recipe.head_variants, recipe.rendered_rooms),
        (recipe.head, recipe.folds),
        (recipe.appearance_levels, recipe.appearance_components),
    )


def _choose_frames(dataset: Dataset, count: int | None) -> _Split:
    """The validation frames are those of `val.txt`, or else the last fifth."""
    listed = dataset.split("val") if dataset.has_split("val") and not count else []
    names = list(dict.fromkeys(dataset.split("train", count) + listed))
    test_names = dataset.listed("test") if dataset.has_split("test") else []
    if leaked := sorted(set(names) & set(test_names)):
        raise FileError(
            f"{dataset.folder}: the frame {leaked[0]!r} is in test.txt but would be trained on; "
            "take it out of train.txt and val.txt, or out of test.txt"
        )
    return _Split(names, validation=set(listed or names[len(names) * 4 // 5 :]))


def _check_enough(source: ExampleSource, split: _Split, truths: list[Truth]) -> None:
    trained_on = {
        truth.frame
        for truth in truths
        if split.is_trained_on(truth) and truth.variant < source.recipe.variants
    }
    if len(trained_on) < MIN_FRAMES or not any(map(split.is_held_out, truths)):
        raise FileError(
            f"{source.dataset.folder} has too few frames: of {len(split.names)}, "
            f"{len(split.validation)} are for validation. Training needs 1 of those and "
            f"{MIN_FRAMES} others, each with depth and labels of the column "
            f"{source.label_set.name!r}"
        )


def _as_trained(source: ExampleSource) -> Recipe:
    """The recipe, with the label set and the backbone's hash that training has settled."""
    settled = source.recipe.model_dump()
    settled["classes"] = source.label_set.name
    if source.backbone:
        settled["appearance"]["sha256"] = source.backbone.sha256
    return Recipe.model_validate(settled)
