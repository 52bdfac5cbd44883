"""The fields of a PCD file, stored as `ascii`, `binary` or `binary_compressed`.

Open3D reads zeros for 8-byte coordinates, and misreads the whole numbers that PCL writes for
colours in ASCII.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np

from semseg_ros.common.array_types import Array, UInt8Array
from semseg_ros.common.jit import kernel
from semseg_ros.errors import FileError

_MAX_HEADER_BYTES = 16384
_MAX_BYTES = 2 * 10**9  # of all points
_LZF_SIZES = struct.Struct("<II")  # compressed, plain
_LZF_MAX_RATIO = 88  # Three bytes can stand for 264.


@dataclass(frozen=True)
class PcdHeader:
    width: int
    height: int
    points: int
    names: list[str]
    dtypes: list[np.dtype[np.generic]]  # of each field, with its count as a shape
    storage: str
    length: int  # in bytes


def read_start(path: Path) -> bytes:
    """Enough of a file to hold a header."""
    try:
        with path.open("rb") as file:
            return file.read(_MAX_HEADER_BYTES)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error


def read_header(path: Path) -> PcdHeader:
    entries, length = {}, 0
    for line in BytesIO(read_start(path)):
        length += len(line)
        key, *words = line.decode("latin-1").split() or [""]
        entries[key.upper()] = words
        if key.upper() == "DATA":
            break
    try:
        names = entries["FIELDS"]
        counts = entries.get("COUNT", ["1"] * len(names))
        layout = zip(entries["TYPE"], entries["SIZE"], counts, names, strict=True)
        return PcdHeader(
            width=int(entries["WIDTH"][0]),
            height=int(entries["HEIGHT"][0]),
            points=int(entries["POINTS"][0]),
            names=names,
            dtypes=[_dtype(kind, size, count) for kind, size, count, _ in layout],
            storage=entries["DATA"][0].lower(),
            length=length,
        )
    except (KeyError, IndexError, ValueError, TypeError) as error:
        raise FileError(
            f"{path} has no PCD header: give an organised .pcd file, or colour and depth images"
        ) from error


def read_fields(path: Path, header: PcdHeader) -> dict[str, Array]:
    """The first number of each field, for every point. ASCII numbers are float64."""
    readers = {"ascii": _ascii, "binary": _binary, "binary_compressed": _compressed}
    if header.storage not in readers:
        raise FileError(f"{path} has DATA {header.storage}: save it as one of {', '.join(readers)}")
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise FileError(f"{path} is over {_MAX_BYTES // 10**9} GB: give one camera frame")
        columns = readers[header.storage](path.read_bytes()[header.length :], header)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, struct.error) as error:
        raise FileError(
            f"{path} is cut short or damaged: it lacks its {header.points} points ({error})"
        ) from error
    return {name: column[:, 0] for name, column in zip(header.names, columns, strict=True)}


def _dtype(kind: str, size: str, count: str) -> np.dtype[np.generic]:
    if kind.upper() not in ("F", "I", "U") or int(count) < 1:
        raise ValueError(kind)
    return np.dtype((f"<{kind.lower()}{int(size)}", (int(count),)))


def _ascii(content: bytes, header: PcdHeader) -> list[Array]:
    ends = np.cumsum([dtype.shape[0] for dtype in header.dtypes])
    numbers = np.array(content.split(), np.float64).reshape(header.points, ends[-1])
    return np.split(numbers, ends[:-1], axis=1)


def _binary(content: bytes, header: PcdHeader) -> list[Array]:
    # By number, as PCL names all padding `_`.
    layout = [(str(number), dtype) for number, dtype in enumerate(header.dtypes)]
    records = np.frombuffer(content, np.dtype(layout), header.points)
    return [records[number] for number, _ in layout]


def _compressed(content: bytes, header: PcdHeader) -> list[Array]:
    packed_size, size = _LZF_SIZES.unpack_from(content)
    packed = np.frombuffer(content, np.uint8, packed_size, _LZF_SIZES.size).copy()
    ends = np.cumsum([dtype.itemsize * header.points for dtype in header.dtypes])
    if size != ends[-1] or size > min(_MAX_BYTES, _LZF_MAX_RATIO * packed_size):
        raise ValueError(f"it claims {size} bytes")
    plain = np.empty(size, np.uint8)
    if not _decompress_lzf(packed, plain):
        raise ValueError("they cannot be decompressed")
    # The fields are stored one after another.
    blocks = zip(np.split(plain, ends[:-1]), header.dtypes, strict=True)
    return [block.view(dtype.base).reshape(header.points, -1) for block, dtype in blocks]


@kernel
def _decompress_lzf(packed: UInt8Array, plain: UInt8Array) -> bool:
    """Each control byte begins a run of literal bytes, or a reference to earlier output."""
    read, written = 0, 0
    while read < packed.size:
        control = np.int64(packed[read])
        read += 1
        if control < 32:
            source, start, length = packed, read, int(control) + 1
            read += length
        else:
            length = int(control >> 5)
            is_long = length == 7
            if read + is_long >= packed.size:
                return False
            length += 2 + (int(packed[read]) if is_long else 0)
            read += 1 + is_long
            source, start = plain, written - int((control & 31) << 8) - int(packed[read - 1]) - 1
        if start < 0 or read > packed.size or written + length > plain.size:
            return False
        for offset in range(length):  # One at a time, as a reference may overlap its own output.
            plain[written + offset] = source[start + offset]
        written += length
    return written == plain.size
