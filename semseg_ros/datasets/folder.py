"""Dataset folders: colour, depth and label images, splits, a class table and a description."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field

from semseg_ros.common.array_types import UInt16Array
from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.settings import Settings
from semseg_ros.datasets.class_table import LabelSet, columns, read_label_set
from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import Camera, Frame
from semseg_ros.io.image_files import read_color, read_depth, read_labels

FORMAT = 1
FOLDERS = ("rgb", "depth", "label")
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff"}
NYU_FRAMES = 1449


class LabelledFrame(NamedTuple):
    frame: Frame
    labels: UInt16Array  # HxW raw ids.


class DatasetSettings(Settings):
    """The content of `dataset.yaml`."""

    format: int = FORMAT
    name: str = "unnamed"
    credit: str = ""
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    depth_scale: float | None = Field(default=None, gt=0)  # Units a metre; see `read_depth`.
    camera_height: float | None = Field(default=None, gt=0, le=20)  # Rough, for all frames.
    classes: str = "name"  # The default column of the class table.


NYU = DatasetSettings(
    name="NYU Depth v2",
    credit="Silberman, Hoiem, Kohli and Fergus, ECCV 2012",
    fx=518.858,
    fy=519.470,
    cx=324.582,
    cy=252.736,
    camera_height=1.35,
    classes="nyu13",
)


class Dataset:
    """A dataset folder. Its frames go by the names of their images, without the suffix."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise FileError(f"{folder} is not a folder: give a dataset folder")
        self.folder = folder
        self.settings = self._read_settings()

    def label_set(self, column: str | None = None) -> LabelSet:
        return read_label_set(self.folder / "classes.csv", column or self.settings.classes)

    def has_label_set(self, column: str | None) -> bool:
        return column in columns(self.folder / "classes.csv")

    def has_split(self, split: str) -> bool:
        return (self.folder / f"{split}.txt").exists()

    def listed(self, split: str) -> list[str]:
        """The names in `<split>.txt`, one a line, with or without an image's folder and suffix."""
        lines = (line.strip() for line in read_text(self.folder / f"{split}.txt").splitlines())
        names = [line for line in lines if line and not line.startswith("#")]
        return [name if name in self._images["rgb"] else Path(name).stem for name in names]

    def split(self, split: str, count: int | None = None) -> list[str]:
        """The frames of a split, or `count` of them spread evenly."""
        names = self.listed(split)
        if not names:
            raise FileError(f"{self.folder / split}.txt lists no frames")
        for name in names:
            self.files(name)  # Raises now if an image is missing.
        names = list(dict.fromkeys(names))  # Without repeats.
        count = min(count or len(names), len(names))
        return [names[i * len(names) // count] for i in range(count)]

    def files(self, name: str) -> list[Path]:
        """The colour, depth and label image of a frame."""
        for folder, images in self._images.items():
            if name not in images:
                raise FileError(f"{self.folder / folder} has no image for the frame {name!r}")
        return [images[name] for images in self._images.values()]

    def read(self, name: str) -> LabelledFrame:
        rgb, depth, label = self.files(name)
        settings = self.settings
        try:
            frame = Frame(
                read_color(rgb),
                read_depth(depth, settings.depth_scale),
                Camera(fx=settings.fx, fy=settings.fy, cx=settings.cx, cy=settings.cy),
                camera_height=settings.camera_height,
            )
        except FrameError as error:
            raise FileError(f"{self.folder}, frame {name!r}: {error}") from error
        labels = read_labels(label)
        if labels.shape != frame.depth.shape:
            raise FileError(f"{label} has shape {labels.shape}, but its depth {frame.depth.shape}")
        return LabelledFrame(frame, labels.astype(np.uint16))

    @cached_property
    def _images(self) -> dict[str, dict[str, Path]]:
        """For each of the FOLDERS, the image of each frame."""
        return {folder: _images_by_name(self.folder / folder) for folder in FOLDERS}

    def _read_settings(self) -> DatasetSettings:
        path = self.folder / "dataset.yaml"
        if not path.exists():
            if self._is_nyu():
                return NYU
            raise FileError(f"{path} is missing: write one with the camera's fx, fy, cx and cy")
        content = parse_yaml(read_text(path), path)
        values = {str(name).lower(): value for name, value in content.items()}
        version = values.get("format", FORMAT)
        if str(version) != str(FORMAT):
            raise FileError(f"{path} has format {version!r}, not {FORMAT}: upgrade semseg_ros")
        return DatasetSettings.parse(content, path)

    def _is_nyu(self) -> bool:
        """Copies of NYU Depth v2 are known by their frame numbers, and need no description."""
        numbers = {f"{number:04}" for number in range(1, NYU_FRAMES + 1)}
        return self._images["rgb"].keys() == numbers and self.has_label_set("nyu40")


def _images_by_name(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.glob("*"))
    return {path.stem: path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES}
