"""The optional stage before any pipeline: heads that turn many features into class beliefs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from semseg_ros.features.backbone.weights import WIDTH
from semseg_ros.features.description import Description
from semseg_ros.features.head import Head, fit_head
from semseg_ros.forest.growing import class_weights
from semseg_ros.kernels import Array, Workers
from semseg_ros.pipelines.base import Example, folds_of, nested, part
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.progress import Progress

PATCH_HIDDEN = (128,)
_CHUNK = 50_000  # Rows of appearance that are held as float32 at once.


@dataclass(frozen=True)
class Beliefs:
    recipe: Recipe
    head: Head
    patch_head: Head | None  # From appearance alone, for pixels without depth.

    def predict(self, description: Description) -> Array:
        return _predict(self.head, description, self.recipe)

    @classmethod
    def from_heads(
        cls, heads: list[Head], examples: Sequence[Example], recipe: Recipe, workers: Workers
    ) -> Beliefs:
        """From `fit_heads`. Also gives each example the beliefs of a head that never saw it."""
        folds = folds_of(examples, recipe.folds)

        def believe(i: int) -> None:
            description = examples[i].description
            description.beliefs = _predict(heads[folds[i]], description, recipe)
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
        width += appearance * len(recipe.appearance_levels)
        patch_head = None
        if appearance:
            sizes = [appearance, *PATCH_HIDDEN, classes]
            patch_head = Head.from_arrays(part("patch_head", arrays), sizes)
        sizes = [width, *recipe.head.hidden, classes]
        return cls(recipe, Head.from_arrays(part("head", arrays), sizes), patch_head)


def fit_heads(examples: Sequence[Example], recipe: Recipe, workers: Workers) -> list[Head]:
    """A head without each fold, one on everything, then perhaps one on appearance alone."""
    settings = recipe.head
    assert settings
    levels, features, appearance = _joined_tables([example.description for example in examples])
    axes = None
    if appearance is not None:
        axes, appearance = _principal_components(appearance, recipe.appearance_components)

    def all_inputs(rows: Array) -> Array:
        blocks = _blocks(levels[rows], features, appearance, recipe)
        return np.concatenate([table[own] for table, own in blocks], axis=1, dtype=np.float32)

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
        head = fit_head(rows_of, masses, np.flatnonzero(folds != fold), chosen, rng)
        if axes is not None:
            _fold_in(axes, head, len(recipe.appearance_levels) if rows_of is all_inputs else 1)
        return progress.step(head)

    with Progress("heads", len(jobs)) as progress:
        return workers.map(train, range(len(jobs)))


def _principal_components(appearance: Array, count: int) -> tuple[Array, Array]:
    """The `count` axes along which the rows vary most, as columns; and the rows along them."""
    sample = appearance[:: len(appearance) // _CHUNK + 1]
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -count:].astype(np.float32)
    components = np.empty((len(appearance), count), appearance.dtype)
    for start in range(0, len(appearance), _CHUNK):
        components[start : start + _CHUNK] = appearance[start : start + _CHUNK] @ axes
    return axes, components


def _fold_in(axes: Array, head: Head, levels: int) -> None:
    """Make a head whose inputs end in components at each level take the appearance itself."""
    others, looks = np.split(head.weights[0], [-levels * axes.shape[1]])
    head.weights[0] = np.vstack([others, *(axes @ part for part in np.split(looks, levels))])


def _blocks(
    levels: Array, features: Array, appearance: Array | None, recipe: Recipe
) -> list[tuple[Array, Array]]:
    """The head's inputs in order, each as a table and the row of it for every segment."""
    blocks = [(features, regions) for regions in levels.T]
    if appearance is not None:
        blocks += [(appearance, levels[:, level]) for level in recipe.appearance_levels]
    return blocks


def _predict(head: Head, description: Description, recipe: Recipe) -> Array:
    """Segments share their parents, so each region goes through the first layer only once."""
    levels, weights = description.segments.levels, head.weights[0]
    products = np.zeros((len(levels), weights.shape[1]), np.float32)
    for table, rows in _blocks(levels, description.features, description.appearance, recipe):
        own, weights = np.split(weights, [table.shape[1]])
        first, last = rows.min(), rows.max()
        products += (table[first : last + 1] @ own).take(rows - first, axis=0)
    return head.onward(products)[-1]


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
