import numpy as np
import pytest
from support.scenes import rendered_features

from semseg_ros.common.workers import SERIAL
from semseg_ros.features.appearance import Patches
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.render.room import Room
from semseg_ros.training.mlp_folds import MlpExample, principal_axes, project_appearance


@pytest.fixture(scope="module")
def voxels():
    return build_voxel_graph(Room().render().frame)


@pytest.fixture(scope="module")
def features():
    return rendered_features(parents=[{}])


def reduced(voxels, features, patches, count):
    pooled = patches.pool(voxels, features.segments).astype(np.float16)
    examples = [MlpExample(features, pooled, truth=None)]
    axes = principal_axes(examples, count)
    project_appearance(examples, axes, SERIAL)
    return axes, examples[0].appearance


def noise(deviations):
    values = np.random.default_rng(0).normal(0, deviations, (16, 21, len(deviations)))
    return Patches(values.astype(np.float32), ((0, 1), (0, 1)))


def test_the_axes_are_those_that_vary_most(voxels, features):
    axes, _ = reduced(voxels, features, noise([0.1, 5, 0.1, 2, 0.1]), 2)
    assert np.linalg.norm(axes, axis=1) == pytest.approx([0, 1, 0, 1, 0], abs=0.05)


def test_training_and_inference_give_a_region_the_same_appearance(voxels, features):
    patches, segments = noise([1, 2, 3, 4]), features.segments
    axes, in_training = reduced(voxels, features, patches, 3)
    pooled = patches.along(axes).pool(voxels, segments)
    assert in_training.shape == (segments.region_count, 3)
    assert in_training == pytest.approx(segments.region_means(pooled), abs=0.01)
