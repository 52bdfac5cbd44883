"""Converting NYU Depth v2's official MATLAB files to a dataset folder."""

import csv
from pathlib import Path

import h5py
import numpy as np
import yaml
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from semseg_ros.common.files import atomic_write, parse_yaml, read_text
from semseg_ros.common.progress import Progress
from semseg_ros.common.resources import models_folder
from semseg_ros.datasets.folder import NYU
from semseg_ros.errors import FileError
from semseg_ros.io.image_files import write_image

# Outside this window the official depth is in-painted from nothing.
VALID = np.s_[44:471, 40:601]


def convert_nyu(labelled: Path, splits: Path, folder: Path) -> None:
    """From `nyu_depth_v2_labeled.mat` and `splits.mat` to a new `folder`."""
    if folder.is_file() or any(folder.glob("*")):
        raise FileError(f"{folder} exists already: name a new folder")
    try:
        numbers = loadmat(str(splits))
        train, test = (numbers[key].reshape(-1).tolist() for key in ("trainNdxs", "testNdxs"))
    except (OSError, KeyError, ValueError, MatReadError, NotImplementedError) as error:
        raise FileError(f"{splits} is not NYU's splits.mat: {error}") from error
    # Blocks, because neighbouring frames often show the same room.
    validation = [number for place, number in enumerate(train) if 40 <= place % 100 < 60]

    with atomic_write(folder) as scratch:
        scratch.mkdir()
        try:
            with h5py.File(labelled) as content:
                _write_classes(scratch / "classes.csv", content)
                _write_frames(scratch, content)
        except (OSError, KeyError) as error:
            raise FileError(f"cannot convert {labelled}: {error}") from error
        for name, listed in (("train", train), ("val", validation), ("test", test)):
            if listed:
                (scratch / f"{name}.txt").write_text("".join(f"{n:04}\n" for n in listed))
        (scratch / "dataset.yaml").write_text(yaml.safe_dump(NYU.model_dump(), sort_keys=False))


def _write_frames(folder: Path, content: h5py.File) -> None:
    with Progress("converting", len(content["images"])) as progress:
        for index in range(len(content["images"])):
            # MATLAB stores columns first, so HDF5 shows every array transposed.
            rgb, meters, labels = (content[key][index].T for key in ("images", "depths", "labels"))
            depth = np.zeros(meters.shape, np.uint16)
            depth[VALID] = np.round(1000 * meters[VALID])
            for kind, pixels in (("rgb", rgb), ("depth", depth), ("label", labels)):
                write_image(folder / kind / f"{index + 1:04}.png", np.ascontiguousarray(pixels))
            progress.step(None)


def _write_classes(path: Path, content: h5py.File) -> None:
    source = models_folder() / "nyu_label_sets.yaml"
    label_sets = parse_yaml(read_text(source), source)
    columns = [
        ({raw: name for name, ids in sets["classes"].items() for raw in ids}, sets["rest"])
        for sets in label_sets.values()
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", *label_sets])
        for raw, reference in enumerate(content["names"][0], 1):
            name = "".join(map(chr, content[reference][()].reshape(-1)))
            writer.writerow([raw, name, *(listed.get(raw, rest) for listed, rest in columns)])
