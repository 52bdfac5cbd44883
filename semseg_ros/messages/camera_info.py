"""CameraInfo messages."""

import numpy as np

from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.rectification import Calibration
from semseg_ros.messages.cdr import Message, new


def calibration_of(info: Message) -> Calibration:
    """The calibration of the images that come with a CameraInfo, after its ROI and binning."""
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    crop = np.diag([1 / across, 1 / down, 1])
    crop[:2, 2] = -info.roi.x_offset / across, -info.roi.y_offset / down
    Camera(*info.k[[0, 4, 2, 5]].tolist())  # Refuses NaN, and the zeros that mean uncalibrated.
    if len(info.d) > 14 or not np.isfinite(info.d).all():
        raise FrameError(f"the distortion is {info.d[:16].tolist()}: give up to 14 finite numbers")
    k = info.k.reshape(3, 3)
    p = info.p.reshape(3, 4) if info.p[0] > 0 else np.pad(k, ((0, 0), (0, 1)))
    return Calibration(
        width=(info.roi.width or info.width) // across,
        height=(info.roi.height or info.height) // down,
        k=(crop @ k).ravel(),
        d=np.array(info.d),
        p=(crop @ p).ravel(),
        distortion_model=info.distortion_model,
    )


def camera_info(header: Message, camera: Camera, width: int, height: int) -> Message:
    p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1.0, 0]])
    return new(
        "sensor_msgs/CameraInfo",
        header=header,
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=p[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=p.ravel(),
    )
