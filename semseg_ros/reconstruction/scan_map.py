"""The semantic map of a scan that is labelled already."""

import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.geometry.spatial_hash import number_cells
from semseg_ros.reconstruction.surfels import cell_means
from semseg_ros.scene.map.map_frame import MapFrame
from semseg_ros.scene.map.semantic_map import MapContents, SemanticMap
from semseg_ros.scene.map.voxel_pool import VoxelContents, capacity_of
from semseg_ros.scene.map_sizes import MAX_MEGABYTES, VOXEL_SIZE

_VOXEL_STEP = 0.01  # m
_VOTES = 6  # What the scan counts for against a robot's later views.
_ROOM_TO_GROW = 0.8  # The share of a map's default memory that a scan may fill.


def build_map(
    points: Float32Array,
    probabilities: Float32Array,
    frames: list[MapFrame],
    upright: Float32Array,
    frame_id: str,
) -> SemanticMap:
    """Every labelled point is in a voxel. The objects are those that the frames show."""
    is_labelled = probabilities.any(axis=1)
    if not is_labelled.all():
        points, probabilities = points[is_labelled], probabilities[is_labelled]
    classes, size = frames[0].classes, VOXEL_SIZE
    cells, count = number_cells(points, size)
    while count > _ROOM_TO_GROW * capacity_of(len(classes), MAX_MEGABYTES * 1e6):
        size = round(size + _VOXEL_STEP, 2)
        cells, count = number_cells(points, size)

    voxels = VoxelContents(
        points=cell_means(points, cells),
        probabilities=cell_means(probabilities, cells),
        votes=np.full(count, _VOTES, np.uint8),
        level=np.zeros(count, np.bool_),
        owners=np.zeros(count, np.int32),
    )
    semantic_map = SemanticMap(classes, frames[0].colors, frame_id, size)
    semantic_map.restore(MapContents(voxels, {}, upright, next_id=1))
    # The best views come last, so that their way of parting objects stands.
    for frame in reversed(frames):
        semantic_map.add_objects(frame)
    return semantic_map
