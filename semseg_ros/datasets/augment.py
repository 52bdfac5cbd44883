"""Variations of a labelled frame: other poses, other cameras, and a real sensor's faults.

A pair of numbers here is the range that a value is drawn from.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from semseg_ros.common.array_types import (
    Array,
    BoolArray,
    Float32Array,
    Float64Array,
    FloatArray,
    Int32Array,
    UInt8Array,
)
from semseg_ros.common.jit import kernel
from semseg_ros.datasets.class_table import NO_LABEL
from semseg_ros.datasets.folder import LabelledFrame
from semseg_ros.frame import MIN_DEPTH, Camera, Frame, Ground
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.transforms import up_from_pitch
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.geometry.z_buffer import BOTTOM, LEFT, RIGHT, TOP, splat

LOW_CAMERA_PROBABILITY = 0.6  # In every fourth variant.
SENSOR_NOISE_PROBABILITY = 0.6
CROP_PROBABILITY = 0.5

# Pose.
LOW_CAMERA_HEIGHT = (0.3, 1.0)  # Metres.
ROTATION = (-5, 5)  # Degrees about each axis.
ROOM_SCALE = (0.95, 1.05)
AIM_STRIDE = 97  # A lowered camera aims at the median of every so many points.
MIN_REPROJECTED_DEPTH = 0.3  # Metres.
FOOTPRINT = 2  # Pixels a side that a reprojected point covers.

# Colour. The deviations are of logarithms.
SATURATION = (0.7, 1.3)
EXPOSURE_DEVIATION = 0.12
WHITE_BALANCE_DEVIATION = 0.05
GAMMA_DEVIATION = 0.15
SOFTNESS = (-0.8, 1)  # The share of a blurred copy. Below 0 it sharpens.

# Depth. Blotches are smooth noise with a deviation of about 1, which makes holes ragged.
DISPARITY_STEP = 0.00285  # 1/m, for a Kinect or an Xtion.
DISPARITY_NOISE = (0.0005, 0.0018)  # 1/m.
FINE_GRAIN, MEDIUM_GRAIN, COARSE_GRAIN = 4, 6, 40  # Pixels.
MEDIUM_GRAIN_WEIGHT = 0.25  # In the blotches.
EDGE_JUMP = (0.02, 0.05)  # 1/m. A larger jump of inverse depth leaves a hole.
EDGE_JUMP_PER_BLOTCH = 0.008  # 1/m.
DROPOUT_BLOTCH = (1.0, 2.0)  # A higher blotch is a hole on any surface.
DARK_GRAY, BRIGHT_GRAY = 20, 245  # Screens and windows lie outside these grey levels.
DARK_OR_BRIGHT_DROPOUT_BLOTCH = (-0.5, 1)
SENSOR_RANGE = (5, 10)  # Metres.
RANGE_PER_BLOTCH = 0.5  # Metres.


def vary(
    example: LabelledFrame, variant: int, rng: np.random.Generator, zoom: float = 1
) -> LabelledFrame:
    """Variant 0 is the frame itself. The others differ in pose, colour, depth quality and zoom."""
    if variant == 0:
        return example
    if variant % 2:
        example = flip(example)
    if variant % 4 == 3 and rng.random() < LOW_CAMERA_PROBABILITY:
        example = reproject_to_height(example, rng.uniform(*LOW_CAMERA_HEIGHT))
    else:
        example = rotate(example, rng)
    example = jitter_color(example, rng)
    if rng.random() < SENSOR_NOISE_PROBABILITY:
        example = add_sensor_noise(example, rng)
    if zoom > 1 and rng.random() < CROP_PROBABILITY:
        example = crop(example, rng.uniform(1, zoom), rng)
    return example


def camera_change(
    degrade: bool, height: float | None
) -> Callable[[LabelledFrame, np.random.Generator], LabelledFrame]:
    """For scoring a model with a camera at another height, or with a real sensor's faults."""

    def change(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
        if height is not None:
            example = reproject_to_height(example, height)
        if degrade:
            example = add_sensor_noise(example, rng)
        return example

    return change


def flip(example: LabelledFrame) -> LabelledFrame:
    """Mirrored from left to right."""
    frame, labels = example
    last_column = labels.shape[1] - 1
    camera = replace(frame.camera, cx=last_column - frame.camera.cx)
    flipped = _changed(frame, cv2.flip(frame.rgb, 1), cv2.flip(frame.depth, 1), camera)
    return LabelledFrame(flipped, cv2.flip(labels, 1))


def rotate(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    """The camera turned a few degrees about each axis, in a room of slightly another size."""
    frame, labels = example
    height, width = labels.shape
    rotation = Rotation.from_rotvec(np.radians(rng.uniform(*ROTATION, 3))).as_matrix()
    intrinsics = frame.camera.matrix()
    homography = intrinsics @ rotation @ np.linalg.inv(intrinsics)

    # Depth is measured along the new optical axis.
    axis_x, axis_y, axis_z = (rotation[2] * rng.uniform(*ROOM_SCALE)).astype(np.float32)
    x, y = frame.camera.rays(np.arange(height), np.arange(width))
    depth = frame.depth * (axis_x * x + (axis_y * y + axis_z)[:, None])

    def warp_exactly(image: Array, blank: int) -> Array:
        return cv2.warpPerspective(
            image, homography, (width, height), flags=cv2.INTER_NEAREST, borderValue=(blank,)
        )

    rgb = cv2.warpPerspective(
        frame.rgb, homography, (width, height), borderMode=cv2.BORDER_REPLICATE
    )
    rotated = _changed(frame, rgb, warp_exactly(depth, 0))
    return LabelledFrame(rotated, warp_exactly(labels, NO_LABEL))


def reproject_to_height(example: LabelledFrame, height: float) -> LabelledFrame:
    """The scene from `height` above the floor, aimed at its middle. Unseen parts become holes."""
    frame, labels = example
    points = frame.points().reshape(-1, 3)
    sample = points[::AIM_STRIDE]
    if np.isnan(sample).all():
        return example

    # Go to level axes, move up or down, and pitch towards the middle of the scene.
    ground = estimate_ground(build_voxel_graph(frame), frame.camera_height, height)
    level_from_old = ground.rotation()
    shift = np.array([0, 0, ground.height - height], np.float32)
    forward, _, rise = np.nanmedian(sample @ level_from_old.T + shift, axis=0)
    pitch = math.atan2(-rise, forward)
    new_from_level = Ground(up_from_pitch(pitch), height).rotation().T
    points = points @ (new_from_level @ level_from_old).T + new_from_level @ shift

    depth = np.zeros(labels.shape, np.float32)
    sources = np.full(labels.shape, -1, np.int32)  # The old pixel that each new one shows.
    footprints = _footprints(points, frame.camera.matrix(), *labels.shape)
    splat(footprints, points[:, 2].copy(), depth, sources)
    seen = sources >= 0
    if not seen.any():
        return example

    # A hole takes the nearest colour, since black would pass for texture.
    rgb = frame.rgb.reshape(-1, 3).take(_fill_holes(sources, seen), axis=0)
    rgb = cv2.blur(rgb, (FOOTPRINT, FOOTPRINT))
    labels = np.where(seen, labels.take(sources), np.uint16(NO_LABEL))
    return LabelledFrame(Frame(rgb, depth, frame.camera, camera_height=height), labels)


def crop(example: LabelledFrame, zoom: float, rng: np.random.Generator) -> LabelledFrame:
    """A part of the frame, as a camera with a narrower view would see it."""
    frame, labels = example
    height, width = (max(round(side / zoom), 1) for side in labels.shape)
    spare_pixels = np.subtract(labels.shape, (height, width))
    top, left = rng.integers(spare_pixels + 1).tolist()
    window = np.s_[top : top + height, left : left + width]
    camera = replace(frame.camera, cx=frame.camera.cx - left, cy=frame.camera.cy - top)
    cropped = _changed(frame, frame.rgb[window], frame.depth[window], camera)
    return LabelledFrame(cropped, labels[window].copy())


def jitter_color(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    """Another exposure, white balance, saturation, gamma and sharpness."""
    frame, labels = example
    saturation = rng.uniform(*SATURATION)
    gains = np.exp(rng.normal(0, EXPOSURE_DEVIATION) + rng.normal(0, WHITE_BALANCE_DEVIATION, 3))
    color_matrix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    rgb = cv2.transform(frame.rgb, color_matrix)

    gamma = math.exp(rng.normal(0, GAMMA_DEVIATION))
    tone_curve = 255 * np.linspace(0, 1, 256) ** gamma
    rgb = cv2.LUT(rgb, tone_curve.round().astype(np.uint8))

    softness = rng.uniform(*SOFTNESS)
    rgb = cv2.addWeighted(rgb, 1 - softness, cv2.blur(rgb, (3, 3)), softness, 0)
    return LabelledFrame(_changed(frame, rgb, frame.depth), labels)


def add_sensor_noise(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    """Depth as a structured-light camera gives it: ragged, noisy, stepped and with holes."""
    frame, labels = example
    height, width = labels.shape

    def noise(grain: int) -> Float32Array:
        coarse = rng.standard_normal((height // grain + 2, width // grain + 2), np.float32)
        return cv2.resize(coarse, (width, height))

    # Ragged edges.
    columns = np.arange(width, dtype=np.float32) + noise(FINE_GRAIN)
    rows = np.arange(height, dtype=np.float32)[:, None] + noise(FINE_GRAIN)
    depth = cv2.remap(frame.depth, columns, rows, cv2.INTER_NEAREST)
    inverse_depth = 1 / np.maximum(depth, np.float32(MIN_DEPTH)) * (depth > 0)

    # Holes: at depth edges, at random, on very dark or bright surfaces, and out of range.
    blotches = noise(COARSE_GRAIN) + MEDIUM_GRAIN_WEIGHT * noise(MEDIUM_GRAIN)
    jumps = cv2.morphologyEx(inverse_depth, cv2.MORPH_GRADIENT, np.ones((3, 5), np.uint8))
    gray = cv2.blur(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), (7, 7))
    is_dark_or_bright = (gray < DARK_GRAY) | (gray > BRIGHT_GRAY)
    holes = depth == 0
    holes |= jumps > rng.uniform(*EDGE_JUMP) + EDGE_JUMP_PER_BLOTCH * blotches
    holes |= blotches > rng.uniform(*DROPOUT_BLOTCH)
    holes |= is_dark_or_bright & (blotches > rng.uniform(*DARK_OR_BRIGHT_DROPOUT_BLOTCH))
    holes |= depth + RANGE_PER_BLOTCH * blotches > rng.uniform(*SENSOR_RANGE)

    # Noise, and whole steps of disparity.
    inverse_depth += rng.uniform(*DISPARITY_NOISE) * noise(FINE_GRAIN)
    disparity_steps = np.maximum(np.round(inverse_depth / DISPARITY_STEP), 1)
    depth = 1 / (disparity_steps * DISPARITY_STEP)
    depth[holes] = 0
    return LabelledFrame(_changed(frame, frame.rgb, depth), labels)


def _changed(
    frame: Frame, rgb: UInt8Array, depth: FloatArray, camera: Camera | None = None
) -> Frame:
    """A frame with other images, taken from the same height."""
    return Frame(rgb, depth, camera or frame.camera, camera_height=frame.camera_height)


def _fill_holes(image: Int32Array, known: BoolArray) -> Int32Array:
    """Give each pixel the value of the nearest known one."""
    # OpenCV numbers the known pixels from 1, row by row.
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return image[known].take(nearest - 1)


@kernel
def _footprints(
    points: Float32Array, intrinsics: Float64Array, height: int, width: int
) -> Int32Array:
    """The pixels that each of the Nx3 points covers, as `splat` takes them."""
    fx, fy, cx, cy = intrinsics[0, 0], intrinsics[1, 1], intrinsics[0, 2], intrinsics[1, 2]
    footprints = np.zeros((4, len(points)), np.int32)
    for i in range(len(points)):
        z = points[i, 2]
        if z > MIN_REPROJECTED_DEPTH:
            u = int(np.floor(points[i, 0] / z * fx + cx))
            v = int(np.floor(points[i, 1] / z * fy + cy))
            footprints[LEFT, i] = min(max(u, 0), width)
            footprints[RIGHT, i] = min(max(u + FOOTPRINT, 0), width)
            footprints[TOP, i] = min(max(v, 0), height)
            footprints[BOTTOM, i] = min(max(v + FOOTPRINT, 0), height)
    return footprints
