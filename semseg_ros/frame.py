"""The input: a registered RGB-D frame, its camera and the ground below it.

Everything is in metres, float32, RGB and the optical frame (x right, y down, z forward).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from semseg_ros.common.array_types import Array, Float32Array, Float64Array, FloatArray, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.errors import FrameError

MAX_PIXELS = 16_000_000
MIN_DEPTH = 0.1
MAX_DEPTH = 20.0  # Drivers mark holes with large values too: 65535 mm, 79 m.
_MIN_HOLE_MARK = 65.0  # Metres. Depth between MAX_DEPTH and this may be in a wrong unit.
MILLIMETERS_PER_METER = 1000
UNLABELLED = 255

GroundSource = Literal["given", "tf", "floor", "held", "rough", "assumed"]


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics, in pixels counted from 0."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        values = (self.fx, self.fy, self.cx, self.cy)
        if not all(abs(value) < 1e6 for value in values) or min(self.fx, self.fy) < 0.01:
            raise FrameError(
                f"the intrinsics (fx, fy, cx, cy) are {values}: they must be finite and the focal "
                "lengths positive; calibrate the camera or give a calibration file"
            )

    @classmethod
    def from_matrix(cls, matrix: FloatArray) -> Camera:
        """From the 3x3 matrix K or the 3x4 matrix P."""
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        return cls(fx, fy, cx, cy)

    def matrix(self) -> Float64Array:
        """The 3x3 matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def decimated(self, stride: int) -> Camera:
        """The camera of the pixels `[::stride, ::stride]`."""
        return Camera(self.fx / stride, self.fy / stride, self.cx / stride, self.cy / stride)

    def rays(self, rows: Array, columns: Array) -> tuple[Float32Array, Float32Array]:
        """x/z of each pixel column and y/z of each pixel row, float32."""
        return (
            ((columns - self.cx) / self.fx).astype(np.float32),
            ((rows - self.cy) / self.fy).astype(np.float32),
        )

    def project(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        """The columns and rows at which optical-frame points appear, not rounded."""
        return self.fx * x / z + self.cx, self.fy * y / z + self.cy


@dataclass(frozen=True, init=False, eq=False)
class Ground:
    """The floor plane: a point p stands `p @ up + height` above it.

    `source` says where the pose came from:
    - given, tf: from the caller, or from the robot's TF. A stream corrects them by the floor;
    - floor: fitted to the floor in view;
    - held: no floor in view, so the height is the one from earlier frames;
    - rough: no floor in view, so the height is the caller's rough one;
    - assumed: no floor in view, so the height is the one usual in the model's training frames.
    """

    up: Float32Array
    height: float
    source: GroundSource

    def __init__(self, up: ArrayLike, height: float, source: GroundSource = "given") -> None:
        vector = np.asarray(up, dtype=np.float64)
        length = float(np.linalg.norm(vector))
        if vector.shape != (3,) or not 0 < length < math.inf:
            raise FrameError(f"up is {up!r}: give three finite numbers, (0, -1, 0) when level")
        _check_height(height)
        object.__setattr__(self, "up", (vector / length).astype(np.float32))
        object.__setattr__(self, "height", float(height))
        object.__setattr__(self, "source", source)

    @property
    def is_guess(self) -> bool:
        """Whether nothing has shown where the floor is."""
        return self.source in ("rough", "assumed")

    def rotation(self) -> Float32Array:
        """3x3 float32, from the optical frame to a level one: x forward, y left, z up."""
        x, y, z = up = self.up.tolist()
        # Forward is square to the image's x axis, or to its y axis if the camera lies on its side.
        on_its_side = abs(x) >= 0.9
        heading = (z, 0.0, -x) if on_its_side else (0.0, z, -y)
        a, b, c = forward = [value / math.hypot(*heading) for value in heading]
        left = y * c - z * b, z * a - x * c, x * b - y * a  # np.cross is slow on single vectors.
        return np.array([forward, left, up], np.float32)


class Frame:
    """Colour (uint8 HxWx3) and depth (float metres HxW) from one optical centre.

    `depth` is stored as float32, with 0 wherever the input is no reading between MIN_DEPTH and
    MAX_DEPTH. `ground` is an exact pose; `camera_height` is a rough height, good to about 0.2 m.
    """

    def __init__(
        self,
        rgb: UInt8Array,
        depth: FloatArray,
        camera: Camera,
        *,
        ground: Ground | None = None,
        camera_height: float | None = None,
    ) -> None:
        rgb, depth = np.asarray(rgb), np.asarray(depth)
        _check_images(rgb, depth)
        self.median_depth = check_depth_unit(depth)  # Far readings count too; 0 with none.
        if camera_height is not None:
            _check_height(camera_height)
        # Kernels compile anew for read-only arrays, which is what message buffers are.
        self.rgb: UInt8Array = np.require(rgb, requirements=["C", "W"])
        self.depth: Float32Array = np.array(depth, dtype=np.float32, order="C")
        _clear_holes(self.depth.reshape(-1))
        self.camera = camera
        self.ground = ground
        self.camera_height = camera_height

    def points(self, stride: int = 1) -> Float32Array:
        """float32 hxwx3 positions of the pixels `[::stride, ::stride]`, NaN in holes."""
        height, width = self.depth.shape
        x, y = self.camera.rays(np.arange(0, height, stride), np.arange(0, width, stride))
        return _back_project(self.depth, x, y, stride)


def check_image_size(width: int, height: int) -> None:
    """Refuse an empty or oversized image, before anything is allocated for it."""
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise FrameError(
            f"the image is {width}x{height}: it must hold between 1 pixel and "
            f"{MAX_PIXELS // 10**6} megapixels; change the camera's resolution"
        )


def _check_images(rgb: Array, depth: Array) -> None:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise FrameError(f"colour is {rgb.dtype} of shape {rgb.shape}: give uint8 HxWx3 RGB")
    if depth.dtype.kind != "f" or depth.ndim != 2:
        raise FrameError(
            f"depth is {depth.dtype} of shape {depth.shape}: give float metres HxW "
            "(divide millimetres by 1000)"
        )
    check_image_size(depth.shape[1], depth.shape[0])
    if rgb.shape[:2] != depth.shape:
        raise FrameError(
            f"colour is {rgb.shape[1]}x{rgb.shape[0]} but depth is {depth.shape[1]}x"
            f"{depth.shape[0]}: register depth to colour"
        )


def depth_in_meters(pixels: Array, units_per_meter: float) -> Float32Array:
    """Depth as a camera or a file stores it, in metres."""
    with np.errstate(all="ignore"):  # Holes may hold any float.
        depth = pixels.astype(np.float32)
        if units_per_meter != 1:
            depth /= np.float32(units_per_meter)
    if pixels.dtype.kind != "f":
        depth[pixels == 65535] = 0  # A hole, though in a fine unit it would pass for a reading.
    return depth


def check_depth_unit(depth: FloatArray) -> float:
    """Refuse float depth that cannot be in metres. Returns its median; 0 with no reading."""
    sample = depth[:: depth.shape[0] // 32 + 1, :: depth.shape[1] // 32 + 1]
    readings = np.sort(sample[np.isfinite(sample) & (sample > 0)])
    if not readings.size:
        return 0.0
    median = float(readings[readings.size // 2])
    if median > 100:
        raise FrameError(
            f"the median depth is {median:.0f} m: the unit looks like millimetres; "
            "float depth must be in metres"
        )
    if median < 0.02:
        raise FrameError(
            f"the median depth is {median * 1000:.2g} mm: the unit looks like metres read as "
            "millimetres; 16-bit depth must be in millimetres and float depth in metres"
        )
    readings = readings[readings < _MIN_HOLE_MARK]
    return float(readings[readings.size // 2]) if readings.size else 0.0


def _check_height(height: float) -> None:
    if not 0 <= height <= MAX_DEPTH:
        raise FrameError(
            f"the camera height is {height}: give metres above the floor, 0 to {MAX_DEPTH:g}"
        )


@kernel
def _clear_holes(depth: Float32Array) -> None:
    for i in range(depth.size):
        is_reading = (depth[i] >= MIN_DEPTH) & (depth[i] <= MAX_DEPTH)
        depth[i] = depth[i] if is_reading else np.float32(0)


@kernel
def _back_project(
    depth: Float32Array, x: Float32Array, y: Float32Array, stride: int
) -> Float32Array:
    points = np.empty((y.size, x.size, 3), np.float32)
    for row in range(y.size):
        for column in range(x.size):
            z = depth[row * stride, column * stride]
            z = z if z > 0 else np.float32(np.nan)
            points[row, column, 0] = x[column] * z
            points[row, column, 1] = y[row] * z
            points[row, column, 2] = z
    return points
