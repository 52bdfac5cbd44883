"""Where TF has the camera at the moment of one frame."""

from typing import NamedTuple

from semseg_ros.common.array_types import Float32Array, Float64Array
from semseg_ros.errors import SemsegError
from semseg_ros.streams.tf_buffer import TransformBuffer


class CameraTf(NamedTuple):
    transforms: TransformBuffer
    frame_id: str
    axes: Float32Array  # 3x3, from the optical frame to `frame_id`
    stamp: int

    def pose_in(self, target: str) -> tuple[Float64Array | None, str]:
        """The optical frame's 4x4 pose in `target`, or else why there is none."""
        try:
            pose = self.transforms.lookup(target, self.frame_id, self.stamp)
        except SemsegError as error:
            return None, str(error)
        pose[:3, :3] = pose[:3, :3] @ self.axes
        return pose, ""
