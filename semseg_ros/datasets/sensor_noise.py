"""The faults of real cameras, added to clean images.

Each function returns a new image. Depth is in metres, with 0 in holes. A pair of numbers is the
range that a value is drawn from. Blotches are smooth noise with a deviation of about 1, which makes
holes ragged.
"""

from collections.abc import Callable

import cv2
import numpy as np

from semseg_ros.common.array_types import BoolArray, Float32Array, UInt8Array
from semseg_ros.frame import MIN_DEPTH, Frame

FINE_GRAIN, MEDIUM_GRAIN, COARSE_GRAIN = 4, 6, 40  # Pixels.
MEDIUM_GRAIN_WEIGHT = 0.25  # In the blotches.
DARK_GRAY, BRIGHT_GRAY = 20, 245  # Screens and windows lie outside these grey levels.
DARK_OR_BRIGHT_DROPOUT_BLOTCH = (-0.5, 1)
SENSOR_RANGE = (5, 10)  # Metres.
RANGE_PER_BLOTCH = 0.5  # Metres.

# Structured light: a Kinect or an Xtion.
DISPARITY_STEP = 0.00285  # 1/m.
DISPARITY_NOISE = (0.0005, 0.0018)  # 1/m.
EDGE_JUMP = (0.02, 0.05)  # 1/m. A larger jump of inverse depth leaves a hole.
EDGE_JUMP_PER_BLOTCH = 0.008  # 1/m.
DROPOUT_BLOTCH = (1.0, 2.0)  # A higher blotch is a hole on any surface.

# Stereo. On a lab's floor, a RealSense's inverse depth has waves with a deviation of 0.004 to 0.006
# 1/m whose crests are 0.03 rad wide, and 6 to 12% of its pixels are holes. A glossy corridor has
# 0.01 1/m.
WAVE_DEVIATION = (0.002, 0.009)  # 1/m.
WAVE_GRAIN = (0.022, 0.038)  # Radians.
EDGE_WOBBLE = 0.003  # Radians by which the outlines in depth stray from those in colour.
BASELINE = 0.05  # Metres.
STEREO_EDGE_JUMP = (0.05, 0.15)  # 1/m.
STEREO_DROPOUT_BLOTCH = (0.9, 1.8)

# Time of flight.
FLIGHT_NOISE = (0.001, 0.004)  # As a share of the depth.
MIXING_WINDOW = 3  # Pixels a side whose light one reading mixes.
MIN_MIXED_JUMP = 0.05  # As a share of the depth.

# Colour.
BLUR_LENGTH = (0.006, 0.025)  # Radians that the camera turns during an exposure.
DIM_GAIN = (0.35, 0.8)
DIM_NOISE = (1.5, 5)  # Grey levels.
DIM_GRAIN = 2  # Pixels.


def structured_light_depth(frame: Frame, rng: np.random.Generator) -> Float32Array:
    """Depth as a Kinect or an Xtion gives it: ragged, noisy, stepped and with holes."""
    shape = frame.depth.shape
    depth = _displaced(frame.depth, _noise(shape, FINE_GRAIN, rng), _noise(shape, FINE_GRAIN, rng))
    inverse_depth = _inverted(depth)

    # Holes: at depth edges, at random, on very dark or bright surfaces, and out of range.
    blotches = _blotches(shape, rng)
    jumps = cv2.morphologyEx(inverse_depth, cv2.MORPH_GRADIENT, np.ones((3, 5), np.uint8))
    holes = jumps > rng.uniform(*EDGE_JUMP) + EDGE_JUMP_PER_BLOTCH * blotches
    holes |= blotches > rng.uniform(*DROPOUT_BLOTCH)
    holes |= _weak_returns(frame.rgb, depth, blotches, rng)

    # Noise, and whole steps of disparity.
    inverse_depth += rng.uniform(*DISPARITY_NOISE) * _noise(shape, FINE_GRAIN, rng)
    disparity_steps = np.maximum(np.round(inverse_depth / DISPARITY_STEP), 1)
    depth = np.reciprocal(disparity_steps * DISPARITY_STEP)
    depth[holes] = 0
    return depth


def stereo_depth(
    frame: Frame, rng: np.random.Generator, deviation: float | None = None
) -> Float32Array:
    """Depth as a RealSense gives it: wavy, with wobbly outlines and a shadow left of each thing.

    `deviation` is that of the waves in inverse depth, in 1/m. By default it is drawn.
    """
    shape, focal_length = frame.depth.shape, frame.camera.fx
    grain = max(round(rng.uniform(*WAVE_GRAIN) * focal_length), 1)
    across, down = (EDGE_WOBBLE * focal_length * _noise(shape, grain, rng) for _ in range(2))
    inverse_depth = _inverted(_displaced(frame.depth, across, down))

    blotches = _blotches(shape, rng)
    jumps = cv2.morphologyEx(inverse_depth, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    holes = inverse_depth == 0
    holes |= _hidden_from_the_right(inverse_depth * np.float32(BASELINE * focal_length))
    holes |= jumps > rng.uniform(*STEREO_EDGE_JUMP)
    holes |= blotches > rng.uniform(*STEREO_DROPOUT_BLOTCH)

    waves = _noise(shape, grain, rng, cv2.INTER_CUBIC)
    if deviation is None:
        deviation = rng.uniform(*WAVE_DEVIATION)
    inverse_depth += waves * np.float32(deviation / max(waves[::FINE_GRAIN].std(), 1e-6))
    inverse_depth[holes] = 0
    return _inverted(inverse_depth, least=1 / SENSOR_RANGE[1] / 2)


def time_of_flight_depth(frame: Frame, rng: np.random.Generator) -> Float32Array:
    """Depth as a time-of-flight camera gives it: grainy, with flying pixels along each edge."""
    depth, shape = frame.depth, frame.depth.shape
    window = np.ones((MIXING_WINDOW, MIXING_WINDOW), np.uint8)
    nearest, farthest = cv2.erode(depth, window), cv2.dilate(depth, window)
    is_mixed = (nearest > 0) & (farthest - nearest > MIN_MIXED_JUMP * nearest)
    flying = nearest + rng.random(shape, np.float32) * (farthest - nearest)
    depth = np.where(is_mixed, flying, depth)
    depth *= 1 + np.float32(rng.uniform(*FLIGHT_NOISE)) * _noise(shape, 2, rng)
    depth[_weak_returns(frame.rgb, depth, _blotches(shape, rng), rng)] = 0
    return depth


# By the names that `semseg evaluate --sensor` takes.
DEPTH_SENSORS: dict[str, Callable[[Frame, np.random.Generator], Float32Array]] = {
    "structured_light": structured_light_depth,
    "stereo": stereo_depth,
    "time_of_flight": time_of_flight_depth,
}


def motion_blur(frame: Frame, rng: np.random.Generator) -> UInt8Array:
    """The photo of a robot that turns or, less often, nods."""
    length = 2 * round(rng.uniform(*BLUR_LENGTH) * frame.camera.fx / 2) + 1
    is_turning = rng.random() < 0.75
    return cv2.blur(frame.rgb, (length, 1) if is_turning else (1, length))


def dim_light(frame: Frame, rng: np.random.Generator) -> UInt8Array:
    """The photo underexposed, and grainy from the camera's gain."""
    grain = rng.uniform(*DIM_NOISE) * _noise(frame.depth.shape, DIM_GRAIN, rng)
    gain = rng.uniform(*DIM_GAIN)
    return cv2.addWeighted(frame.rgb, gain, cv2.merge([grain] * 3), 1, 0, dtype=cv2.CV_8U)


def _noise(
    shape: tuple[int, ...],
    grain: int,
    rng: np.random.Generator,
    interpolation: int = cv2.INTER_LINEAR,
) -> Float32Array:
    """Normal noise that is interpolated between points `grain` pixels apart."""
    height, width = shape
    coarse = rng.standard_normal((height // grain + 2, width // grain + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=interpolation)


def _blotches(shape: tuple[int, ...], rng: np.random.Generator) -> Float32Array:
    return _noise(shape, COARSE_GRAIN, rng) + MEDIUM_GRAIN_WEIGHT * _noise(shape, MEDIUM_GRAIN, rng)


def _displaced(depth: Float32Array, across: Float32Array, down: Float32Array) -> Float32Array:
    """Each pixel takes the depth from that many pixels away."""
    height, width = depth.shape
    columns = np.arange(width, dtype=np.float32) + across
    rows = np.arange(height, dtype=np.float32)[:, None] + down
    return cv2.remap(depth, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _inverted(values: Float32Array, least: float = MIN_DEPTH) -> Float32Array:
    """1 / values, and 0 where they are under `least`."""
    return np.divide(values >= least, np.maximum(values, np.float32(least)))


def _weak_returns(
    rgb: UInt8Array, depth: Float32Array, blotches: Float32Array, rng: np.random.Generator
) -> BoolArray:
    """Where too little of a camera's own light comes back: screens, windows and far things."""
    gray = cv2.blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (7, 7))
    is_dark_or_bright = (gray < DARK_GRAY) | (gray > BRIGHT_GRAY)
    holes = depth == 0
    holes |= is_dark_or_bright & (blotches > rng.uniform(*DARK_OR_BRIGHT_DROPOUT_BLOTCH))
    holes |= depth + RANGE_PER_BLOTCH * blotches > rng.uniform(*SENSOR_RANGE)
    return holes


def _hidden_from_the_right(disparity: Float32Array) -> BoolArray:
    """The pixels that a nearer thing hides from the right-hand camera of a pair."""
    columns = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    leftmost_so_far = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1]
    return leftmost_so_far < columns
