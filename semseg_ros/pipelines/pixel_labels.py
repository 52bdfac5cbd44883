"""From a classifier's probabilities for voxels to calibrated ones for pixels."""

import numpy as np

from semseg_ros.common.array_types import Float32Array
from semseg_ros.geometry.voxel_graph import VoxelGraph
from semseg_ros.pipelines.appearance_stage import Appearance
from semseg_ros.pipelines.classifier import Prediction
from semseg_ros.segments.regions import adopt_outliers


def temperature_scale(probabilities: Float32Array, inverse_temperature: float) -> Float32Array:
    """Rows of probabilities raised to a power, which changes confidence but no label."""
    logits = np.log(probabilities + np.float32(1e-20))
    scaled = np.exp(np.float32(inverse_temperature) * logits)
    scaled /= scaled @ np.ones((scaled.shape[1], 1), np.float32)  # Quicker than summing short rows.
    return scaled


def calibrated(prediction: Prediction, inverse_temperature: float) -> Prediction:
    return Prediction(prediction.rows, temperature_scale(prediction.table, inverse_temperature))


def pixel_probabilities(
    prediction: Prediction,
    voxels: VoxelGraph,
    depth: Float32Array,
    appearance: Appearance | None,
) -> Prediction:
    """A row for each pixel. Those without depth are labelled only if there is `appearance`."""
    table = prediction.table
    rows = adopt_outliers(prediction.rows, voxels.inverse_depth, voxels.width)
    if appearance:
        holes = np.flatnonzero(rows < 0)
        rows[holes] = len(table) + np.arange(len(holes))
        of_holes = appearance.cell_probabilities[holes]
        taught = table.shape[1] - of_holes.shape[1]  # Those classes are known only with depth.
        table = np.vstack([table, np.pad(of_holes, ((0, 0), (0, taught)))])
    return Prediction(voxels.to_pixels(rows, depth, over_holes=appearance is not None), table)
