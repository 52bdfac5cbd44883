"""The optional stage before any pipeline: heads that turn many features into class beliefs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.features.appearance import over_regions
from semseg_ros.features.backbone.weights import WIDTH
from semseg_ros.features.extraction import SegmentFeatures
from semseg_ros.forest.growing import class_weights
from semseg_ros.mlp.network import Mlp
from semseg_ros.mlp.training import fit_mlp
from semseg_ros.pipelines.model_files import with_prefix, without_prefix
from semseg_ros.pipelines.recipe import Recipe
from semseg_ros.pipelines.training_set import Example, folds_of

PATCH_HIDDEN = (128,)
AXES_SAMPLE = 50_000  # Segments that the principal axes of appearance are found from.


@dataclass(frozen=True)
class SegmentMlp:
    recipe: Recipe
    head: Mlp
    axes: Array | None  # The backbone's features times these are the appearance that heads take.
    patch_head: Mlp | None  # From appearance alone, for pixels without depth.

    def predict(self, description: SegmentFeatures) -> Array:
        return _predict(self.head, description, self.recipe)

    @classmethod
    def from_heads(
        cls,
        heads: list[Mlp],
        axes: Array | None,
        examples: Sequence[Example],
        recipe: Recipe,
        workers: Workers,
    ) -> SegmentMlp:
        """From `fit_heads`. Also gives each example the beliefs of a head that never saw it."""
        folds = folds_of(examples, recipe.folds)

        def believe(i: int) -> None:
            description = examples[i].description
            description.beliefs = _predict(heads[folds[i]], description, recipe)
            # Later stages read only the segments' own features.
            description.features = description.features[: description.count].copy()
            description.appearance = None

        workers.map(believe, [i for i, e in enumerate(examples) if e.variant < recipe.variants])
        return cls(recipe, heads[folds.max() + 1], axes, heads[-1] if recipe.appearance else None)

    def arrays(self) -> dict[str, Array]:
        arrays = with_prefix("head", self.head.arrays())
        if self.patch_head and self.axes is not None:
            arrays |= {"axes": self.axes} | with_prefix("patch_head", self.patch_head.arrays())
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Array], recipe: Recipe, features: int, classes: int
    ) -> SegmentMlp:
        assert recipe.head
        width = features * (1 + len(recipe.segments.parents))
        axes = patch_head = None
        if recipe.appearance:
            components = recipe.appearance_components
            width += components * len(recipe.appearance_levels)
            shape = WIDTH * len(recipe.appearance.taps), components
            axes = arrays["axes"].astype(np.float32).reshape(shape)
            sizes = [components, *PATCH_HIDDEN, classes]
            patch_head = Mlp.from_arrays(without_prefix("patch_head", arrays), sizes)
        sizes = [width, *recipe.head.hidden, classes]
        return cls(recipe, Mlp.from_arrays(without_prefix("head", arrays), sizes), axes, patch_head)


def reduce_appearance(examples: Sequence[Example], count: int, workers: Workers) -> Array:
    """Replace the backbone's features of each segment by `count` components for each region.

    Returns the axes of those components as columns: the ones along which segments vary most.
    """
    descriptions = [example.description for example in examples]
    stride = sum(description.count for description in descriptions) // AXES_SAMPLE + 1
    sample = np.concatenate([np.asarray(d.appearance)[::stride] for d in descriptions])
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -count:].astype(np.float32)

    def reduce(description: SegmentFeatures) -> None:
        assert description.appearance is not None
        components = over_regions(description.appearance @ axes, description.segments)
        description.appearance = components.astype(np.float16)

    workers.map(reduce, descriptions)
    return axes


def fit_heads(examples: Sequence[Example], recipe: Recipe, workers: Workers) -> list[Mlp]:
    """A head without each fold, one on everything, then perhaps one on appearance alone."""
    settings = recipe.head
    assert settings
    levels, features, appearance = _joined_tables([example.description for example in examples])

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

    def train(job: int) -> Mlp:
        rows_of, fold, chosen = jobs[job]
        rng = np.random.default_rng([recipe.seed, job])
        rows = np.flatnonzero(folds != fold)
        return progress.step(fit_mlp(rows_of, masses, rows, chosen, rng))

    with Progress("heads", len(jobs)) as progress:
        return workers.map(train, range(len(jobs)))


def _blocks(
    levels: Array, features: Array, appearance: Array | None, recipe: Recipe
) -> list[tuple[Array, Array]]:
    """The head's inputs in order, each as a table and the row of it for every segment."""
    blocks = [(features, regions) for regions in levels.T]
    if appearance is not None:
        blocks += [(appearance, levels[:, level]) for level in recipe.appearance_levels]
    return blocks


def _predict(head: Mlp, description: SegmentFeatures, recipe: Recipe) -> Array:
    """Segments share their parents, so each region goes through the first layer only once."""
    levels, weights = description.segments.levels, head.weights[0]
    products = np.zeros((len(levels), weights.shape[1]), np.float32)
    for table, rows in _blocks(levels, description.features, description.appearance, recipe):
        own, weights = np.split(weights, [table.shape[1]])
        first, last = rows.min(), rows.max()
        products += (table[first : last + 1] @ own).take(rows - first, axis=0)
    return head.onward(products)[-1]


def _joined_tables(descriptions: Sequence[SegmentFeatures]) -> tuple[Array, Array, Array | None]:
    """Levels, features and appearance over all frames, so that a batch can mix them."""
    starts = np.cumsum([0, *(len(d.features) for d in descriptions)])[:-1]
    levels = [d.segments.levels + np.int32(s) for d, s in zip(descriptions, starts, strict=True)]
    appearance = None if descriptions[0].appearance is None else _joined(descriptions, "appearance")
    return np.concatenate(levels), _joined(descriptions, "features"), appearance


def _joined(descriptions: Sequence[SegmentFeatures], field: str) -> Array:
    """One array of that field's rows, which the descriptions then view in place of their own."""
    first = getattr(descriptions[0], field)
    ends = np.cumsum([len(getattr(description, field)) for description in descriptions])
    joined = np.empty((ends[-1], first.shape[1]), first.dtype)
    for description, end in zip(descriptions, ends, strict=True):
        own = getattr(description, field)
        joined[end - len(own) : end] = own
        setattr(description, field, joined[end - len(own) : end])
    return joined
