"""Numbers that are valid but cannot be a real camera's: placeholders, and a wrong depth unit."""

import math

import numpy as np

from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera, Frame, Ground

MIN_JUDGED_SIZE = 32  # Pixels a side. A smaller image may be any crop.
MAX_RAY_SLOPE = math.tan(math.radians(80))  # at the image's edge
MIN_HALF_VIEW = math.radians(1)

SAMPLES_A_SIDE = 32
MIN_SAMPLES = 50
MIN_FLOOR_SHARE = 0.05  # of the samples, which proves a known height and so the unit
FLOOR_BAND = 0.25  # of the camera's height
MAX_USUAL_MEDIAN = 9.0  # Metres. Few depth cameras reach so far.
MAX_USUAL_HEIGHT = 2.6  # Metres from a robot's camera down to the lowest thing that it sees.
MAX_DROP_RATIO = 3.0  # of that drop to a known height
MIN_UNUSUAL_NEAREST = 2.0  # Metres. A camera that sees something nearer may be at a stairwell.
MAX_TINY_MEDIAN, MAX_TINY_FARTHEST = 0.8, 1.6  # Metres: a room in a unit that is too small.
MAX_TINY_NEAREST = 0.4  # Metres. Few depth cameras see nearer.
MIN_ROOM_SPREAD = 1.5  # Of the farthest depth to the nearest. A wall up close has less.


def check_intrinsics(camera: Camera, width: int, height: int) -> None:
    """Refuse what stands in for a calibration: the identity, or numbers that are not pixels."""
    if min(width, height) < MIN_JUDGED_SIZE:
        return
    slope_x = max(camera.cx, width - camera.cx) / camera.fx
    slope_y = max(camera.cy, height - camera.cy) / camera.fy
    is_too_wide = max(slope_x, slope_y) > MAX_RAY_SLOPE
    is_too_narrow = max(slope_x, slope_y) < MIN_HALF_VIEW
    is_centered_on_a_corner = max(abs(camera.cx), abs(camera.cy)) <= 1
    if is_too_wide or is_too_narrow or is_centered_on_a_corner:
        raise FrameError(
            f"the intrinsics (fx {camera.fx:g}, fy {camera.fy:g}, cx {camera.cx:g}, cy "
            f"{camera.cy:g}) are a placeholder, as no camera of {width}x{height} pixels has them: "
            "calibrate the camera, and give its intrinsics in pixels"
        )


def depth_unit_doubt(frame: Frame, ground: Ground) -> str:
    """Why the depth's unit looks several times too large or too small; empty if it does not.

    One frame proves nothing: a camera on a ceiling, or over a model of a room, looks the same.
    """
    points = frame.points(max(1, min(frame.depth.shape) // SAMPLES_A_SIDE)).reshape(-1, 3)
    points = points[np.isfinite(points[:, 2])]
    median = frame.median_depth
    too_far = f"depth looks 5 or 10 times too large: its median is {median:.1f} m"
    if len(points) < MIN_SAMPLES:
        return too_far if median > MAX_USUAL_MEDIAN else ""
    drops = -(points @ ground.up)
    known_height = ground.height if ground.source in ("given", "tf") else frame.camera_height
    if known_height and np.mean(np.abs(drops / known_height - 1) < FLOOR_BAND) > MIN_FLOOR_SHARE:
        return ""

    nearest, farthest = np.percentile(points[:, 2], (2, 98))
    drop = float(np.percentile(drops, 95))
    if known_height:
        is_too_deep = drop > MAX_DROP_RATIO * known_height and nearest > 2 * known_height
    else:
        is_too_deep = drop > MAX_USUAL_HEIGHT and nearest > MIN_UNUSUAL_NEAREST
    if is_too_deep:
        return f"{too_far}, and it puts the camera {drop:.1f} m above the lowest thing in view"
    if median > MAX_USUAL_MEDIAN:
        return too_far
    is_small_room = median < MAX_TINY_MEDIAN and farthest < MAX_TINY_FARTHEST
    is_tiny = (is_small_room or median < MAX_TINY_NEAREST) and nearest < MAX_TINY_NEAREST
    if is_tiny and farthest > MIN_ROOM_SPREAD * nearest:
        return (
            f"depth looks 5 or 10 times too small: its median is {median:.2f} m, and the nearest "
            f"thing in view is {nearest:.2f} m away"
        )
    return ""
