"""Voxels to run the CRF on, and the exact sums that it approximates."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from semseg_ros.crf.mean_field import DenseCrfParameters


def striped_wall(count, classes):
    """Voxels on a 1 m square with a stripe for each class, and their classes."""
    generator = np.random.default_rng(count)
    points = generator.uniform([0, 0, 2], [1, 1, 2], (count, 3))
    truth = (points[:, 0] * classes).astype(np.uint8)
    normals = generator.normal([0, 0, -1], [0.02, 0.02, 0], (count, 3))
    lab = generator.normal(50, 2, (count, 3)) + truth[:, None] * [0, 6, 0]
    return [array.astype(np.float32) for array in (points, normals, lab)], truth


def guesses(truth, classes):
    """The log-probabilities of a classifier that errs on each voxel by itself."""
    noise = np.random.default_rng(0).normal(size=(len(truth), classes))
    return log_softmax(np.eye(classes)[truth] + noise, axis=1).astype(np.float32)


def uneven_parameters(classes):
    """Parameters in which no term is neutral."""
    generator = np.random.default_rng(classes)
    noise = generator.normal(0, 0.2, (classes, classes))
    matrix = (1 - np.eye(classes) + noise + noise.T).astype(np.float32)
    return DenseCrfParameters(
        1.2, generator.normal(0, 0.2, classes).astype(np.float32), 2.0, 1.5, matrix
    )


def exact_kernel(features):
    """The NxN matrix that a Lattice stands for."""
    kernel = np.exp(-cdist(features.T, features.T, "sqeuclidean") / 2)
    sums = kernel.sum(axis=0)
    return kernel / np.sqrt(np.outer(sums, sums))


def all_pairs(features, log_probabilities, parameters, iterations):
    smoothness, appearance = map(exact_kernel, features)
    potts = 1 - np.eye(len(parameters.bias))
    prior = parameters.unary_scale * log_probabilities + parameters.bias
    marginals = softmax(prior, axis=1)
    for _ in range(iterations):
        cost = parameters.smoothness_weight * smoothness @ marginals @ potts
        cost += parameters.appearance_weight * appearance @ marginals @ parameters.compatibility
        marginals = softmax(prior - cost, axis=1)
    return marginals
