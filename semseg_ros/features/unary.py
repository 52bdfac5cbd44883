"""Features of a region by itself: the thesis's tables 3.1 and 4.1, and a few more of their kind.

Sizes are on a log scale. A forest does not care, and a head learns faster.
"""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.features.region_statistics import DIRECTIONS, Features, RegionStatistics


def color(regions: RegionStatistics) -> Features:
    return {"Lab mean": regions.lab, "Lab deviation": np.log1p(regions.lab_deviation)}


def tilt(regions: RegionStatistics) -> Features:
    """The angle between the normals and up, by directional statistics (equations 3.1, 3.2)."""
    length = np.clip(np.hypot(regions.normal[2], regions.tilt_sine), 1e-3, 1)
    return {
        "tilt": np.arctan2(regions.tilt_sine, regions.normal[2]),
        "tilt deviation": np.sqrt(-2 * np.log(length)),
    }


def height(regions: RegionStatistics) -> Features:
    return {"bottom": regions.bottom, "top": regions.top}


def centroid(regions: RegionStatistics) -> Features:
    return {"centroid height": regions.center[2]}


def spectral(regions: RegionStatistics) -> Features:
    """Equation 3.3."""
    least, middle, most = regions.eigenvalues
    return {
        "compactness": _log(least, 1e-6),
        "planarity": _log(middle - least, 1e-5),
        "linearity": _log(most - middle, 1e-5),
    }


def box(regions: RegionStatistics) -> Features:
    """The upright box with the smallest footprint."""
    along, across = regions.extents[: DIRECTIONS // 2], regions.extents[DIRECTIONS // 2 :]
    best = (along * across).argmin(axis=0), np.arange(along.shape[1])
    length = _log(np.maximum(along[best], across[best]), 0.02)
    depth = _log(np.minimum(along[best], across[best]), 0.02)
    rise = _log(regions.top - regions.bottom, 0.02)
    return {
        "box length": length,
        "box depth": depth,
        "box height": rise,
        "horizontal elongation": length - depth,
        "vertical elongation": rise - length,
        "thickness": depth - rise,
        "vertical area": length + rise,
        "horizontal area": length + depth,
    }


def surface(regions: RegionStatistics) -> Features:
    coherence = np.linalg.norm(regions.normal, axis=0)
    towards = -(regions.facing[:2] * regions.center[:2]).sum(axis=0) / (regions.range + 1e-3)
    return {
        "area": np.log(regions.area),
        "range": _log(regions.range, 0.3),
        "normal spread": _log(np.abs(1 - coherence), 0.003),
        "wall alignment": _log(np.abs(1 - regions.alignment), 0.003),
        "facing up": regions.facing[2],
        "facing the camera": towards,
    }


def relative_color(regions: RegionStatistics) -> Features:
    """Colour against the frame's, which cancels exposure and white balance."""
    own = slice(regions.segments.count)
    usual = regions.lab[:, own] @ regions.size[own] / regions.size[own].sum()
    return {
        "relative Lab": regions.lab - usual[:, None],
        "chroma": np.log1p(np.hypot(regions.lab[1], regions.lab[2])),
    }


def _log(size: Array, smallest: float) -> Array:
    return np.log(np.abs(size) + smallest)
