"""Histograms of what the photo shows inside a region."""

import cv2
import numpy as np

from semseg_ros.common.array_types import (
    Float32Array,
    Float64Array,
    Int32Array,
    Scalar,
    UInt8Array,
)
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.region_statistics import Features, RegionStatistics
from semseg_ros.geometry.depth_filter import RADIUS

# A unit of contrast grows with brightness, so that exposure matters little.
CONTRAST_FLOOR = np.float32(1.5)  # Grey levels.
CONTRAST_SHARE = np.float32(0.012)  # Of the pixel's grey level.
STRENGTH_EDGES = (1, 2, 4, 8, 16)  # Between the bins of a gradient's strength, in those units.
MIN_DIRECTED_STRENGTH = 3  # A weaker gradient has no direction.
UNDIRECTED, HORIZONTAL, VERTICAL, DIAGONAL = range(4)

# The three histograms of texture lie side by side.
STRENGTH_BINS = len(STRENGTH_EDGES) + 1
DIRECTION_BINS = 4
PATTERN_BINS = 9  # 0 to 8 of a pixel's neighbours are brighter than it.
FIRST_DIRECTION = STRENGTH_BINS
FIRST_PATTERN = FIRST_DIRECTION + DIRECTION_BINS
_PIXEL_AREA = 0.25  # Voxels, at half the photo's size.

# So do the two of colour.
LIGHTNESS_EDGES = (8, 25, 50, 75, 94)  # CIELAB L.
LIGHTNESS_BINS = len(LIGHTNESS_EDGES) + 1
HUE_BINS = 5  # Grey, then the four quadrants around the a and b axes.
MIN_CHROMA = 10  # CIELAB units. A duller colour is grey.


def texture(regions: RegionStatistics) -> Features:
    """Gradient strength and direction, and local binary patterns, at half the photo's size."""
    voxels, segments = regions.voxels, regions.segments
    gray = cv2.resize(voxels.gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    padded = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    counts = _count_textures(segments.of_voxel.reshape(voxels.shape), segments.count, padded)
    histograms = np.sqrt(regions.mean(counts * _PIXEL_AREA))
    return {
        "gradient strength": histograms[:FIRST_DIRECTION],
        "gradient direction": histograms[FIRST_DIRECTION:FIRST_PATTERN],
        "binary patterns": histograms[FIRST_PATTERN:],
    }


def color_histogram(regions: RegionStatistics) -> Features:
    """Lightness and hue."""
    counts = _count_colors(regions.segments.of_voxel, regions.segments.count, regions.voxels.lab)
    histograms = np.sqrt(regions.mean(counts))
    return {
        "lightness histogram": histograms[:LIGHTNESS_BINS],
        "hue histogram": histograms[LIGHTNESS_BINS:],
    }


@inline
def _bin(value: Scalar, edges: tuple[int, int, int, int, int]) -> int:
    """How many of the edges a value exceeds. It has no loop, so that its caller vectorises."""
    a, b, c, d, e = edges
    return (value > a) + (value > b) + (value > c) + (value > d) + (value > e)


@inline
def _direction(across: Scalar, down: Scalar) -> int:
    """Of a gradient with these absolute components. One dominates at twice the other."""
    return HORIZONTAL if across > down + down else VERTICAL if down > across + across else DIAGONAL


@kernel
def _count_textures(of_cell: Int32Array, count: int, gray: UInt8Array) -> Int32Array:
    """Each segment's three histograms. `gray` has 2x2 pixels to a cell, and a border of 1."""
    histograms = np.zeros((count, FIRST_PATTERN + PATTERN_BINS), np.int32)
    height, width = gray.shape[0] - 2, gray.shape[1] - 2
    strength_bins = np.empty(width, np.uint8)
    direction_bins = np.empty(width, np.uint8)
    pattern_bins = np.empty(width, np.uint8)
    for v in range(height):
        # A whole row is binned before any of it is counted, so that this loop vectorises.
        above, here, below = gray[v], gray[v + 1], gray[v + 2]
        for u in range(width):
            # The pixel, and its neighbours by the points of the compass.
            nw, n, ne = np.float32(above[u]), np.float32(above[u + 1]), np.float32(above[u + 2])
            w, center, e = np.float32(here[u]), np.float32(here[u + 1]), np.float32(here[u + 2])
            sw, s, se = np.float32(below[u]), np.float32(below[u + 1]), np.float32(below[u + 2])
            contrast_unit = CONTRAST_FLOOR + CONTRAST_SHARE * center

            across, down = abs(e - w), abs(s - n)
            strength = (across + down) / contrast_unit
            strength_bins[u] = _bin(strength, STRENGTH_EDGES)
            direction = _direction(across, down)
            is_directed = strength > MIN_DIRECTED_STRENGTH
            direction_bins[u] = FIRST_DIRECTION + (direction if is_directed else UNDIRECTED)

            threshold = center + contrast_unit
            brighter = (nw > threshold) + (n > threshold) + (ne > threshold) + (w > threshold)
            brighter += (e > threshold) + (sw > threshold) + (s > threshold) + (se > threshold)
            pattern_bins[u] = FIRST_PATTERN + brighter

        segments = of_cell[v // 2 + RADIUS, RADIUS:]
        for cell in range(width // 2):
            if segments[cell] >= 0:
                segment = np.uint32(segments[cell])
                for pixel in (np.uint32(2 * cell), np.uint32(2 * cell + 1)):
                    histograms[segment, strength_bins[pixel]] += 1
                    histograms[segment, direction_bins[pixel]] += 1
                    histograms[segment, pattern_bins[pixel]] += 1
    return histograms


@kernel
def _count_colors(of_voxel: Int32Array, count: int, lab: Float32Array) -> Float64Array:
    histograms = np.zeros((count, LIGHTNESS_BINS + HUE_BINS))
    for i in range(of_voxel.size):
        segment = of_voxel[i]
        if segment >= 0:
            lightness, a, b = lab[i, 0], lab[i, 1], lab[i, 2]
            quadrant = (b > a) + 2 * (a + b < 0)
            is_colorful = a * a + b * b > MIN_CHROMA**2
            hue_bin = 1 + quadrant if is_colorful else 0
            histograms[segment, _bin(lightness, LIGHTNESS_EDGES)] += 1
            histograms[segment, LIGHTNESS_BINS + hue_bin] += 1
    return histograms
