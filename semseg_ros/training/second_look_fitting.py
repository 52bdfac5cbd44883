"""Training the second look, on the things that out-of-fold probabilities suggest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.common.progress import Progress
from semseg_ros.common.workers import Workers
from semseg_ros.features.whitening import Whitening
from semseg_ros.pipelines.pixel_labels import temperature_scale
from semseg_ros.pipelines.second_look import (
    MIN_PROBABILITY,
    Crops,
    SecondLook,
    SecondLookSettings,
    SegmentedPhoto,
)
from semseg_ros.pipelines.training_set import Example
from semseg_ros.training.examples import ExampleSource

MIN_CROPS = 50  # With fewer, the second look changes nothing.
SHRINKAGE = 3  # Of the whitening; see `Whitening.fit`.
BIAS_PENALTY = 1
ITERATIONS = 80


class LabelledCrops(NamedTuple):
    descriptors: Float32Array
    first_look: Float32Array  # NxC mean probabilities.
    class_counts: Float32Array  # NxC voxels.


def train_second_look(
    source: ExampleSource,
    names: Sequence[str],
    examples: Sequence[Example],
    inverse_temperature: float,
    workers: Workers,
) -> SecondLook | None:
    """On the crops that inference would take of the frames as they were recorded.

    None for a recipe without a second look.
    """
    settings, backbone = source.recipe.second_look, source.backbone
    if not settings or not backbone:
        return None

    def of_frame(example: Example) -> LabelledCrops:
        voxels, inputs, _ = example.with_voxels()
        segments = inputs.segments
        probabilities = temperature_scale(inputs.voted(source.recipe), inverse_temperature)
        rgb = source.dataset.read(names[example.truth.frame]).frame.rgb
        photo = SegmentedPhoto(rgb, voxels, segments)
        crops = Crops.of(backbone, settings, source.label_set.classes, photo, probabilities)
        members = np.array(crops.things, np.float32).reshape(-1, segments.count)
        shares = members * segments.sizes / (members @ segments.sizes)[:, None]
        found = LabelledCrops(
            descriptors=crops.descriptors,
            first_look=shares @ probabilities,
            class_counts=members @ example.truth.class_counts,
        )
        return progress.step(found)

    originals = [example for example in examples if example.truth.variant == 0]
    with Progress("crops", len(originals)) as progress:
        by_frame = workers.map(of_frame, originals)
    crops = LabelledCrops(*map(np.concatenate, zip(*by_frame, strict=True)))
    return fit_second_look(crops, settings)


def fit_second_look(crops: LabelledCrops, settings: SecondLookSettings) -> SecondLook:
    """Minimise the cross entropy, with a penalty that favours the first look."""
    is_labelled = crops.class_counts.any(axis=1)
    descriptors, first_look, class_counts = (values[is_labelled] for values in crops)
    width, classes = descriptors.shape[1], first_look.shape[1]
    if len(descriptors) < MIN_CROPS:
        return SecondLook(np.zeros((width, classes), np.float32), np.zeros(classes, np.float32), 1)
    whitening = Whitening.fit(descriptors, SHRINKAGE)
    inputs = np.column_stack([whitening.apply(descriptors), np.ones(len(descriptors), np.float32)])
    penalties = np.append(np.full(width, settings.penalty), BIAS_PENALTY)[:, None]
    logarithms = np.log(first_look + np.float32(MIN_PROBABILITY))
    targets = class_counts / class_counts.sum(axis=1, keepdims=True)
    # The trust's gradient is far larger than the weights', which would slow the optimiser.
    trust_step = np.float32(1 / (1 + logarithms.std()))

    def loss_and_gradient(parameters: Float64Array) -> tuple[float, Float64Array]:
        weights = parameters[1:].reshape(-1, classes).astype(np.float32)
        trust = np.float32(1 + trust_step * parameters[0])
        predicted = log_softmax(trust * logarithms + inputs @ weights, axis=1)
        errors = np.exp(predicted) - targets
        loss = (penalties * weights**2).sum() / 2 - (targets * predicted).sum(dtype=np.float64)
        trust_gradient = trust_step * (errors * logarithms).sum(dtype=np.float64)
        return loss, np.append(trust_gradient, inputs.T @ errors + penalties * weights)

    start = np.zeros(1 + (width + 1) * classes)
    options = {"maxiter": ITERATIONS}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    fitted = best[1:].reshape(-1, classes).astype(np.float32)
    weights = whitening.matrix @ fitted[:-1]
    biases = fitted[-1] - whitening.mean @ weights
    return SecondLook(weights=weights, biases=biases, trust=float(1 + trust_step * best[0]))
