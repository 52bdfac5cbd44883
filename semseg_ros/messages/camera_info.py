"""CameraInfo messages."""

import numpy as np

from semseg_ros.errors import FrameError
from semseg_ros.frame import Camera
from semseg_ros.geometry.plausibility import check_intrinsics
from semseg_ros.geometry.rectification import MAX_COEFFICIENTS, Calibration, projection_matrix
from semseg_ros.messages.cdr import Message, new


def calibration_of(info: Message) -> Calibration:
    """The calibration of the images that come with a CameraInfo, after its ROI and binning."""
    k = info.k.reshape(3, 3)
    camera = Camera.from_matrix(k)  # Refuses NaN, and the zeros that mean uncalibrated.
    check_intrinsics(camera, info.width, info.height)
    if len(info.d) > MAX_COEFFICIENTS or not np.isfinite(info.d).all():
        raise FrameError(
            f"the distortion is {info.d[:16].tolist()}: "
            f"give up to {MAX_COEFFICIENTS} finite numbers"
        )
    p = info.p.reshape(3, 4) if info.p[0] > 0 else projection_matrix(k)
    whole = Calibration(
        width=info.width,
        height=info.height,
        k=k.flatten(),
        d=np.array(info.d),
        p=p.flatten(),
        distortion_model=info.distortion_model,
    )
    return whole.cropped(
        offset=(info.roi.x_offset, info.roi.y_offset),
        size=(info.roi.width, info.roi.height),
        binning=(info.binning_x, info.binning_y),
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
