"""What the commands check of their inputs before they begin."""

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path

from semseg_ros.cli.options import tell
from semseg_ros.common.overwriting import check_no_overwrite
from semseg_ros.datasets.folder import FOLDERS, Dataset
from semseg_ros.frame import Frame
from semseg_ros.geometry.ground import estimate_ground
from semseg_ros.geometry.plausibility import depth_unit_doubt
from semseg_ros.geometry.voxel_graph import build_voxel_graph
from semseg_ros.pipelines.model_files import find_model

JUDGED_FRAMES = 5


def model_files(arguments: argparse.Namespace) -> list[Path]:
    """The model's file, and those of its backbone."""
    backbone = getattr(arguments, "backbone", None)
    weights = list(Path(backbone).glob("*.safetensors")) if backbone else []
    return [find_model(arguments.model), *weights]


def check_dataset(
    dataset: Dataset, outputs: Mapping[str, Path | None], other_inputs: Iterable[Path]
) -> None:
    """Refuse outputs that would replace an input, and warn of a depth unit that looks wrong."""
    folder = dataset.folder
    tables = [path for suffix in ("txt", "csv", "yaml") for path in folder.glob(f"*.{suffix}")]
    drawn = (
        {frame.path for frame in dataset.annotations.frames.values()} if dataset.annotations else ()
    )
    inputs = [*(folder / name for name in FOLDERS), *tables, *drawn, *other_inputs]
    check_no_overwrite(outputs, inputs)

    doubts = [_doubt(frame) for frame in dataset.sample_frames(JUDGED_FRAMES)]
    if 2 * sum(map(bool, doubts)) > len(doubts):
        tell(f"warning: {max(doubts)}; check depth_scale, the units a metre, in dataset.yaml")


def _doubt(frame: Frame) -> str:
    voxels = build_voxel_graph(frame)
    return depth_unit_doubt(frame, estimate_ground(voxels, frame.camera_height, usual_height=1))
