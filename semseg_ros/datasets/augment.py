"""Variations of a labelled frame: other poses, other cameras, and a real sensor's faults."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from semseg_ros.common.array_types import Array
from semseg_ros.common.jit import kernel
from semseg_ros.datasets.class_table import NO_LABEL
from semseg_ros.datasets.folder import LabelledFrame
from semseg_ros.frame import Camera, Frame, Ground
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.voxel_graph import build_voxel_graph

DISPARITY_STEP = 0.00285  # Of 1 / depth, for a Kinect or an Xtion.


def vary(
    example: LabelledFrame, variant: int, rng: np.random.Generator, zoom: float = 1
) -> LabelledFrame:
    """Variant 0 is the frame itself. The others differ in pose, colour, depth quality and zoom."""
    if variant == 0:
        return example
    if variant % 2:
        example = flip(example)
    if variant % 4 == 3 and rng.random() < 0.6:
        example = reproject_to_height(example, rng.uniform(0.3, 1.0))
    else:
        example = rotate(example, rng)
    example = jitter_color(example, rng)
    if rng.random() < 0.6:
        example = add_sensor_noise(example, rng)
    if zoom > 1 and rng.random() < 0.5:
        example = crop(example, rng.uniform(1, zoom), rng)
    return example


def camera_change(
    degrade: bool, height: float | None
) -> Callable[[LabelledFrame, np.random.Generator], LabelledFrame]:
    """For scoring a model with a camera at another height, or with a real sensor's faults."""

    def change(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
        example = example if height is None else reproject_to_height(example, height)
        return add_sensor_noise(example, rng) if degrade else example

    return change


def flip(example: LabelledFrame) -> LabelledFrame:
    frame, labels = example
    old = frame.camera
    camera = Camera(old.fx, old.fy, labels.shape[1] - 1 - old.cx, old.cy)
    rgb, depth = cv2.flip(frame.rgb, 1), cv2.flip(frame.depth, 1)
    return LabelledFrame(
        Frame(rgb, depth, camera, camera_height=frame.camera_height), cv2.flip(labels, 1)
    )


def rotate(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    """The camera turned a few degrees about each axis, in a room of slightly another size."""
    frame, labels = example
    rotation = Rotation.from_rotvec(np.radians(rng.uniform(-5, 5, 3))).as_matrix()
    camera, (height, width) = frame.camera, labels.shape
    lens = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    homography = lens @ rotation @ np.linalg.inv(lens)
    x, y = camera.rays(np.arange(height), np.arange(width))
    forward = (rotation[2] * rng.uniform(0.95, 1.05)).astype(np.float32)
    depth = frame.depth * (forward[0] * x + (forward[1] * y + forward[2])[:, None])
    size = (width, height)
    rgb = cv2.warpPerspective(frame.rgb, homography, size, borderMode=cv2.BORDER_REPLICATE)
    depth, labels = (
        cv2.warpPerspective(image, homography, size, flags=cv2.INTER_NEAREST, borderValue=(blank,))
        for image, blank in ((depth, 0), (labels, NO_LABEL))
    )
    return LabelledFrame(Frame(rgb, depth, camera, camera_height=frame.camera_height), labels)


def reproject_to_height(example: LabelledFrame, height: float) -> LabelledFrame:
    """The scene from `height` above the floor, aimed at its middle. Unseen parts become holes."""
    frame, labels = example
    ground = estimate_ground(build_voxel_graph(frame), frame.camera_height, height)
    points = frame.points().reshape(-1, 3)
    if np.isnan(points[::97, 2]).all():
        return example
    level = ground.rotation()
    shift = np.array([0, 0, ground.height - height], np.float32)
    forward, _, rise = np.nanmedian(points[::97] @ level.T + shift, axis=0)
    pitch = math.atan2(-rise, forward)
    rotation = Ground([0, -math.cos(pitch), -math.sin(pitch)], height).rotation().T
    camera = frame.camera
    source, depth = _splat(
        points @ (rotation @ level).T + rotation @ shift,
        labels.shape,
        (camera.fx, camera.fy, camera.cx, camera.cy),
    )
    seen = source >= 0
    if not seen.any():
        return example
    # A hole takes the nearest colour, since black would pass for texture.
    _, nearest = cv2.distanceTransformWithLabels(
        (~seen).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    rgb = frame.rgb.reshape(-1, 3).take(source[seen].take(np.asarray(nearest, int) - 1), axis=0)
    moved = Frame(cv2.blur(rgb, (2, 2)), depth, camera, camera_height=height)
    return LabelledFrame(moved, np.where(seen, labels.take(source), np.uint16(NO_LABEL)))


def crop(example: LabelledFrame, zoom: float, rng: np.random.Generator) -> LabelledFrame:
    """A part of the frame, as a camera with a narrower view would see it."""
    frame, labels = example
    height, width = (max(round(side / zoom), 1) for side in labels.shape)
    top, left = rng.integers(np.subtract(labels.shape, (height, width)) + 1).tolist()
    part, old = np.s_[top : top + height, left : left + width], frame.camera
    camera = Camera(old.fx, old.fy, old.cx - left, old.cy - top)
    return LabelledFrame(
        Frame(frame.rgb[part], frame.depth[part], camera, camera_height=frame.camera_height),
        labels[part].copy(),
    )


def jitter_color(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    """Another exposure, white balance, saturation and sharpness."""
    frame, labels = example
    saturation = rng.uniform(0.7, 1.3)
    gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.05, 3))
    mixing = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    curve = 255 * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.15))
    rgb = cv2.LUT(cv2.transform(frame.rgb, mixing), curve.round().astype(np.uint8))
    softness = rng.uniform(-0.8, 1)
    rgb = cv2.addWeighted(rgb, 1 - softness, cv2.blur(rgb, (3, 3)), softness, 0)
    return LabelledFrame(
        Frame(rgb, frame.depth, frame.camera, camera_height=frame.camera_height), labels
    )


def add_sensor_noise(example: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    """Depth as a structured-light camera gives it: ragged, noisy, stepped and with holes."""
    frame, labels = example
    height, width = labels.shape

    def noise(grain: int) -> Array:
        coarse = rng.standard_normal((height // grain + 2, width // grain + 2), np.float32)
        return cv2.resize(coarse, (width, height))

    rows, columns = np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)
    depth = cv2.remap(frame.depth, columns + noise(4), rows + noise(4), cv2.INTER_NEAREST)
    inverse_depth = 1 / np.maximum(depth, np.float32(0.1)) * (depth > 0)
    slope = cv2.morphologyEx(inverse_depth, cv2.MORPH_GRADIENT, np.ones((3, 5), np.uint8))
    blotches = noise(40) + 0.25 * noise(6)
    gray = cv2.blur(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), (7, 7))
    holes = (depth == 0) | (slope > rng.uniform(0.02, 0.05) + 0.008 * blotches)
    holes |= blotches > rng.uniform(1.0, 2.0)
    holes |= ((gray < 20) | (gray > 245)) & (blotches > rng.uniform(-0.5, 1))  # Screens, windows.
    holes |= depth + 0.5 * blotches > rng.uniform(5, 10)

    inverse_depth += rng.uniform(0.0005, 0.0018) * noise(4)
    stepped = np.maximum(np.round(inverse_depth / DISPARITY_STEP), 1) * DISPARITY_STEP
    depth = ~holes / stepped
    return LabelledFrame(
        Frame(frame.rgb, depth, frame.camera, camera_height=frame.camera_height), labels
    )


@kernel
def _splat(
    points: Array, shape: tuple[int, ...], lens: tuple[float, float, float, float]
) -> tuple[Array, Array]:
    """Project points, each over 2x2 pixels. Returns the nearest one at each pixel and its depth."""
    height, width = shape
    source, depth = np.full((height, width), -1, np.int32), np.zeros((height, width), np.float32)
    for i in range(len(points)):
        z = points[i, 2]
        if z > 0.3:
            u = int(np.floor(points[i, 0] / z * lens[0] + lens[2]))
            v = int(np.floor(points[i, 1] / z * lens[1] + lens[3]))
            for row in range(max(v, 0), min(v + 2, height)):
                for column in range(max(u, 0), min(u + 2, width)):
                    if source[row, column] < 0 or z < depth[row, column]:
                        source[row, column], depth[row, column] = i, z
    return source, depth
