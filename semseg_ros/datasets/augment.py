"""Variations of a labelled frame: other poses, other cameras, and a real sensor's faults.

A pair of numbers here is the range that a value is drawn from.
"""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from semseg_ros.common.array_types import Array, FloatArray, UInt8Array
from semseg_ros.datasets.class_table import NO_LABEL
from semseg_ros.datasets.folder import LabelledFrame
from semseg_ros.datasets.reprojection import reproject
from semseg_ros.datasets.sensor_noise import DEPTH_SENSORS, dim_light, motion_blur
from semseg_ros.frame import Camera, Frame
from semseg_ros.pipelines.augmentation import Augmentation

CROP_PROBABILITY = 0.5
WIDENING = (1.2, 1.7)  # From a Kinect's 63 degrees, that makes 72 to 92.

# Pose.
LOW_CAMERA_HEIGHT = (0.15, 0.9)  # Metres.
ROTATION = (-5, 5)  # Degrees about each axis.
ROOM_SCALE = (0.95, 1.05)

# Colour. The deviations are of logarithms.
SATURATION = (0.7, 1.3)
EXPOSURE_DEVIATION = 0.12
WHITE_BALANCE_DEVIATION = 0.05
GAMMA_DEVIATION = 0.15
SOFTNESS = (-0.8, 1)  # The share of a blurred copy. Below 0 it sharpens.

_USUAL = Augmentation()


def vary(
    example: LabelledFrame,
    variant: int,
    rng: np.random.Generator,
    zoom: float = 1,
    shares: Augmentation = _USUAL,
) -> LabelledFrame:
    """Variant 0 is the frame itself. The others differ in pose, photo, depth quality and lens."""
    if variant == 0:
        return example
    if variant % 2:
        example = flip(example)
    is_wide = rng.random() < shares.wide_lens
    if is_wide:
        example = widen(example, rng.uniform(*WIDENING))
    if rng.random() < shares.low_camera:
        example = reproject_to_height(example, rng.uniform(*LOW_CAMERA_HEIGHT), aim=rng.random())
    else:
        example = rotate(example, rng)
    if zoom > 1 and not is_wide and rng.random() < CROP_PROBABILITY:
        example = crop(example, rng.uniform(1, zoom), rng)
    return vary_sensors(example, rng, shares)


def vary_sensors(
    example: LabelledFrame, rng: np.random.Generator, shares: Augmentation
) -> LabelledFrame:
    """The same view through another colour camera and another depth camera."""
    example = jitter_color(example, rng)
    draw = rng.random()
    for sensor in DEPTH_SENSORS:
        draw -= getattr(shares, sensor)
        if draw < 0:
            example = add_sensor_noise(example, rng, sensor)
            break
    frame, labels = example
    for spoil, share in ((motion_blur, shares.motion_blur), (dim_light, shares.dim_light)):
        if rng.random() < share:
            frame = _changed(frame, spoil(frame, rng), frame.depth)
    return LabelledFrame(frame, labels)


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


def reproject_to_height(example: LabelledFrame, height: float, aim: float = 1) -> LabelledFrame:
    """The scene from `height` above the floor. What the old view did not show has no label."""
    frame, sources = reproject(example.frame, height, aim)
    labels = np.where(sources >= 0, example.labels.take(sources), np.uint16(NO_LABEL))
    return LabelledFrame(frame, labels)


def crop(example: LabelledFrame, zoom: float, rng: np.random.Generator) -> LabelledFrame:
    """A part of the frame, as a camera with a narrower view would see it."""
    shape = example.labels.shape
    height, width = (max(round(side / zoom), 1) for side in shape)
    spare_pixels = np.subtract(shape, (height, width))
    top, left = rng.integers(spare_pixels + 1).tolist()
    return _window(example, top, left, height, width)


def _window(example: LabelledFrame, top: int, left: int, height: int, width: int) -> LabelledFrame:
    frame, labels = example
    window = np.s_[top : top + height, left : left + width]
    camera = replace(frame.camera, cx=frame.camera.cx - left, cy=frame.camera.cy - top)
    cropped = _changed(frame, frame.rgb[window], frame.depth[window], camera)
    return LabelledFrame(cropped, labels[window].copy())


def widen(example: LabelledFrame, factor: float) -> LabelledFrame:
    """The frame as the middle of a wider lens's view, with mirrored photo and no depth around."""
    left, top, width, height = cv2.boundingRect((example.frame.depth > 0).view(np.uint8))
    if not width:
        return example
    frame, labels = _window(example, top, left, height, width)
    columns, rows = max(round(width / factor), 1), max(round(height / factor), 1)
    left, top = (width - columns) // 2, (height - rows) // 4
    margins = (top, top, left, left)  # Wide lenses come with wide sensors.

    def shrunk(image: Array, blank: int) -> Array:
        small = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.copyMakeBorder(small, *margins, cv2.BORDER_CONSTANT, value=(blank,))

    rgb = cv2.copyMakeBorder(cv2.resize(frame.rgb, (columns, rows)), *margins, cv2.BORDER_REFLECT)
    old, scale_u, scale_v = frame.camera, columns / width, rows / height
    camera = Camera(
        fx=old.fx * scale_u,
        fy=old.fy * scale_v,
        cx=(old.cx + 0.5) * scale_u - 0.5 + left,
        cy=(old.cy + 0.5) * scale_v - 0.5 + top,
    )
    widened = _changed(frame, rgb, shrunk(frame.depth, 0), camera)
    return LabelledFrame(widened, shrunk(labels, NO_LABEL))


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


def add_sensor_noise(
    example: LabelledFrame, rng: np.random.Generator, sensor: str = "structured_light"
) -> LabelledFrame:
    """With the depth that one of the DEPTH_SENSORS would give."""
    frame, labels = example
    return LabelledFrame(_changed(frame, frame.rgb, DEPTH_SENSORS[sensor](frame, rng)), labels)


def _changed(
    frame: Frame, rgb: UInt8Array, depth: FloatArray, camera: Camera | None = None
) -> Frame:
    """A frame with other images, taken from the same height."""
    return Frame(rgb, depth, camera or frame.camera, camera_height=frame.camera_height)
