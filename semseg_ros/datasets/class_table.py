"""A dataset's `classes.csv`: raw label ids, and their class in each label set."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from semseg_ros.common.array_types import UInt8Array
from semseg_ros.common.files import read_text
from semseg_ros.errors import FileError
from semseg_ros.frame import UNLABELLED

NO_LABEL = 2**16 - 1  # Always void: augmentation gives it to pixels that it brings into view.
_SEPARATORS = ",;\t|"
_MAX_ID_DIGITS = 8  # Leading zeros included. `int` refuses very long numbers.


@dataclass(frozen=True)
class LabelSet:
    name: str
    classes: tuple[str, ...]
    lookup: UInt8Array  # The class of each raw id, or UNLABELLED for void.
    listed: frozenset[int]  # The raw ids that are spoken for, as a class or as void.


def read_label_set(
    path: Path, column: str, *, alphabetical: bool = False, min_classes: int = 2
) -> LabelSet:
    """The classes in one column, in the order of the rows unless `alphabetical`.

    Empty cells and ids that are not listed are void.
    """
    header, rows = _read_table(path)
    column = column.strip().lower()
    if header.count(column) != 1:
        raise FileError(
            f"{path} must have one column named {column!r}; its columns are {', '.join(header)}"
        )
    spellings: dict[str, str] = {}  # Names that differ in case only take the first spelling.
    names: dict[int, str] = {}  # By raw id.
    for line, row in rows:
        if any(row[len(header) :]):
            raise FileError(
                f"{path}, line {line}: more cells than columns; quote names with commas"
            )
        cells = dict(zip(header, row, strict=False))
        raw_id = _parse_id(cells.get("id", ""), path, line)
        name = cells.get(column, "")
        name = spellings.setdefault(name.casefold(), name)
        earlier_name = names.setdefault(raw_id, name)
        if earlier_name != name:
            raise FileError(
                f"{path}, line {line}: id {raw_id} is both {earlier_name!r} and {name!r}"
            )
    count = len(set(names.values()) - {""})
    if not min_classes <= count <= UNLABELLED:
        raise FileError(f"{path}: column {column!r} has {count} classes; give {min_classes} to 255")
    order = sorted(names.values(), key=str.casefold) if alphabetical else names.values()
    return label_set_of(column, names, order)


def label_set_of(title: str, names: Mapping[int, str], order: Iterable[str]) -> LabelSet:
    """From the class of each raw id, which is empty for void. `order` may repeat a class."""
    classes = tuple(filter(None, dict.fromkeys(order)))
    lookup = np.full(NO_LABEL + 1, UNLABELLED, np.uint8)
    for raw_id, name in names.items():
        lookup[raw_id] = classes.index(name) if name else UNLABELLED
    return LabelSet(name=title, classes=classes, lookup=lookup, listed=frozenset(names))


def columns(path: Path) -> list[str]:
    header, _ = _read_table(path)
    return header


def _read_table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the rows after it with their line numbers.

    The header is the first row with an `id` cell. The separator is the one that gives such a row.
    """
    lines = read_text(path).splitlines(keepends=True)
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise FileError(f"{path}, line {reader.line_num}: {error}") from error
        for index, (_, row) in enumerate(rows):
            header = [cell.lower() for cell in row]
            if "id" in header and len(header) > 1:
                return header, [(line, cells) for line, cells in rows[index + 1 :] if any(cells)]
    raise FileError(f"{path} has no header row: start it with `id,name`")


def _parse_id(cell: str, path: Path, line: int) -> int:
    digits = cell.removesuffix(".0")  # Spreadsheets write whole numbers so.
    if not (digits.isdecimal() and len(digits) <= _MAX_ID_DIGITS and int(digits) < NO_LABEL):
        raise FileError(f"{path}, line {line}: the id {cell!r} is not a whole number in 0..65534")
    return int(digits)
