"""CameraInfo messages."""

import numpy as np

from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.rectification import MAX_COEFFICIENTS, Calibration, projection_matrix
from semseg_ros.messages.cdr import Message, new


def calibration_of(info: Message) -> Calibration:
    """The calibration of the images that come with a CameraInfo, after its ROI and binning."""
    k = info.k.reshape(3, 3)
    Camera.from_matrix(k)  # Refuses NaN, and the zeros that mean uncalibrated.
    if len(info.d) > MAX_COEFFICIENTS or not np.isfinite(info.d).all():
        raise FrameError(
            f"the distortion is {info.d[:16].tolist()}: "
            f"give up to {MAX_COEFFICIENTS} finite numbers"
        )
    p = info.p.reshape(3, 4) if info.p[0] > 0 else projection_matrix(k)
    binning_x, binning_y = max(info.binning_x, 1), max(info.binning_y, 1)
    crop = np.diag([1 / binning_x, 1 / binning_y, 1])
    crop[:2, 2] = -info.roi.x_offset / binning_x, -info.roi.y_offset / binning_y
    return Calibration(
        width=(info.roi.width or info.width) // binning_x,
        height=(info.roi.height or info.height) // binning_y,
        k=(crop @ k).ravel(),
        d=np.array(info.d),
        p=(crop @ p).ravel(),
        distortion_model=info.distortion_model,
    )


def camera_info(header: Message, camera: Camera, width: int, height: int) -> Message:
    k = camera.matrix()
    return new(
        "sensor_msgs/CameraInfo",
        header=header,
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=k.ravel(),
        r=np.eye(3).ravel(),
        p=projection_matrix(k).ravel(),
    )
