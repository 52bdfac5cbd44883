from dataclasses import replace

import numpy as np
import pytest

from semseg_ros.common.workers import SERIAL
from semseg_ros.features.appearance import Patches, over_regions
from semseg_ros.features.extraction import FrontEndSettings, extract_features
from semseg_ros.pipelines.mlp_stage import reduce_appearance
from semseg_ros.pipelines.training_set import Example
from semseg_ros.render.room import Room


@pytest.fixture(scope="module")
def description():
    return extract_features(
        Room().render().frame, FrontEndSettings(segments={"parents": [{}]}), 1.3
    )


def reduced(description, patches, count):
    pooled = patches.pool(description.voxels, description.segments).astype(np.float16)
    example = Example(0, 0, replace(description, appearance=pooled), None, None)
    return reduce_appearance([example], count, SERIAL), example.description.appearance


def noise(deviations):
    values = np.random.default_rng(0).normal(0, deviations, (16, 21, len(deviations)))
    return Patches(values.astype(np.float32), ((0, 1), (0, 1)))


def test_the_axes_are_those_that_vary_most(description):
    axes, _ = reduced(description, noise([0.1, 5, 0.1, 2, 0.1]), 2)
    assert np.linalg.norm(axes, axis=1) == pytest.approx([0, 1, 0, 1, 0], abs=0.05)


def test_training_and_inference_give_a_region_the_same_appearance(description):
    patches, segments = noise([1, 2, 3, 4]), description.segments
    axes, in_training = reduced(description, patches, 3)
    pooled = patches.along(axes).pool(description.voxels, segments)
    assert in_training.shape == (segments.regions, 3)
    assert in_training == pytest.approx(over_regions(pooled, segments), abs=0.01)
