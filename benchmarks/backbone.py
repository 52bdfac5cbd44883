"""The backbone in int8 beside float, and in float beside `transformers` if that is installed."""

import argparse
import time
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from semseg_ros.cli.options import add_threads, positive_int
from semseg_ros.common.array_types import Array
from semseg_ros.datasets.folder import Dataset
from semseg_ros.features.backbone import Backbone
from semseg_ros.features.backbone.weights import PATCH, SMALL


def run(backbone: Backbone, photos: list[Array]) -> tuple[Array, float]:
    """The features of all patches, and the median seconds for a photo."""
    features, seconds = [], []
    for photo in photos:
        start = time.perf_counter()
        features.append(backbone.features(photo))
        seconds.append(time.perf_counter() - start)
    return np.vstack([grid.reshape(-1, grid.shape[2]) for grid in features]), np.median(seconds)


def difference_to_transformers(backbone: Backbone, photo: Array) -> float:
    import torch
    from transformers import Dinov2Model

    rows, columns = backbone.grid(*photo.shape[:2])
    image = cv2.resize(photo, (columns * PATCH, rows * PATCH))
    pixels = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    model = Dinov2Model.from_pretrained(SMALL.repository).eval()
    with torch.no_grad():
        tokens = model(torch.tensor(pixels).float().permute(2, 0, 1)[None]).last_hidden_state
    return np.abs(tokens[0, 1:].numpy().reshape(rows, columns, -1) - backbone.features(image)).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a dataset folder, such as NYU Depth v2")
    parser.add_argument("--patches", type=positive_int, default=391)
    add_threads(parser)
    arguments = parser.parse_args()

    dataset = Dataset(arguments.dataset)
    photos = [dataset.read(name).frame.rgb for name in dataset.split("train")[::40]]
    exact, quick = (
        Backbone(arguments.patches, int8=int8, threads=arguments.threads) for int8 in (False, True)
    )
    (floats, float_seconds), (integers, int8_seconds) = run(exact, photos), run(quick, photos)
    lengths = np.linalg.norm(floats, axis=1) * np.linalg.norm(integers, axis=1)
    cosines = (floats * integers).sum(axis=1) / lengths
    print(f"median of {len(photos)} frames: float {float_seconds:.3f} s, int8 {int8_seconds:.3f} s")
    print(f"cosine: mean {cosines.mean():.4f}, first percentile {np.percentile(cosines, 1):.4f}")
    if find_spec("transformers") and find_spec("torch"):
        difference = difference_to_transformers(exact, photos[0])
        print(f"off transformers by at most {difference:.4f}; deviation {floats.std():.1f}")


if __name__ == "__main__":
    main()
