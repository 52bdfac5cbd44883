"""SegFormer-B0 in onnxruntime, with random weights: as it is usually run, and as our backbone is.

The first run exports the graphs, for which it needs `pip install torch transformers onnx`.
"""

import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from peers.build import built
from semseg_ros.frame import Frame

CLASSES = 13
OPSET = 17


class Variant(NamedTuple):
    width: int
    height: int
    int8: bool  # for the matrix products


FULL, SMALL = Variant(640, 480, int8=False), Variant(320, 256, int8=True)


def time_frames(frames: Sequence[Frame], threads: int, variant: Variant) -> list[float]:
    """The seconds that each frame takes in the network alone, up to its quarter-size scores."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    path = built("segformer-b0.onnx", f"{variant} {CLASSES} {OPSET}", partial(_export, variant))
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    seconds = []
    for frame in [frames[0], frames[0], *frames]:  # Its memory settles in two runs.
        planes = cv2.resize(frame.rgb, (variant.width, variant.height)).transpose(2, 0, 1)
        pixels = np.ascontiguousarray(planes[None], np.float32) / 64 - 2
        start = time.perf_counter()
        session.run(None, {"pixels": pixels})
        seconds.append(time.perf_counter() - start)
    return seconds[2:]


def _export(variant: Variant, path: Path) -> None:
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    torch.manual_seed(0)
    # The default configuration is B0.
    model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=CLASSES)).eval()
    example = (torch.zeros(1, 3, variant.height, variant.width),)
    torch.onnx.export(
        model, example, str(path), input_names=["pixels"], opset_version=OPSET, dynamo=False
    )
    if variant.int8:
        quantize_dynamic(path, path, op_types_to_quantize=["MatMul"])
