"""Running every kernel of a stream once, so that the first frame is as quick as the rest."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from semseg_ros.common.jit import announce_compiling
from semseg_ros.common.processes import run_module
from semseg_ros.frame import Frame, Ground
from semseg_ros.geometry.floor_fit import fit_floor
from semseg_ros.geometry.registration import register_depth
from semseg_ros.geometry.self_filter import without_box
from semseg_ros.geometry.transforms import SAME_AXES, up_from_pitch
from semseg_ros.scene.map import SemanticMap
from semseg_ros.scene.obstacles.detection import find_obstacles
from semseg_ros.scene.obstacles.rules import ObstacleRules
from semseg_ros.scene.segmentation import Segmentation
from semseg_ros.segmenter import Segmenter, warm_up_frame
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.outputs import Outputs


def warm_up(settings: StreamSettings, segmenter: Segmenter, say: Callable[[str], object]) -> None:
    """If the kernels must be compiled first, `say` is told so."""
    with announce_compiling(say):
        with _outputs_compiling_beside() if settings.threads > 1 else nullcontext():
            segmenter.warm_up()
            _warm_up_inputs(segmenter)
        _warm_up_outputs(settings)


def warm_up_map() -> None:
    """Run the map's kernels."""
    result = _all_table(warm_up_frame())
    semantic_map, pose = SemanticMap(result.classes, result.colors, max_megabytes=2), np.eye(4)
    semantic_map.fuse(result, pose)
    semantic_map.restore(semantic_map.contents())
    pose[2, 3] = 0.3
    semantic_map.fuse(result, pose)


@contextmanager
def _outputs_compiling_beside() -> Iterator[None]:
    """If the block has to compile, a second process compiles the outputs' kernels into the cache.

    A thread would not help, as numba compiles under one lock. That process may fail unnoticed:
    this one compiles whatever it then misses.
    """
    helpers: list[subprocess.Popen[bytes]] = []
    try:
        with announce_compiling(
            lambda _: helpers.append(run_module(__name__, stderr=subprocess.DEVNULL))
        ):
            yield
        for helper in helpers:
            helper.wait()
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def _warm_up_inputs(segmenter: Segmenter) -> None:
    frame = warm_up_frame()
    size = frame.depth.shape[1], frame.depth.shape[0]
    register_depth(frame.depth, frame.camera, frame.camera, size, np.eye(4))
    without_box(frame, (0, 0, 0, 1, 1, 1), np.eye(4))
    fit_floor(segmenter.prepare(frame).voxels, Ground(up_from_pitch(0), 1))


def _warm_up_outputs(settings: StreamSettings) -> None:
    frame = warm_up_frame()
    outputs = Outputs(settings, _all_table(frame), stamp=0, frame_id="", axes=SAME_AXES)
    for topic in topics.frame_outputs(settings).keys() - topics.LATCHED:
        outputs.pack(topic)

    # Seen from lower down, the frame's floor is a drop.
    find_obstacles(_all_table(frame, camera_height=0.7), ObstacleRules())


def _all_table(frame: Frame, camera_height: float = 1) -> Segmentation:
    """Calling it all a table makes sure that there is an object to find."""
    ground = Ground(up_from_pitch(0), camera_height)
    colors, labels = np.zeros((1, 3), np.uint8), np.zeros(frame.depth.shape, np.uint8)
    return Segmentation.from_labels(frame, ground, ["table"], colors, labels)


if __name__ == "__main__":
    _warm_up_outputs(StreamSettings.parse({}, "the defaults"))
