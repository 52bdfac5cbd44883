"""Histograms of what the photo shows inside a region."""

import cv2
import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.region_statistics import Features, RegionStatistics
from semseg_ros.geometry.depth_filter import RADIUS

STRENGTHS, ORIENTATIONS, PATTERNS = 6, 4, 9
LIGHTNESSES, HUES = 6, 5


def texture(regions: RegionStatistics) -> Features:
    """Gradient strength and direction, and local binary patterns, at half the photo's size."""
    voxels = regions.voxels
    half = cv2.resize(voxels.gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    padded = cv2.copyMakeBorder(half, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    of_cell = regions.segments.of_voxel.reshape(voxels.shape)
    shares = np.sqrt(regions.mean(_count_textures(of_cell, regions.segments.count, padded)))
    return {
        "gradient strength": shares[:STRENGTHS],
        "gradient direction": shares[STRENGTHS : STRENGTHS + ORIENTATIONS],
        "binary patterns": shares[STRENGTHS + ORIENTATIONS :],
    }


def color_histogram(regions: RegionStatistics) -> Features:
    counts = _count_colors(regions.segments.of_voxel, regions.segments.count, regions.voxels.lab)
    shares = np.sqrt(regions.mean(counts))
    return {"lightness histogram": shares[:LIGHTNESSES], "hue histogram": shares[LIGHTNESSES:]}


@kernel
def _count_textures(of_cell: Array, count: int, gray: Array) -> Array:
    sums = np.zeros((count, STRENGTHS + ORIENTATIONS + PATTERNS))
    width = gray.shape[1] - 2
    codes = np.empty((3, width), np.uint8)
    for v in range(gray.shape[0] - 2):
        above, here, below = gray[v], gray[v + 1], gray[v + 2]
        for u in range(width):
            center = np.float32(here[u + 1])
            nw, n, ne = np.float32(above[u]), np.float32(above[u + 1]), np.float32(above[u + 2])
            sw, s, se = np.float32(below[u]), np.float32(below[u + 1]), np.float32(below[u + 2])
            w, e = np.float32(here[u]), np.float32(here[u + 2])
            across, upward = abs(e - w), abs(s - n)
            # Contrast against brightness, so that exposure matters little.
            unit = np.float32(1.5) + np.float32(0.012) * center
            strength = (across + upward) / unit
            codes[0, u] = (
                (strength > 1) + (strength > 2) + (strength > 4) + (strength > 8) + (strength > 16)
            )
            direction = 1 if across > upward + upward else 2 if upward > across + across else 3
            codes[1, u] = STRENGTHS + (direction if strength > 3 else 0)
            bar = center + unit
            codes[2, u] = (
                STRENGTHS + ORIENTATIONS
                + (nw > bar) + (n > bar) + (ne > bar) + (w > bar)
                + (e > bar) + (sw > bar) + (s > bar) + (se > bar)
            )  # fmt: skip
        segments = of_cell[v // 2 + RADIUS, RADIUS:]
        for u in range(width):
            segment = segments[u >> 1]
            if segment >= 0:
                for k in range(3):
                    sums[segment, codes[k, u]] += 0.25
    return sums


@kernel
def _count_colors(of_voxel: Array, count: int, lab: Array) -> Array:
    sums = np.zeros((count, LIGHTNESSES + HUES))
    for i in range(of_voxel.size):
        s = of_voxel[i]
        if s >= 0:
            light, a, b = lab[i, 0], lab[i, 1], lab[i, 2]
            sums[s, (light > 8) + (light > 25) + (light > 50) + (light > 75) + (light > 94)] += 1
            hue = 1 + (b > a) + 2 * (a + b < 0) if a * a + b * b > 100 else 0
            sums[s, LIGHTNESSES + hue] += 1
    return sums
