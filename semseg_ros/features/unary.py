"""Features of a region by itself: the thesis's tables 3.1 and 4.1, and a few more of their kind.

Sizes are on a log scale. That makes no difference to a forest, and the MLP learns faster.
"""

import numpy as np

from semseg_ros.common.array_types import FloatArray
from semseg_ros.features.region_statistics import Features, RegionStatistics

# Each is added before taking a logarithm, so that differences far below it count for little.
_COMPACTNESS_OFFSET = 1e-6  # m2
_SPREAD_OFFSET = 1e-5  # m2
_SIDE_OFFSET = 0.02  # m
_RANGE_OFFSET = 0.3  # m
_COSINE_OFFSET = 0.003

_MIN_RESULTANT = 1e-3  # Keeps the tilt deviation finite where normals cancel out.
_MIN_RANGE = 1e-3  # m


def color(regions: RegionStatistics) -> Features:
    return {"Lab mean": regions.lab, "Lab deviation": np.log1p(regions.lab_deviation)}


def tilt(regions: RegionStatistics) -> Features:
    """The angle between the normals and up, by directional statistics (equations 3.1, 3.2)."""
    sine, cosine = regions.tilt_sine, regions.normal[2]
    resultant = np.clip(np.hypot(cosine, sine), _MIN_RESULTANT, 1)
    return {"tilt": np.arctan2(sine, cosine), "tilt deviation": np.sqrt(-2 * np.log(resultant))}


def height(regions: RegionStatistics) -> Features:
    return {"bottom": regions.bottom, "top": regions.top}


def centroid(regions: RegionStatistics) -> Features:
    return {"centroid height": regions.center[2]}


def spectral(regions: RegionStatistics) -> Features:
    """Equation 3.3."""
    smallest, middle, largest = regions.eigenvalues
    return {
        "compactness": _log(smallest, _COMPACTNESS_OFFSET),
        "planarity": _log(middle - smallest, _SPREAD_OFFSET),
        "linearity": _log(largest - middle, _SPREAD_OFFSET),
    }


def box(regions: RegionStatistics) -> Features:
    """The upright box with the smallest footprint (section 4.3.1).

    On the log scale, the ratios of its sides are differences and its areas are sums.
    """
    # The second half of the directions is square to the first.
    along, across = regions.extents.reshape(2, -1, regions.segments.region_count)
    best_direction = (along * across).argmin(axis=0)
    columns = np.arange(regions.segments.region_count)
    sides = along[best_direction, columns], across[best_direction, columns]
    length = _log(np.maximum(*sides), _SIDE_OFFSET)
    depth = _log(np.minimum(*sides), _SIDE_OFFSET)
    box_height = _log(regions.top - regions.bottom, _SIDE_OFFSET)
    return {
        "box length": length,
        "box depth": depth,
        "box height": box_height,
        "horizontal elongation": length - depth,
        "vertical elongation": box_height - length,
        "thickness": depth - box_height,
        "vertical area": length + box_height,
        "horizontal area": length + depth,
    }


def surface(regions: RegionStatistics) -> Features:
    coherence = np.linalg.norm(regions.normal, axis=0)  # 1 where all normals agree.
    outward = (regions.facing[:2] * regions.center[:2]).sum(axis=0)
    return {
        "area": np.log(regions.area),
        "range": _log(regions.range, _RANGE_OFFSET),
        "normal spread": _log(1 - coherence, _COSINE_OFFSET),
        "wall alignment": _log(1 - regions.alignment, _COSINE_OFFSET),
        "facing up": regions.facing[2],
        "facing the camera": -outward / (regions.range + _MIN_RANGE),
    }


def relative_color(regions: RegionStatistics) -> Features:
    """Colour against the frame's, which cancels exposure and white balance."""
    segment_count = regions.segments.count  # The first regions are the segments themselves.
    sizes = regions.size[:segment_count]
    frame_mean = regions.lab[:, :segment_count] @ sizes / sizes.sum()
    _, green_red, blue_yellow = regions.lab
    return {
        "relative Lab": regions.lab - frame_mean[:, None],
        "chroma": np.log1p(np.hypot(green_red, blue_yellow)),
    }


def _log(size: FloatArray, offset: float) -> FloatArray:
    return np.log(np.abs(size) + offset)
