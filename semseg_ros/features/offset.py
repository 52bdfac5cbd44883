"""Offset features (Thøgersen's slides): means over image boxes around a segment.

The boxes are placed and sized in metres, and their means come from integral images.
"""

from itertools import product

import numpy as np

from semseg_ros.common.array_types import Float32Array, RecordArray
from semseg_ros.common.jit import inline, kernel
from semseg_ros.features.region_statistics import Features, RegionStatistics
from semseg_ros.geometry.voxel_graph import VoxelGraph

CHANNELS = 4  # CIELAB and depth.
LIGHTNESS, DEPTH = 0, 3
# The fields of a box: where it is from the segment's centre and its size, in metres; its channel.
BOX_FIELDS = 5
RIGHT, DOWN, HALF_WIDTH, HALF_HEIGHT, CHANNEL = range(BOX_FIELDS)
# A feature is the difference between the means of two boxes, or the absolute value of that.
OFFSET = np.dtype([("boxes", np.float32, (2, BOX_FIELDS)), ("absolute", np.bool_)])

# Random features.
OFFSET_DEVIATION = 0.35  # Metres.
MIN_HALF_SIZE, MAX_HALF_SIZE = 0.02, 0.5  # Metres.
CHANNEL_PROBABILITIES = (0.25, 0.125, 0.125, 0.5)

# The fixed features of the `offsets` group.
RING_RADII = (0.2, 0.55)  # Metres.
RING_DIRECTIONS = ((-1, 0), (1, 0), (0, -1), (0, 1))  # Right and down.
RING_HALF_SIZE = 0.4  # As a share of the ring's radius.
CENTER_HALF_SIZE = 0.03  # Metres.
RING_SCALES = {LIGHTNESS: 0.1, DEPTH: 5}  # These make a clear difference in a channel about 1.

_MIN_INVERSE_DEPTH = np.float32(0.05)  # 1/m. Keeps the depth of holes finite.


def random_offsets(count: int, rng: np.random.Generator) -> RecordArray:
    """`count` random OFFSET features. Half of them compare with the segment's own place."""
    offsets = np.zeros(count, OFFSET)
    boxes = offsets["boxes"]
    boxes[..., [RIGHT, DOWN]] = rng.normal(0, OFFSET_DEVIATION, (count, 2, 2))
    boxes[: count // 2, 1, [RIGHT, DOWN]] = 0
    log_sizes = rng.uniform(np.log(MIN_HALF_SIZE), np.log(MAX_HALF_SIZE), (count, 2, 2))
    boxes[..., [HALF_WIDTH, HALF_HEIGHT]] = np.exp(log_sizes)
    boxes[..., CHANNEL] = rng.choice(CHANNELS, (count, 1), p=CHANNEL_PROBABILITIES)
    offsets["absolute"] = rng.random(count) < 0.5
    return offsets


def offset_features(
    voxels: VoxelGraph, centers: Float32Array, offsets: RecordArray
) -> Float32Array:
    """SxK values of OFFSET features at the Sx3 optical-frame `centers`."""
    channels = _lab_and_depth(voxels.lab, voxels.inverse_depth)
    means = box_means(voxels, channels, centers, offsets["boxes"])
    differences = means[:, 0::2] - means[:, 1::2]
    return np.where(offsets["absolute"], np.abs(differences), differences)


def _ring_offsets() -> tuple[RecordArray, Float32Array]:
    """The OFFSET features of the rings, and the scale of each."""
    box_pairs, scales = [], []
    for channel, radius, (right, down) in product(RING_SCALES, RING_RADII, RING_DIRECTIONS):
        half_size = RING_HALF_SIZE * radius
        on_ring = (right * radius, down * radius, half_size, half_size, channel)
        at_center = (0, 0, CENTER_HALF_SIZE, CENTER_HALF_SIZE, channel)
        box_pairs.append((on_ring, at_center))
        scales.append(RING_SCALES[channel])
    offsets = np.zeros(len(box_pairs), OFFSET)
    offsets["boxes"] = box_pairs
    return offsets, np.array(scales, np.float32)


_RINGS, _RING_FEATURE_SCALES = _ring_offsets()


def offsets(regions: RegionStatistics) -> Features:
    """Two fixed rings of offset features: lightness and depth beside, above and below."""
    differences = offset_features(regions.voxels, regions.segments.centers, _RINGS)
    compressed = np.arcsinh(differences * _RING_FEATURE_SCALES)
    sizes = regions.size[: regions.segments.count, None].astype(float)
    return {"offsets": regions.mean(compressed * sizes)}


def box_means(
    voxels: VoxelGraph, channels: Float32Array, centers: Float32Array, boxes: Float32Array
) -> Float32Array:
    """SxB means of the GxK `channels` over the voxels in each of the B x BOX_FIELDS `boxes`.

    A box with no voxel in it is moved to the segment's centre.
    """
    integral = _integral_image(channels, voxels.inverse_depth, voxels.width)
    intrinsics = voxels.camera.matrix().astype(np.float32)
    return _box_means(integral, centers.copy(), boxes.reshape(-1, BOX_FIELDS).copy(), intrinsics)


@kernel
def _lab_and_depth(lab: Float32Array, inverse_depth: Float32Array) -> Float32Array:
    channels = np.empty((len(lab), CHANNELS), np.float32)
    for i in range(len(lab)):
        for channel in range(3):
            channels[i, channel] = lab[i, channel]
        channels[i, DEPTH] = np.float32(1) / max(inverse_depth[i], _MIN_INVERSE_DEPTH)
    return channels


@kernel
def _integral_image(
    channels: Float32Array, inverse_depth: Float32Array, width: int
) -> Float32Array:
    """Of the voxels' channels, with their count as one more. Cells without a voxel add nothing."""
    height = inverse_depth.size // width
    count_channel = channels.shape[1]
    integral = np.zeros((height + 1, width + 1, count_channel + 1), np.float32)
    for v in range(height):
        row, row_channels = inverse_depth[v * width :], channels[v * width :]
        above, here = integral[v, 1:], integral[v + 1, 1:]
        for channel in range(count_channel + 1):
            row_sum = np.float32(0)
            for u in range(width):
                value = row_channels[u, channel] if channel < count_channel else np.float32(1)
                row_sum += value if row[u] > 0 else np.float32(0)
                here[u, channel] = above[u, channel] + row_sum
    return integral


@kernel
def _box_means(
    integral: Float32Array, centers: Float32Array, boxes: Float32Array, intrinsics: Float32Array
) -> Float32Array:
    height, width = integral.shape[0] - 1, integral.shape[1] - 1
    count_channel = integral.shape[2] - 1
    fx, fy, cx, cy = intrinsics[0, 0], intrinsics[1, 1], intrinsics[0, 2], intrinsics[1, 2]
    means = np.zeros((len(centers), len(boxes)), np.float32)
    for segment in range(len(centers)):
        x, y, z = centers[segment, 0], centers[segment, 1], centers[segment, 2]
        scale_u, scale_v = fx / z, fy / z  # Cells a metre.
        for box in range(len(boxes)):
            channel = int(boxes[box, CHANNEL])
            half_width = boxes[box, HALF_WIDTH] * scale_u
            half_height = boxes[box, HALF_HEIGHT] * scale_v
            for offset_share in (1.0, 0.0):  # At its offset, or failing that at the centre.
                u = (x + offset_share * boxes[box, RIGHT]) * scale_u + cx + 0.5
                v = (y + offset_share * boxes[box, DOWN]) * scale_v + cy + 0.5
                left = min(max(int(u - half_width), 0), width)
                right = min(max(int(u + half_width) + 1, 0), width)
                top = min(max(int(v - half_height), 0), height)
                bottom = min(max(int(v + half_height) + 1, 0), height)
                count = _box_sum(integral, count_channel, left, right, top, bottom)
                if count > 0.5:
                    total = _box_sum(integral, channel, left, right, top, bottom)
                    means[segment, box] = total / count
                    break
    return means


@inline
def _box_sum(
    integral: Float32Array, channel: int, left: int, right: int, top: int, bottom: int
) -> float:
    down_to_bottom = integral[bottom, right, channel] - integral[bottom, left, channel]
    down_to_top = integral[top, right, channel] - integral[top, left, channel]
    return down_to_bottom - down_to_top
