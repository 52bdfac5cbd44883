"""Dataset folders: colour, depth and label images, splits, a class table and a description."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import yaml
from pydantic import Field

from semseg_ros.common.array_types import UInt16Array
from semseg_ros.common.files import parse_yaml, read_text
from semseg_ros.common.settings import Settings
from semseg_ros.datasets.annotations import Annotations, find_annotations
from semseg_ros.datasets.annotations.common import read_lines
from semseg_ros.datasets.cameras import CameraSettings, assign_cameras, image_size, no_camera_error
from semseg_ros.datasets.class_table import LabelSet, columns, label_set_of, read_label_set
from semseg_ros.datasets.nyu_label_sets import label_set_names, shipped_label_set
from semseg_ros.errors import FileError, FrameError
from semseg_ros.frame import UNLABELLED, Frame
from semseg_ros.geometry.plausibility import check_intrinsics
from semseg_ros.io.image_files import read_color_and_depth, read_labels

FORMAT = 2
DESCRIPTION, CLASS_TABLE = "dataset.yaml", "classes.csv"
FOLDERS = ("rgb", "depth", "label")
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff"}
NYU_FRAMES = 1449

_CAMERA_KEYS = {"fx", "fy", "cx", "cy", "width", "height"}


class LabelledFrame(NamedTuple):
    frame: Frame
    labels: UInt16Array  # HxW raw ids.


class DatasetSettings(Settings):
    """The content of `dataset.yaml`. Format 2 added `width`, `height`, `cameras` and `undrawn`."""

    format: int = FORMAT
    name: str = "unnamed"
    credit: str = ""
    # The camera of the frames that none of `cameras` fits.
    fx: float | None = None
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    width: int | None = None
    height: int | None = None
    cameras: tuple[CameraSettings, ...] = ()
    depth_scale: float | None = Field(default=None, gt=0)  # Units a metre; see `read_depth`.
    camera_height: float | None = Field(default=None, gt=0, le=20)  # Rough, for all frames.
    classes: str = "name"  # The default column of the class table.
    undrawn: Literal["background", "void"] = "background"  # What a labelling tool left blank.

    def all_cameras(self, source: object) -> tuple[CameraSettings, ...]:
        default = self.model_dump(include=_CAMERA_KEYS, exclude_none=True)
        if self.cameras and not default:
            return self.cameras
        return (*self.cameras, CameraSettings.parse(default, source))

    def write(self, folder: Path) -> None:
        content = {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        (folder / DESCRIPTION).write_text(text, encoding="utf-8")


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
    """A dataset folder. Its frames go by the names of their images, without the suffix.

    If it holds a labelling tool's export, that takes the place of `label/` and `classes.csv`.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise FileError(f"{folder} is not a folder: give a dataset folder")
        self.folder = folder
        self.settings = self._read_settings()
        self._cameras = self.settings.all_cameras(folder / DESCRIPTION)
        self.annotations = find_annotations(folder)

    @property
    def is_nyu(self) -> bool:
        return self.settings.name == NYU.name and not self.annotations

    def label_set(self, column: str | None = None, min_classes: int = 2) -> LabelSet:
        """The classes keep the user's order. NYU's keep that of the shipped models."""
        if self.annotations:
            return self._tool_label_set(self.annotations)
        column, table = column or self.settings.classes, self.folder / CLASS_TABLE
        if self.is_nyu and column in label_set_names() and column not in columns(table):
            return shipped_label_set(column)
        return read_label_set(table, column, alphabetical=self.is_nyu, min_classes=min_classes)

    def has_label_set(self, column: str | None) -> bool:
        if self.annotations:
            return False
        is_shipped = self.is_nyu and column in label_set_names()
        return is_shipped or column in columns(self.folder / CLASS_TABLE)

    def has_split(self, split: str) -> bool:
        return (self.folder / f"{split}.txt").exists()

    def listed(self, split: str) -> list[str]:
        """The names in `<split>.txt`, one a line, with or without an image's folder and suffix.

        Without `train.txt`, the training frames are all labelled ones that are not test frames.
        """
        if split == "train" and not self.has_split(split):
            test_names = self.listed("test") if self.has_split("test") else []
            return [name for name in self._label_files if name not in test_names]
        names = read_lines(self.folder / f"{split}.txt")
        return [name if name in self._images["rgb"] else Path(name).stem for name in names]

    def split(self, split: str, count: int | None = None) -> list[str]:
        """The frames of a split, or `count` of them spread evenly.

        Frames in which nothing was drawn with a labelling tool are passed over.
        """
        names = list(dict.fromkeys(self.listed(split)))  # Without repeats.
        if self.annotations:
            blank = self._images["rgb"].keys() - self.annotations.frames.keys()
            names = [name for name in names if name not in blank]
        if not names:
            raise FileError(f"{self.folder} has no frames with labels in the split {split!r}")
        for name in names:  # Raise now if an image or a camera is missing.
            self.files(name)
            self.camera(name)
        count = min(count or len(names), len(names))
        return [names[i * len(names) // count] for i in range(count)]

    def files(self, name: str) -> list[Path]:
        """The colour image, the depth image and the labels of a frame."""
        by_folder = self._images | {"label": self._label_files}
        for folder, files in by_folder.items():
            if name not in files:
                raise FileError(f"{self.folder / folder} has no image for the frame {name!r}")
        return [files[name] for files in by_folder.values()]

    def camera(self, name: str) -> CameraSettings:
        if name not in self._camera_of_frame:
            size = image_size(self.files(name)[0])
            raise no_camera_error(self.folder / DESCRIPTION, name, size)
        return self._camera_of_frame[name]

    def sample_frames(self, count: int) -> list[Frame]:
        """Up to so many frames, spread evenly. Those that cannot be read are left out."""
        names, frames = list(self._images["rgb"]), []
        for name in names[:: len(names) // count + 1]:
            with suppress(FileError):
                frames.append(self._read_frame(name))
        return frames

    def read(self, name: str) -> LabelledFrame:
        frame, label = self._read_frame(name), self.files(name)[2]
        labels = self.raw_ids(name)
        if labels.shape != frame.depth.shape:
            raise FileError(f"{label} has shape {labels.shape}, but its depth {frame.depth.shape}")
        return LabelledFrame(frame, labels)

    def raw_ids(self, name: str) -> UInt16Array:
        """HxW: the labels of a frame alone."""
        rgb, _, label = self.files(name)
        if self.annotations:
            width, height = image_size(rgb)
            return self.annotations.frames[name].draw((height, width))
        return read_labels(label).astype(np.uint16)

    def _read_frame(self, name: str) -> Frame:
        rgb_file, depth_file, _ = self.files(name)
        camera = self.camera(name)
        try:
            scale = camera.depth_scale or self.settings.depth_scale
            rgb, depth = read_color_and_depth(rgb_file, depth_file, scale)
            check_intrinsics(camera.intrinsics(), depth.shape[1], depth.shape[0])
            return Frame(
                rgb,
                depth,
                camera.intrinsics(),
                camera_height=camera.camera_height or self.settings.camera_height,
            )
        except FrameError as error:
            raise FileError(f"{self.folder}, frame {name!r}: {error}") from error

    def _tool_label_set(self, annotations: Annotations) -> LabelSet:
        names = dict(enumerate(annotations.names))
        if self.settings.undrawn == "void":
            names[0] = ""
        if len(names) > UNLABELLED:
            raise FileError(f"{self.folder} has {len(names)} classes; give at most {UNLABELLED}")
        return label_set_of(annotations.tool, names, names.values())

    @cached_property
    def _images(self) -> dict[str, dict[str, Path]]:
        """For each of the FOLDERS, the image of each frame."""
        return {folder: _images_by_name(self.folder / folder) for folder in FOLDERS}

    @cached_property
    def _label_files(self) -> dict[str, Path]:
        if self.annotations:
            return {name: drawn.path for name, drawn in sorted(self.annotations.frames.items())}
        return self._images["label"]

    @cached_property
    def _camera_of_frame(self) -> dict[str, CameraSettings]:
        sizes = {}
        for name, path in self._images["rgb"].items():
            with suppress(FileError):  # A damaged image matters only once its frame is used.
                sizes[name] = image_size(path)
        return assign_cameras(self._cameras, sizes)

    def _read_settings(self) -> DatasetSettings:
        path = self.folder / DESCRIPTION
        if not path.exists():
            if self._has_nyu_frames():
                return NYU
            raise FileError(f"{path} is missing: write one with the camera's fx, fy, cx and cy")
        content = parse_yaml(read_text(path), path)
        values = {str(name).lower(): value for name, value in content.items()}
        version = values.get("format", FORMAT)
        if str(version) not in map(str, range(1, FORMAT + 1)):
            raise FileError(f"{path} has format {version!r}, not 1 to {FORMAT}: upgrade semseg_ros")
        return DatasetSettings.parse(content, path)

    def _has_nyu_frames(self) -> bool:
        """Copies of NYU Depth v2 are known by their frame numbers, and need no description."""
        numbers = {f"{number:04}" for number in range(1, NYU_FRAMES + 1)}
        has_numbers = self._images["rgb"].keys() == numbers
        return has_numbers and "nyu40" in columns(self.folder / CLASS_TABLE)


def _images_by_name(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.glob("*"))
    return {path.stem: path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES}
