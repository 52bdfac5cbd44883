"""A dataset's cameras, and which of them took each frame."""

import math
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from PIL import Image
from pydantic import Field

from semseg_ros.common.settings import Settings
from semseg_ros.errors import FileError
from semseg_ros.frame import Camera

Size = tuple[int, int]  # Width and height.


class CameraSettings(Settings):
    """One camera at one resolution."""

    frames: str = "*"  # A pattern for the names of its frames.
    width: int | None = Field(default=None, gt=0)
    height: int | None = Field(default=None, gt=0)
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    depth_scale: float | None = Field(default=None, gt=0)  # By default, the dataset's.
    camera_height: float | None = Field(default=None, gt=0, le=20)  # Likewise.

    def intrinsics(self) -> Camera:
        return Camera(fx=self.fx, fy=self.fy, cx=self.cx, cy=self.cy)

    def allows(self, name: str, size: Size) -> bool:
        fits = self.width in (None, size[0]) and self.height in (None, size[1])
        return fits and fnmatchcase(name, self.frames)


def assign_cameras(
    cameras: Sequence[CameraSettings], sizes: Mapping[str, Size]
) -> dict[str, CameraSettings]:
    """The first camera that fits each frame. Frames that none fits are left out.

    Intrinsics hold for one size. A camera that states none takes, of its frames' sizes, the one
    whose middle is nearest to its principal point.
    """
    assigned: dict[str, CameraSettings] = {}
    for camera in cameras:
        allowed = {n: s for n, s in sizes.items() if n not in assigned and camera.allows(n, s)}
        centered = (2 * camera.cx, 2 * camera.cy)
        misfits = {size: math.dist(size, centered) for size in allowed.values()}
        best = min(misfits, key=misfits.__getitem__, default=None)
        assigned |= {name: camera for name, size in allowed.items() if size == best}
    return assigned


def image_size(path: Path) -> Size:
    """From the file's header alone."""
    try:
        with Image.open(path) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise FileError(f"{path} is damaged or is not an image") from error


def no_camera_error(description: Path, name: str, size: Size) -> FileError:
    width, height = size
    return FileError(
        f"{description} has no intrinsics for the frame {name!r} of {width}x{height}, as each "
        f"camera holds for one size: add `cameras: [{{width: {width}, height: {height}, fx: ..., "
        "fy: ..., cx: ..., cy: ...}]`"
    )
