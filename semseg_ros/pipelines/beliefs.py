"""The optional stage before any pipeline: heads that turn many features into class beliefs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from semseg_ros.features.backbone.weights import WIDTH
from semseg_ros.features.description import Description, stack_levels
from semseg_ros.features.head import Head, fit_head
from semseg_ros.forest.growing import class_weights
from semseg_ros.kernels import Array, Workers
from semseg_ros.pipelines.base import Example, folds_of, nested, part
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.progress import Progress

PATCH_HIDDEN = (128,)


@dataclass(frozen=True)
class Beliefs:
    recipe: Recipe
    head: Head
    patch_head: Head | None  # From appearance alone, for pixels without depth.

    def predict(self, description: Description) -> Array:
        return self.head.predict(_head_inputs(description, self.recipe))

    @classmethod
    def from_heads(
        cls, heads: list[Head], examples: Sequence[Example], recipe: Recipe, workers: Workers
    ) -> Beliefs:
        """From `fit_heads`. Also gives each example the beliefs of a head that never saw it."""
        folds = folds_of(examples, recipe.folds)

        def believe(i: int) -> None:
            description = examples[i].description
            description.beliefs = heads[folds[i]].predict(_head_inputs(description, recipe))
            # Later stages read only the segments' own features.
            description.features = description.features[: description.count].copy()
            description.appearance = None

        workers.map(believe, [i for i, e in enumerate(examples) if e.variant < recipe.variants])
        return cls(recipe, heads[folds.max() + 1], heads[-1] if recipe.appearance else None)

    def arrays(self) -> dict[str, Array]:
        patches = nested("patch_head", self.patch_head.arrays()) if self.patch_head else {}
        return nested("head", self.head.arrays()) | patches

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, features: int, classes: int
    ) -> Beliefs:
        assert recipe.head
        appearance = WIDTH * len(recipe.appearance.taps) if recipe.appearance else 0
        width = features * (1 + len(recipe.segments.parents))
        patch_head = None
        if appearance:
            width = features + appearance * len(recipe.appearance_levels)
            sizes = [appearance, *PATCH_HIDDEN, classes]
            patch_head = Head.from_arrays(part("patch_head", arrays), sizes)
        sizes = [width, *recipe.head.hidden, classes]
        return cls(recipe, Head.from_arrays(part("head", arrays), sizes), patch_head)


def fit_heads(examples: Sequence[Example], recipe: Recipe, workers: Workers) -> list[Head]:
    """A head without each fold, one on everything, then perhaps one on appearance alone."""
    settings = recipe.head
    assert settings
    levels, features, appearance = _joined_tables([example.description for example in examples])

    def all_inputs(rows: Array) -> Array:
        return _gathered(levels[rows], features, appearance, recipe)

    def appearance_alone(rows: Array) -> Array:
        assert appearance is not None
        return appearance[levels[rows, 0]].astype(np.float32)

    masses = np.concatenate([example.truth for example in examples])
    masses *= class_weights(masses.sum(axis=0, dtype=np.float64), settings.balance)
    folds = np.repeat(folds_of(examples, recipe.folds), [len(e.truth) for e in examples])
    jobs = [(all_inputs, fold, settings) for fold in range(folds.max() + 2)]
    if recipe.appearance:
        small = settings.model_copy(update={"hidden": PATCH_HIDDEN, "epochs": 1})
        jobs.append((appearance_alone, folds.max() + 2, small))

    def train(job: int) -> Head:
        rows_of, fold, chosen = jobs[job]
        rng = np.random.default_rng([recipe.seed, job])
        return progress.step(fit_head(rows_of, masses, np.flatnonzero(folds != fold), chosen, rng))

    with Progress("heads", len(jobs)) as progress:
        return workers.map(train, range(len(jobs)))


def _head_inputs(description: Description, recipe: Recipe) -> Array:
    levels = description.segments.levels
    return _gathered(levels, description.features, description.appearance, recipe)


def _gathered(levels: Array, features: Array, appearance: Array | None, recipe: Recipe) -> Array:
    """Features at every level; or, where there is appearance, that and the segment's own."""
    if appearance is None:
        return stack_levels(features, levels)
    looks = stack_levels(appearance, levels[:, recipe.appearance_levels])
    return np.concatenate([features[levels[:, 0]], looks], axis=1, dtype=np.float32)


def _joined_tables(descriptions: Sequence[Description]) -> tuple[Array, Array, Array | None]:
    """Levels, features and appearance over all frames, so that a batch can mix them."""
    starts = np.cumsum([0, *(len(d.features) for d in descriptions)])[:-1]
    levels = [d.segments.levels + np.int32(s) for d, s in zip(descriptions, starts, strict=True)]
    appearance = None if descriptions[0].appearance is None else _joined(descriptions, "appearance")
    return np.concatenate(levels), _joined(descriptions, "features"), appearance


def _joined(descriptions: Sequence[Description], field: str) -> Array:
    """One array of that field's rows, which the descriptions then view in place of their own."""
    first = getattr(descriptions[0], field)
    ends = np.cumsum([len(getattr(description, field)) for description in descriptions])
    joined = np.empty((ends[-1], first.shape[1]), first.dtype)
    for description, end in zip(descriptions, ends, strict=True):
        own = getattr(description, field)
        joined[end - len(own) : end] = own
        setattr(description, field, joined[end - len(own) : end])
    return joined
