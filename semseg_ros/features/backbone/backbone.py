"""From a colour image to a grid of features."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from semseg_ros.common.array_types import Float32Array, UInt8Array
from semseg_ros.errors import ModelError, SettingsError
from semseg_ros.features.backbone.weights import BLOCKS, NETWORKS, PATCH, Weights

MAX_PATCHES = 4096  # Attention takes time in the square of this.

_MAX_SHRINK = 2.25  # The largest factor that one bilinear resize shrinks an image by.
_CACHED_GRIDS = 8
_EXTRA = ("onnxruntime", "onnx", "safetensors", "huggingface_hub")


class Tokens(NamedTuple):
    of_image: Float32Array  # The class token.
    of_patches: Float32Array  # Rows x columns x channels.


class Backbone:
    """DINOv2, as far as its last tap. Several threads may use it at once.

    - patches: about how many 14-pixel patches an image is resized to; 391 is 23x17 for VGA.
    - taps: the blocks, counted from 1, whose outputs are returned.
    - folder: holds `model.safetensors`. Without it, the file comes from Hugging Face.
    - sha256: the hash that the file must have; by default, that of the published one.
    - size: `small` or `base`, whose features are twice as many and take three times as long.
    """

    def __init__(
        self,
        patches: int = 391,
        taps: Sequence[int] = (BLOCKS,),
        int8: bool = True,
        threads: int = 2,
        folder: str | Path | None = None,
        sha256: str | None = None,
        size: str = "small",
    ) -> None:
        _check_settings(patches, taps, threads, size)
        _import_extra()
        from semseg_ros.features.backbone import dinov2, session

        network = NETWORKS[size]
        weights = Weights(folder, sha256 or network.sha256, network)
        self.sha256 = weights.sha256
        self.width = network.width * len(taps)  # The features of a patch.
        self._patches = patches
        self._session = session.start(weights, taps, int8, threads)
        table = dinov2.position_table(weights)
        self._positions = lru_cache(_CACHED_GRIDS)(partial(_resample_positions, table))

    def grid(self, height: int, width: int, patches: int | None = None) -> tuple[int, int]:
        """The rows and columns of patches that span an image of this size."""
        patches = patches or self._patches
        short_squared = patches * min(height, width) / max(height, width)
        short = max(1, round(short_squared**0.5))
        long = round(patches / short)
        return (short, long) if height <= width else (long, short)

    def features(self, rgb: UInt8Array, patches: int | None = None) -> Float32Array:
        """Rows x columns x (width x taps) from HxWx3, each tap after the final norm."""
        return self.tokens(rgb, patches).of_patches

    def tokens(self, rgb: UInt8Array, patches: int | None = None) -> Tokens:
        """The features of the whole image too. `patches` overrides the backbone's own number."""
        rows, columns = self.grid(rgb.shape[0], rgb.shape[1], patches)
        image = _resize(rgb, rows * PATCH, columns * PATCH)
        squares = image.reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        pixels = np.ascontiguousarray(squares, np.float32).reshape(1, rows * columns, -1)
        inputs = {"pixels": pixels, "positions": self._positions(rows, columns)}
        (tokens,) = self._session.run(None, inputs)
        return Tokens(of_image=tokens[0, 0], of_patches=tokens[0, 1:].reshape(rows, columns, -1))


def _resize(rgb: UInt8Array, height: int, width: int) -> UInt8Array:
    # Halving and then interpolating is several times quicker than averaging by an uneven factor.
    while rgb.shape[0] > _MAX_SHRINK * height and rgb.shape[1] > _MAX_SHRINK * width:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    return cv2.resize(rgb, (width, height))


def _resample_positions(table: Float32Array, rows: int, columns: int) -> Float32Array:
    planes = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in table]
    return np.stack(planes, axis=-1).reshape(1, rows * columns, -1)


def _check_settings(patches: int, taps: Sequence[int], threads: int, size: str) -> None:
    if size not in NETWORKS:
        raise SettingsError(f"size is {size!r}: give {' or '.join(NETWORKS)}")
    if not 1 <= patches <= MAX_PATCHES:
        raise SettingsError(f"patches is {patches}: give 1 to {MAX_PATCHES}")
    are_distinct = len(set(taps)) == len(taps)
    are_blocks = all(1 <= tap <= BLOCKS for tap in taps)
    if not (taps and are_distinct and are_blocks):
        raise SettingsError(f"taps is {list(taps)}: list blocks from 1 to {BLOCKS}, each once")
    if threads < 1:
        raise SettingsError(f"threads is {threads}: give 1 or more")


def _import_extra() -> None:
    # Without this, onnxruntime's own builds report to Microsoft from the moment they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        for name in _EXTRA:
            import_module(name)
    except ImportError as error:
        raise ModelError(
            f'this model needs the `dino` extra ({error}): run `pip install ".[dino]"` in the '
            "semseg_ros folder"
        ) from error
