"""pydensecrf, the reference for our dense CRF, and inputs to give to both."""

import numpy as np
from scipy.special import log_softmax

from semseg_ros.common.array_types import Array
from semseg_ros.crf.mean_field import DenseCrfParameters
from semseg_ros.frame import Frame
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.geometry.voxel_graph import build_voxel_graph


def problem(frame: Frame, classes: int) -> tuple[list[Array], Array]:
    """A frame's points, normals and colours, and random log-probabilities for each 30 cm cube."""
    grid = build_voxel_graph(frame)
    voxels = [array[grid.occupied()] for array in (grid.points, grid.normals, grid.lab)]
    cubes, count = number_cells(voxels[0], 0.3)
    scores = np.random.default_rng(0).normal(size=(count, classes))
    return voxels, log_softmax(scores, axis=1).astype(np.float32)[cubes]


def infer(
    features: tuple[Array, Array],
    log_probabilities: Array,
    parameters: DenseCrfParameters,
    iterations: int,
) -> Array:
    """NxC marginals, with the kernels' features as `Widths.features` gives them."""
    from pydensecrf.densecrf import DenseCRF

    prior = parameters.unary_scale * log_probabilities + parameters.bias
    crf = DenseCRF(*prior.shape)
    crf.setUnaryEnergy(np.ascontiguousarray(-prior.T))
    crf.addPairwiseEnergy(features[0], parameters.smoothness_weight)
    crf.addPairwiseEnergy(features[1], parameters.appearance_weight * parameters.compatibility)
    return np.asarray(crf.inference(iterations)).T
