"""SegFormer-B0 at 640x480 in onnxruntime, with random weights.

The first run exports the graph, for which it needs `pip install torch transformers`.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from peers.build import built
from semseg_ros.frame import Frame

WIDTH, HEIGHT = 640, 480
CLASSES = 13
OPSET = 17


def time_frames(frames: Sequence[Frame], threads: int) -> list[float]:
    """The seconds that each frame takes in the network alone, up to its quarter-size scores."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    path = built("segformer-b0.onnx", f"{WIDTH} {HEIGHT} {CLASSES} {OPSET}", _export)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    seconds = []
    for frame in [frames[0], frames[0], *frames]:  # Its memory settles in two runs.
        planes = cv2.resize(frame.rgb, (WIDTH, HEIGHT)).transpose(2, 0, 1)
        pixels = np.ascontiguousarray(planes[None], np.float32) / 64 - 2
        start = time.perf_counter()
        session.run(None, {"pixels": pixels})
        seconds.append(time.perf_counter() - start)
    return seconds[2:]


def _export(path: Path) -> None:
    import torch
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    torch.manual_seed(0)
    # The default configuration is B0.
    model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=CLASSES)).eval()
    example = (torch.zeros(1, 3, HEIGHT, WIDTH),)
    torch.onnx.export(
        model, example, str(path), input_names=["pixels"], opset_version=OPSET, dynamo=False
    )
