"""Features of a region by itself: the thesis's tables 3.1 and 4.1, and a few more of their kind.

Sizes are on a log scale. A forest does not care, and a head learns faster.
"""

import numpy as np

from semseg_ros.features.room import DIRECTIONS, Features, Room
from semseg_ros.kernels import Array


def colour(room: Room) -> Features:
    return {"Lab mean": room.lab, "Lab deviation": np.log1p(room.lab_deviation)}


def tilt(room: Room) -> Features:
    """The angle between the normals and up, by directional statistics (equations 3.1, 3.2)."""
    length = np.clip(np.hypot(room.normal[2], room.tilt_sine), 1e-3, 1)
    return {
        "tilt": np.arctan2(room.tilt_sine, room.normal[2]),
        "tilt deviation": np.sqrt(-2 * np.log(length)),
    }


def height(room: Room) -> Features:
    return {"bottom": room.bottom, "top": room.top}


def centroid(room: Room) -> Features:
    return {"centroid height": room.centre[2]}


def spectral(room: Room) -> Features:
    """Equation 3.3."""
    least, middle, most = room.eigenvalues
    return {
        "compactness": _log(least, 1e-6),
        "planarity": _log(middle - least, 1e-5),
        "linearity": _log(most - middle, 1e-5),
    }


def box(room: Room) -> Features:
    """The upright box with the smallest footprint."""
    along, across = room.extents[: DIRECTIONS // 2], room.extents[DIRECTIONS // 2 :]
    best = (along * across).argmin(axis=0), np.arange(along.shape[1])
    length = _log(np.maximum(along[best], across[best]), 0.02)
    depth = _log(np.minimum(along[best], across[best]), 0.02)
    rise = _log(room.top - room.bottom, 0.02)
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


def surface(room: Room) -> Features:
    coherence = np.linalg.norm(room.normal, axis=0)
    towards = -(room.facing[:2] * room.centre[:2]).sum(axis=0) / (room.range + 1e-3)
    return {
        "area": np.log(room.area),
        "range": _log(room.range, 0.3),
        "normal spread": _log(np.abs(1 - coherence), 0.003),
        "wall alignment": _log(np.abs(1 - room.alignment), 0.003),
        "facing up": room.facing[2],
        "facing the camera": towards,
    }


def relative_colour(room: Room) -> Features:
    """Colour against the frame's, which cancels exposure and white balance."""
    own = slice(room.segments.count)
    usual = room.lab[:, own] @ room.size[own] / room.size[own].sum()
    return {
        "relative Lab": room.lab - usual[:, None],
        "chroma": np.log1p(np.hypot(room.lab[1], room.lab[2])),
    }


def _log(size: Array, smallest: float) -> Array:
    return np.log(np.abs(size) + smallest)
