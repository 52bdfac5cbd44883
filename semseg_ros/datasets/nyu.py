"""Converting NYU Depth v2's official MATLAB files to a dataset folder."""

import csv
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from semseg_ros.common.files import atomic_write, check_new_folder
from semseg_ros.common.progress import Progress
from semseg_ros.datasets.folder import NYU
from semseg_ros.datasets.nyu_label_sets import PUBLISHED, classes_by_raw_id
from semseg_ros.errors import FileError
from semseg_ros.frame import MILLIMETERS_PER_METER
from semseg_ros.io.image_files import write_image

# Outside this window the camera measured nothing, and the official depth is only in-painted.
MEASURED_WINDOW = np.s_[44:471, 40:601]
# Of each hundred training frames, these are for validation. They form a block because neighbouring
# frames often show the same room.
VALIDATION_BLOCK = range(40, 60)


def convert_nyu(labelled: Path, splits: Path, folder: Path) -> None:
    """From `nyu_depth_v2_labeled.mat` and `splits.mat` to a new `folder`."""
    check_new_folder(folder)
    try:
        numbers = loadmat(str(splits))
        train, test = (numbers[key].reshape(-1).tolist() for key in ("trainNdxs", "testNdxs"))
    except (OSError, KeyError, ValueError, MatReadError, NotImplementedError) as error:
        raise FileError(f"{splits} is not NYU's splits.mat: {error}") from error
    validation = [number for index, number in enumerate(train) if index % 100 in VALIDATION_BLOCK]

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
                lines = [f"{number:04}\n" for number in listed]
                (scratch / f"{name}.txt").write_text("".join(lines))
        NYU.write(scratch)


def _write_frames(folder: Path, content: h5py.File) -> None:
    with Progress("converting", len(content["images"])) as progress:
        for index in range(len(content["images"])):
            # MATLAB stores columns first, so HDF5 shows every array transposed.
            rgb, meters, labels = (content[key][index].T for key in ("images", "depths", "labels"))
            depth = np.zeros(meters.shape, np.uint16)
            depth[MEASURED_WINDOW] = np.round(MILLIMETERS_PER_METER * meters[MEASURED_WINDOW])
            for kind, pixels in (("rgb", rgb), ("depth", depth), ("label", labels)):
                write_image(folder / kind / f"{index + 1:04}.png", np.ascontiguousarray(pixels))
            progress.step(None)


def _write_classes(path: Path, content: h5py.File) -> None:
    label_sets = {name: classes_by_raw_id(name) for name in PUBLISHED}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", *label_sets])
        for raw_id, reference in enumerate(content["names"][0], 1):
            character_codes = content[reference][()].reshape(-1)
            name = "".join(map(chr, character_codes))
            classes = [label_set[raw_id] for label_set in label_sets.values()]
            writer.writerow([raw_id, name, *classes])
