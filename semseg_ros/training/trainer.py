"""Training a model: features, the head, the classifier, then calibration."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import add
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from semseg_ros.common.array_types import Array
from semseg_ros.common.workers import SERIAL, Workers, silence_thread_pools
from semseg_ros.datasets.folder import Dataset
from semseg_ros.errors import FileError
from semseg_ros.evaluation.metrics import ConfusionCounts
from semseg_ros.forest.forest import WHOLE
from semseg_ros.frame import UNLABELLED
from semseg_ros.pipelines.classifier import Classifier
from semseg_ros.pipelines.mlp_stage import SegmentMlp, fit_heads, reduce_appearance
from semseg_ros.pipelines.model import PIPELINES, Card, Model
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example, TrainingSet
from semseg_ros.render.palette import class_colors
from semseg_ros.segmenter import temperature_scale
from semseg_ros.training.cache import Cache
from semseg_ros.training.examples import ExampleSource

MIN_FRAMES = 3  # Besides the validation frames: enough to cut folds.
CALIBRATION_STRIDE = 11  # Voxels.


def train(
    recipe: Recipe,
    dataset: Dataset,
    *,
    frames: int | None = None,
    threads: int = 2,
    cache: Path | None = None,
    backbone: Path | None = None,
) -> Model:
    """Train on the `train` split, or on that many `frames` spread evenly over it.

    The classifier never sees the validation frames, and gets beliefs about them only from heads
    that have not. So they can choose penalties, calibrate confidence and give a score.
    """
    silence_thread_pools()
    workers, rng = Workers(threads), np.random.default_rng(recipe.seed)
    label_set = dataset.label_set(recipe.classes)
    names, validation = _choose_frames(dataset, frames)
    store = Cache(cache)
    source = ExampleSource(dataset, label_set, recipe, store, backbone)
    examples = source.examples(names, workers)

    def unseen(example: Example) -> bool:
        return names[example.frame] in validation

    held_out = [example for example in examples if unseen(example) and example.variant == 0]
    seen = [e for e in examples if not unseen(e) and e.variant < recipe.variants]
    if not held_out or len({example.frame for example in seen}) < MIN_FRAMES:
        raise FileError(
            f"{dataset.folder} has too few frames: of {len(names)}, {len(validation)} are for "
            f"validation. Training needs 1 of those and {MIN_FRAMES} others, each with depth and "
            f"labels of the column {label_set.name!r}"
        )
    beliefs = None
    if recipe.head:
        data = [source.identity(name) for name in names], label_set.lookup.tobytes(), len(examples)
        looks = recipe.appearance_levels, recipe.appearance_components
        key = data, len(label_set.classes), recipe.head, recipe.folds, looks
        axes = None
        if recipe.appearance:
            axes = reduce_appearance(examples, recipe.appearance_components, workers)
        heads = store.get(key, partial(fit_heads, examples, recipe, workers))
        beliefs = SegmentMlp.from_heads(heads, axes, examples, recipe, workers)
    del examples
    store.trim()
    classifier = PIPELINES[recipe.pipeline].fit(TrainingSet(recipe, seen, held_out, rng, workers))
    sharpness, counts = _calibrate(classifier, held_out, workers)

    settled = recipe.model_dump()
    settled["classes"] = label_set.name
    if source.backbone:
        settled["appearance"]["sha256"] = source.backbone.sha256
    card = Card(
        recipe=Recipe.model_validate(settled),
        classes=label_set.classes,
        colors=class_colors(label_set.classes).tolist(),
        features=seen[0].description.names,
        usual_height=source.usual_height,
        sharpness=sharpness,
        dataset=dataset.settings.name,
        credit=dataset.settings.credit,
        frames=len(names),
        validation=counts.summary(),
    )
    return Model(card, beliefs, classifier)


def _choose_frames(dataset: Dataset, count: int | None) -> tuple[list[str], set[str]]:
    """All frames to use, and those of them to hold out: `val.txt`, or else the last fifth."""
    listed = dataset.split("val") if dataset.has_split("val") and not count else []
    names = list(dict.fromkeys(dataset.split("train", count) + listed))
    if dataset.has_split("test") and (leaked := sorted(set(names) & set(dataset.listed("test")))):
        raise FileError(
            f"{dataset.folder}: the frame {leaked[0]!r} is in test.txt but would be trained on; "
            "take it out of train.txt and val.txt, or out of test.txt"
        )
    return names, set(listed or names[len(names) * 4 // 5 :])


def _calibrate(
    classifier: Classifier, held_out: Sequence[Example], workers: Workers
) -> tuple[float, ConfusionCounts]:
    """The sharpness at which confidence best predicts a right label, and the scores with it."""

    def sample(example: Example) -> tuple[Array, Array]:
        description, truth = example.with_voxels(example.description)
        rows, table = classifier.predict(description, WHOLE, SERIAL)
        voxels = np.flatnonzero((rows >= 0) & (truth != UNLABELLED))[::CALIBRATION_STRIDE]
        return table[rows[voxels]], truth[voxels]

    def counts(sharpness: float) -> ConfusionCounts:
        parts = (
            ConfusionCounts.of(np.arange(len(t)), temperature_scale(p, sharpness), t)
            for p, t in samples
        )
        return reduce(add, parts)

    def squared_error(sharpness: float) -> float:
        return sum(
            float(
                np.square(
                    temperature_scale(p, sharpness).max(axis=1) - (p.argmax(axis=1) == t)
                ).sum()
            )
            for p, t in samples
        )

    samples = workers.map(sample, held_out)
    best = minimize_scalar(
        squared_error, bounds=(0.02, 5), method="bounded", options={"xatol": 3e-3}
    )
    return round(float(best.x), 3), counts(best.x)
