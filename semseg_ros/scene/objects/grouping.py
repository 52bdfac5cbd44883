"""Which samples make up one object: connect, join, split, and drop outliers."""

import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, Int32Array, UInt8Array
from semseg_ros.geometry.outlines import FORWARD, VERTICAL, outlines_of
from semseg_ros.scene.objects.class_priors import PriorTable
from semseg_ros.scene.objects.corners import split_corners
from semseg_ros.scene.objects.joining import join_parts
from semseg_ros.scene.objects.parts import find_parts, occlusion_links
from semseg_ros.scene.objects.point_groups import keep_groups, sums_and_sizes
from semseg_ros.scene.objects.samples import PixelSamples
from semseg_ros.scene.objects.seams import split_at_seams
from semseg_ros.scene.objects.splitting import split_groups

_MIN_SAMPLES = 8
_MIN_STANDING_HEIGHT = 0.25  # m that furniture on the floor must reach.
_SEAM_ROUNDS = 5
_SPLIT_ROUNDS = 3


def group_samples(
    samples: PixelSamples, priors: PriorTable, camera_height: float
) -> tuple[Int32Array, UInt8Array]:
    """The object of each sample (flat; -1 for none) and each object's label."""
    points = samples.points.reshape(-1, 3)
    groups, labels = find_parts(samples, priors)
    outlines = outlines_of(points, groups, len(labels))
    links = occlusion_links(samples, groups, labels)
    join_parts(groups, outlines, labels, links, priors)

    cameras = np.zeros((len(labels), 3))
    origins = split_corners(points, groups, outlines, priors.max_length[labels], cameras)
    if len(origins):
        labels = np.append(labels, labels[origins])
        outlines = outlines_of(points, groups, len(labels))

    for _ in range(_SEAM_ROUNDS):
        origins = split_at_seams(samples, groups, outlines, priors.min_width[labels])
        if not len(origins):
            break
        labels = np.append(labels, labels[origins])
        outlines = outlines_of(points, groups, len(labels))

    for _ in range(_SPLIT_ROUNDS):
        origins = split_groups(points, groups, outlines, priors.max_length[labels], samples.spacing)
        if not len(origins):
            break
        labels = np.append(labels, labels[origins])
        outlines = outlines_of(points, groups, len(labels))

    top_heights = outlines[:, FORWARD, VERTICAL] + camera_height
    kept = _are_plausible(samples, groups, labels, top_heights, priors)
    keep_groups(groups, kept)
    return groups, labels[kept]


def _are_plausible(
    samples: PixelSamples,
    groups: Int32Array,
    labels: UInt8Array,
    top_heights: Float32Array,
    priors: PriorTable,
) -> BoolArray:
    """Whether each group is large and tall enough for an object of its class."""
    weights = np.square(samples.depth) * samples.confidence
    weight_sums, sizes = sums_and_sizes(weights.ravel(), groups, len(labels))
    areas = weight_sums * samples.spacing**2
    is_large = (areas >= priors.min_area[labels]) & (sizes >= _MIN_SAMPLES)
    is_tall = top_heights > _MIN_STANDING_HEIGHT
    return is_large & (is_tall | ~priors.stands_on_floor[labels])
