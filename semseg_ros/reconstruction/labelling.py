"""From a scan's points to their labels, its objects and its map."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import ArrayLike

from semseg_ros.common.array_types import (
    Array,
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.jit import kernel
from semseg_ros.errors import FrameError, SettingsError
from semseg_ros.frame import UNLABELLED
from semseg_ros.reconstruction.overview import find_overview
from semseg_ros.reconstruction.rendering import pixels_of, render
from semseg_ros.reconstruction.scan_map import build_map
from semseg_ros.reconstruction.surfels import SurfacePatches, Surfels, tree_of
from semseg_ros.reconstruction.up import BELOW_LOWEST, find_floor, likely_ups, upright_rotation
from semseg_ros.reconstruction.views import CAMERA_HEIGHT, choose_views
from semseg_ros.scene.map.map_frame import MAX_COORDINATE, MapFrame
from semseg_ros.scene.map.semantic_map import SemanticMap
from semseg_ros.segmenter import Segmenter

MAX_VIEWS = 300
# An overview counts for several views, and gets others in proportion to what it does not show.
_OVERVIEW_WEIGHT, _MIN_OTHER_VIEWS, _VIEWS_FOR_ALL = 5.0, 4, 40
_MIN_POINTS = 1000
_MIN_EXTENT, _MAX_EXTENT = 0.3, 300.0  # m
_MAX_SPACING = 0.15  # m between points.
_MAX_SAMPLE = 100_000  # Points from which the scan's middle and extent are taken.
_MAX_BORROWING = 0.5  # m. A surfel in no view takes the labels of one that is this near.
# Where the shape leaves up in doubt, the model's confidence in a few views helps to decide.
_DOUBTFUL_ODDS, _MAX_TRIED_UPS, _TRIAL_VIEWS, _TRIAL_SPACING = 5.0, 3, 3, 1.0
_CONFIDENCE_WEIGHT = 20.0  # Log odds.


@dataclass(frozen=True, eq=False)
class LabelledScan:
    labels: UInt8Array  # One for each point; 255 where it has no position, or is far from any view.
    confidence: Float32Array
    up: Float32Array  # In the scan's frame.
    floor: float  # A point p stands `p @ up - floor` above the floor.
    has_floor: bool  # Otherwise none was scanned, and `floor` is a guess.
    views: int
    seen_share: float  # Of the points, in at least one view.
    map: SemanticMap  # Its coordinates are the scan's, less `map_origin`.
    map_origin: Float64Array  # Zero, unless the scan lies too far out for a map.


def label_scan(
    points: FloatArray,
    rgb: UInt8Array,
    segmenter: Segmenter,
    *,
    up: ArrayLike | None = None,
    frame_id: str = "map",
    max_views: int = MAX_VIEWS,
    threads: int = 2,
    progress: Callable[[list[Float64Array]], Iterable[Float64Array]] = iter,
) -> LabelledScan:
    """Label Nx3 points, in metres and in any order, by their Nx3 uint8 colours.

    `progress` may wrap the list of views, as tqdm does.
    """
    # Thin the scan, around an origin that leaves float32 its precision.
    usable, middle = _usable_points(points, rgb)
    centered = (points[usable] - middle).astype(np.float32)
    surfels, surfel_of_point = Surfels.of(centered, rgb[usable], threads)
    _check_density(surfels)
    patches = SurfacePatches.of(surfels, threads)

    # Find up and the floor.
    upright = upright_rotation(
        _find_up(surfels, patches, segmenter) if up is None else _checked(up)
    )
    surfels, patches = surfels.rotated(upright), patches.rotated(upright)
    floor = find_floor(patches)

    # Label views from inside, and sum their class probabilities in the surfels that they show.
    overview = find_overview(surfels)
    if overview is not None and not floor.share:
        floor = floor._replace(z=min(floor.z + BELOW_LOWEST, overview.pose[2, 3] - CAMERA_HEIGHT))
    views = choose_views(patches, floor.z)
    if overview is not None:
        count = max(_MIN_OTHER_VIEWS, round(_VIEWS_FOR_ALL * (1 - overview.shown)))
        views = chain([overview.pose], islice(views, count))
    poses = list(islice(views, max_views))
    if not poses:
        raise FrameError("no place inside the scan has a view of it: is it of a room, in metres?")
    origin = np.round(middle, -2) * (np.abs(middle).max() > MAX_COORDINATE - 2 * _MAX_EXTENT)
    to_map = np.eye(4)
    to_map[:3, :3], to_map[:3, 3] = upright.T, middle - origin
    sums = np.zeros((len(surfels.points), len(segmenter.classes)), np.float32)
    frames = []
    for pose in progress(poses):
        result = segmenter.segment(render(surfels, pose, floor.z))
        pixels = pixels_of(surfels, pose, result.frame.depth)
        # The fuller a view is, the more context the model has.
        weight = float(np.mean(result.frame.depth > 0))
        if overview is not None and pose is overview.pose:
            weight *= _OVERVIEW_WEIGHT
        _add_votes(pixels, result.rows.ravel(), result.table, weight, sums)
        frames.append(MapFrame.of(result, to_map @ pose))
    is_seen = sums.max(axis=1) > 0
    probabilities = _completed(sums, is_seen, surfels.points, threads)

    # Hand each point its surfel's label.
    best = probabilities.max(axis=1)
    labels = np.full(len(points), UNLABELLED, np.uint8)
    confidence = np.zeros(len(points), np.float32)
    labels[usable] = np.where(best > 0, probabilities.argmax(axis=1), UNLABELLED)[surfel_of_point]
    confidence[usable] = best[surfel_of_point]
    in_map = (surfels.points @ upright + to_map[:3, 3]).astype(np.float32)
    return LabelledScan(
        labels=labels,
        confidence=confidence,
        up=upright[2],
        floor=float(floor.z + middle @ upright[2]),
        has_floor=floor.share > 0,
        views=len(poses),
        seen_share=float(np.average(is_seen, weights=surfels.counts)),
        map=build_map(in_map, probabilities, frames, upright, frame_id),
        map_origin=origin,
    )


def _usable_points(points: FloatArray, rgb: Array) -> tuple[Array, Float64Array]:
    """Which points have a position near the others, and their middle."""
    if (
        points.ndim != 2
        or points.shape[1] != 3
        or rgb.shape != points.shape
        or rgb.dtype != np.uint8
    ):
        raise FrameError(
            f"the points have the shape {points.shape}, and the colours are {rgb.dtype} of shape "
            f"{rgb.shape}: give Nx3 points and Nx3 uint8 colours"
        )
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(finite) < _MIN_POINTS:
        raise FrameError(f"the scan has {len(finite)} points: it needs at least {_MIN_POINTS}")
    sample = points[finite[:: 1 + len(finite) // _MAX_SAMPLE]].astype(np.float64)
    low, middle, high = np.percentile(sample, (1, 50, 99), axis=0)
    extent = float((high - low).max())
    if not _MIN_EXTENT < extent < _MAX_EXTENT:
        raise FrameError(
            f"the scan is {extent:.4g} m wide, but must be {_MIN_EXTENT:g} to {_MAX_EXTENT:g}: "
            "is its unit the metre? (see --unit)"
        )
    return (np.abs(points - middle) < _MAX_EXTENT).all(axis=1), middle


def _check_density(surfels: Surfels) -> None:
    spacing = float(np.median(surfels.radii))
    if spacing > _MAX_SPACING:
        raise FrameError(
            f"the scan's points lie about {spacing:.2g} m apart, too far to draw it: give a denser "
            "one, or check that its unit is the metre (see --unit)"
        )


def _checked(up: ArrayLike) -> Float64Array:
    vector = np.asarray(up, np.float64)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise SettingsError(f"up is {up!r}: give three finite numbers, such as 0 0 1")
    return vector


def _find_up(surfels: Surfels, patches: SurfacePatches, segmenter: Segmenter) -> Float32Array:
    ranked = likely_ups(patches)[:_MAX_TRIED_UPS]
    doubtful = [(odds, up) for odds, up in ranked if odds > ranked[0][0] - _DOUBTFUL_ODDS]
    if len(doubtful) == 1:
        return ranked[0][1]
    scores = [
        odds + _CONFIDENCE_WEIGHT * _confidence(surfels, patches, upright_rotation(up), segmenter)
        for odds, up in doubtful
    ]
    return doubtful[int(np.argmax(scores))][1]


def _confidence(
    surfels: Surfels, patches: SurfacePatches, upright: Float32Array, segmenter: Segmenter
) -> float:
    """The model's mean confidence in the best few views, if the scan is turned so."""
    surfels, patches = surfels.rotated(upright), patches.rotated(upright)
    floor = find_floor(patches).z
    total = count = 0.0
    for pose in islice(choose_views(patches, floor, _TRIAL_SPACING), _TRIAL_VIEWS):
        result = segmenter.segment(render(surfels, pose, floor))
        total += float(result.confidence[result.frame.depth > 0].sum())
        count += np.count_nonzero(result.frame.depth)
    return total / max(count, 1)


def _completed(
    sums: Float32Array, is_seen: Array, points: Float32Array, threads: int
) -> Float32Array:
    """The sums as probabilities, in place. Unseen surfels take those of the nearest seen one."""
    seen, unseen = np.flatnonzero(is_seen), np.flatnonzero(~is_seen)
    distances, nearest = tree_of(points[seen]).query(
        points[unseen], eps=0.5, distance_upper_bound=_MAX_BORROWING, workers=threads
    )
    is_near = np.isfinite(distances)
    sums[unseen[is_near]] = sums[seen[nearest[is_near]]]
    sums /= np.maximum(sums.sum(axis=1, keepdims=True), np.float32(1e-20))
    return sums


@kernel(allocates=False)
def _add_votes(
    pixels: Int32Array, rows: Int32Array, table: Float32Array, weight: float, sums: Float32Array
) -> None:
    for i in range(len(pixels)):
        if pixels[i] >= 0 and rows[pixels[i]] >= 0:
            for label in range(table.shape[1]):
                sums[i, label] += weight * table[rows[pixels[i]], label]
