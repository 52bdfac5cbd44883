"""Zip archives of NumPy arrays, with no pickle: the container of model and map files."""

import zipfile
from pathlib import Path

import numpy as np

from semseg_ros.common.array_types import Array
from semseg_ros.errors import FileError


def read_arrays(path: Path, kind: str, max_megabytes: float) -> dict[str, Array]:
    """All arrays in the file. `kind` names it in errors. An oversized one is refused unread."""
    try:
        with zipfile.ZipFile(path) as archive:
            megabytes = sum(member.file_size for member in archive.infolist()) / 1e6
            if megabytes > max_megabytes:
                raise FileError(
                    f"{path} unpacks to {megabytes:.0f} MB, but a {kind} may take {max_megabytes:g}"
                )
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from error
    except FileError:
        raise
    except Exception as error:  # NumPy parses each header as Python, which can fail in any way.
        raise FileError(f"{path} is damaged or is not a {kind} ({error}): save it again") from error
