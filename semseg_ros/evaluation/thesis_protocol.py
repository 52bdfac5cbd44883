"""Scoring as the thesis's released code does, which is kinder than scoring every pixel blind."""

from dataclasses import replace

import numpy as np

from semseg_ros.common.array_types import UInt8Array
from semseg_ros.errors import ModelError
from semseg_ros.frame import MAX_DEPTH, UNLABELLED, Frame, Ground
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.segmenter import PreparedFrame, Segmenter
from semseg_ros.segments.hierarchy import build_segments

FLOOR_CLASSES = ("floor", "ground")
MIN_FLOOR_VOXELS = 50
FIT_ROUNDS = 2
INLIER_SHARE = 0.8  # Of the floor's voxels, which the next round is fitted to.
MIN_UP_COSINE = 0.9  # A plane further from the estimated one was fitted to a mere strip of floor.


def segment_as_in_thesis(
    segmenter: Segmenter, frame: Frame, truth: UInt8Array
) -> tuple[Segmentation, UInt8Array]:
    """The labels from the true floor's plane, and the truth without pixels outside all segments."""
    floors = [label for label, name in enumerate(segmenter.classes) if name in FLOOR_CLASSES]
    if not floors:
        raise ModelError(f"the thesis's protocol needs a floor class, which {segmenter.name} lacks")
    prepared = segmenter.prepare(frame)
    prepared = replace(prepared, ground=_true_ground(prepared, truth, floors[0]))
    segments = build_segments(prepared.voxels, segmenter.model.card.recipe.segments)
    in_segment = prepared.voxels.to_pixels(segments.of_voxel, frame.depth) >= 0
    return segmenter.segment(prepared), np.where(in_segment, truth, np.uint8(UNLABELLED))


def _true_ground(prepared: PreparedFrame, truth: UInt8Array, floor: int) -> Ground:
    """The plane through the voxels that truly are floor. With too few, the estimated ground."""
    voxels, estimated = prepared.voxels, prepared.ground
    is_floor = (voxels.sample(truth, UNLABELLED) == floor) & (voxels.inverse_depth > 0)
    points = voxels.points[is_floor].astype(np.float64)
    if len(points) < MIN_FLOOR_VOXELS:
        return estimated
    for _ in range(FIT_ROUNDS):
        center = points.mean(axis=0)
        normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
        distances = np.abs((points - center) @ normal)
        points = points[distances <= np.quantile(distances, INLIER_SHARE)]
    up = normal * np.sign(normal @ estimated.up)
    height = -float(center @ up)
    is_plausible = up @ estimated.up > MIN_UP_COSINE and 0 <= height <= MAX_DEPTH
    return Ground(up, height) if is_plausible else estimated
