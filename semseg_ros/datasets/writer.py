"""Writing labelled frames as a dataset folder."""

import csv
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from semseg_ros.datasets.annotations import labelme, voc
from semseg_ros.datasets.cameras import CameraSettings, Size
from semseg_ros.datasets.folder import CLASS_TABLE, DatasetSettings
from semseg_ros.frame import MILLIMETERS_PER_METER, UNLABELLED, Camera
from semseg_ros.io.image_files import write_image
from semseg_ros.scene.segmentation import Segmentation

Tool = Literal["labelme", "cvat"]

CVAT_ARCHIVE = "labels_for_cvat.zip"
_GUESSED_GROUNDS = ("assumed", "held")


class DatasetWriter:
    """Call `add` for each frame and then `finish`. A `tool` gets the labels in its own form."""

    def __init__(self, folder: Path, title: str, tool: Tool | None = None) -> None:
        self._folder, self._title, self._tool = folder, title, tool
        self._cameras: dict[tuple[Camera, Size], str] = {}  # What their frames' names begin with.
        self._heights: list[float] = []
        self._label_images: list[Path] = []
        self._last: Segmentation | None = None

    def add(self, number: int, result: Segmentation) -> None:
        frame = result.frame
        height, width = frame.depth.shape
        next_prefix = f"camera{len(self._cameras) + 1}_" if self._cameras else ""
        prefix = self._cameras.setdefault((frame.camera, (width, height)), next_prefix)
        rgb, depth, label = (
            self._folder / kind / f"{prefix}{number:06}.png" for kind in ("rgb", "depth", "label")
        )
        write_image(rgb, frame.rgb)
        write_image(depth, np.round(frame.depth * MILLIMETERS_PER_METER).astype(np.uint16))
        _write_labels(label, result)
        if self._tool == "labelme":
            labelme.write(rgb, result.labels, result.classes)
        if result.ground.source not in _GUESSED_GROUNDS and result.ground.height > 0:
            self._heights.append(result.ground.height)
        self._label_images.append(label)
        self._last = result

    def finish(self) -> None:
        if self._last is None:
            return
        classes = self._last.classes
        with (self._folder / CLASS_TABLE).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "name"), *enumerate(classes), (UNLABELLED, "")])
        if self._tool == "labelme":
            (self._folder / "labels.txt").write_text("\n".join(classes) + "\n", encoding="utf-8")
        if self._tool == "cvat":
            archive = self._folder / CVAT_ARCHIVE
            voc.write_archive(archive, self._label_images, classes, self._last.colors)
        self._settings().write(self._folder)

    def _settings(self) -> DatasetSettings:
        first, *others = (
            CameraSettings(frames=f"{prefix}*", width=width, height=height, **asdict(camera))
            for (camera, (width, height)), prefix in self._cameras.items()
        )
        return DatasetSettings(
            name=self._title,
            cameras=tuple(others),
            camera_height=round(float(np.median(self._heights)), 2) if self._heights else None,
            # Where a model's labels were the start, what is blank was not recognised.
            undrawn="void" if self._tool else "background",
            **first.model_dump(exclude={"frames"}, exclude_none=True),
        )


def _write_labels(path: Path, result: Segmentation) -> None:
    """With a palette, so that the ids show in their classes' colours."""
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(result.colors)] = result.colors
    image = Image.fromarray(result.labels)
    image.putpalette(palette.tobytes())
    path.parent.mkdir(exist_ok=True)
    image.save(path)
