"""Semantic segmentation of indoor RGB-D frames on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from semseg_ros.errors import SemsegError

if TYPE_CHECKING:
    from semseg_ros.frame import Camera, Frame, Ground
    from semseg_ros.scene.segmentation import Segmentation
    from semseg_ros.segmenter import Segmenter

__all__ = ["Camera", "Frame", "Ground", "Segmentation", "Segmenter", "SemsegError"]

_HOMES = {
    "Camera": "frame",
    "Frame": "frame",
    "Ground": "frame",
    "Segmentation": "scene.segmentation",
    "Segmenter": "segmenter",
}


def __getattr__(name: str) -> Any:
    # Importing numba takes longer than `semseg --help` may.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
