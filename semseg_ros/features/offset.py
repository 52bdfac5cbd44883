"""Means over image boxes placed and sized in metres around a segment, from integral images."""

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.features.region_statistics import Features, RegionStatistics
from semseg_ros.geometry.voxel_graph import VoxelGraph

CHANNELS = 4  # Lab and depth.
# A feature is the difference of two boxes, each (right, down, half width, half height, channel).
OFFSET = np.dtype([("boxes", np.float32, (2, 5)), ("absolute", np.bool_)])


def random_offsets(count: int, rng: np.random.Generator) -> Array:
    """`count` random OFFSET features. Half of them compare with the segment's own place."""
    offsets = np.zeros(count, OFFSET)
    boxes = offsets["boxes"]
    boxes[..., :2] = rng.normal(0, 0.35, (count, 2, 2))
    boxes[: count // 2, 1, :2] = 0
    boxes[..., 2:4] = np.exp(rng.uniform(np.log(0.02), np.log(0.5), (count, 2, 2)))
    boxes[..., 4] = rng.choice(CHANNELS, (count, 1), p=[0.25, 0.125, 0.125, 0.5])
    offsets["absolute"] = rng.random(count) < 0.5
    return offsets


def offset_features(voxels: VoxelGraph, centers: Array, offsets: Array) -> Array:
    """float32 SxK values of OFFSET features at the Sx3 optical-frame `centers`."""
    means = box_means(
        voxels, _lab_and_depth(voxels.lab, voxels.inverse_depth), centers, offsets["boxes"]
    )
    differences = means[:, 0::2] - means[:, 1::2]
    return np.where(offsets["absolute"], np.abs(differences), differences)


def _ring_pattern() -> Array:
    pattern = np.zeros((2, 2, 4), OFFSET)
    for ring, reach in enumerate((0.2, 0.55)):
        for way, (right, down) in enumerate(((-1, 0), (1, 0), (0, -1), (0, 1))):
            for kind, channel in enumerate((0, 3)):
                box = (right * reach, down * reach, 0.4 * reach, 0.4 * reach, channel)
                pattern["boxes"][kind, ring, way] = box, (0, 0, 0.03, 0.03, channel)
    return pattern.reshape(-1)


_RINGS = _ring_pattern()


def offsets(regions: RegionStatistics) -> Features:
    """Two fixed rings of offset features: lightness and depth beside, above and below."""
    values = offset_features(regions.voxels, regions.segments.means[:, :3], _RINGS)
    values = np.arcsinh(values * np.repeat(np.array([0.1, 5], np.float32), 8))
    return {"offsets": regions.mean(values * regions.size[: len(values), None].astype(float))}


def box_means(voxels: VoxelGraph, channels: Array, centers: Array, boxes: Array) -> Array:
    """float32 SxB means of the GxK `channels` over the voxels in each of the Bx5 `boxes`.

    A box with no voxel in it gives the value at the centre.
    """
    integral = _integrate(channels, voxels.inverse_depth, voxels.width)
    camera = voxels.camera
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float32)
    return _box_means(integral, centers.copy(), boxes.reshape(-1, 5).copy(), lens)


@kernel
def _lab_and_depth(lab: Array, inverse_depth: Array) -> Array:
    channels = np.empty((len(lab), CHANNELS), np.float32)
    for i in range(len(lab)):
        for k in range(3):
            channels[i, k] = lab[i, k]
        channels[i, 3] = np.float32(1) / max(inverse_depth[i], np.float32(0.05))
    return channels


@kernel
def _integrate(channels: Array, inverse_depth: Array, width: int) -> Array:
    """The integral image of the voxels' channels, with their count as one more."""
    rows, last = inverse_depth.size // width, channels.shape[1]
    integral = np.zeros((rows + 1, width + 1, last + 1), np.float32)
    for v in range(rows):
        for k in range(last + 1):
            along = np.float32(0)
            for u in range(width):
                if inverse_depth[v * width + u] > 0:
                    along += channels[v * width + u, k] if k < last else np.float32(1)
                integral[v + 1, u + 1, k] = integral[v, u + 1, k] + along
    return integral


@kernel
def _box_means(integral: Array, centers: Array, boxes: Array, lens: Array) -> Array:
    rows, columns, last = integral.shape[0] - 1, integral.shape[1] - 1, integral.shape[2] - 1
    means = np.zeros((len(centers), len(boxes)), np.float32)
    for s in range(len(centers)):
        scale_u, scale_v = lens[0] / centers[s, 2], lens[1] / centers[s, 2]
        for b in range(len(boxes)):
            for reach in (1.0, 0.0):
                u = (centers[s, 0] + reach * boxes[b, 0]) * scale_u + lens[2] + 0.5
                v = (centers[s, 1] + reach * boxes[b, 1]) * scale_v + lens[3] + 0.5
                left = min(max(int(u - boxes[b, 2] * scale_u), 0), columns)
                right = min(max(int(u + boxes[b, 2] * scale_u) + 1, 0), columns)
                top = min(max(int(v - boxes[b, 3] * scale_v), 0), rows)
                bottom = min(max(int(v + boxes[b, 3] * scale_v) + 1, 0), rows)
                channel = int(boxes[b, 4])
                count = integral[bottom, right, last] - integral[bottom, left, last]
                count -= integral[top, right, last] - integral[top, left, last]
                if count > 0.5:
                    total = integral[bottom, right, channel] - integral[bottom, left, channel]
                    total -= integral[top, right, channel] - integral[top, left, channel]
                    means[s, b] = total / count
                    break
    return means
