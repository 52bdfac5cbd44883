"""Plots of scores and of what a model has learned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semseg_ros.common.array_types import Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError


def save(figure: Figure, path: Path) -> None:
    with atomic_write(path) as scratch:
        try:
            figure.savefig(scratch, dpi=110, format=path.suffix[1:] or "png")
        except ValueError as error:
            raise FileError(f"cannot write {path}: {error}") from error


def confusion(counts: Array, classes: Sequence[str]) -> Figure:
    """From C x (C+1) pixel counts, the last column being the unlabelled ones."""
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes = _matrix(shares, classes, [*classes, "unlabelled"], "Blues", (0, 100))
    axes.set(title="Percent of each true class", ylabel="true", xlabel="predicted")
    if len(classes) <= 20:
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            ink = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", size=8, color=ink)
    return _figure_of(axes)


def roc(rates: Array, classes: Sequence[str], colors: Array) -> Figure:
    """From 2 x C x K false and true positive rates."""
    axes = Figure((8, 6), layout="constrained").add_subplot()
    lines, labels = [], []
    for name, color, false, true in zip(classes, colors, *rates, strict=True):
        if true[-1]:
            lines += axes.plot(false, true, color=color / 255)
            labels.append(f"{_plain(name)} ({np.diff(false) @ (true[1:] + true[:-1]) / 2:.3f})")
    axes.legend(lines, labels, title="area", fontsize=8, ncols=1 + len(lines) // 22)
    axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1))
    return _figure_of(axes)


def class_pairs(values: Array, classes: Sequence[str], title: str) -> Figure:
    """A signed CxC matrix."""
    reach = float(np.abs(values).max()) or 1.0
    axes = _matrix(values, classes, classes, "RdBu_r", (-reach, reach))
    axes.set_title(title)
    return _figure_of(axes)


def feature_use(names: Sequence[str], shares: Array) -> Figure:
    depths = [str(depth) for depth in range(shares.shape[1])]
    axes = _matrix(100 * shares[:24], names[:24], depths, "Blues", (0, 50))
    axes.set(title="Percent of the splits at each depth", xlabel="depth")
    return _figure_of(axes)


def _matrix(
    values: Array,
    rows: Sequence[str],
    columns: Sequence[str],
    palette: str,
    limits: tuple[float, float],
) -> Axes:
    size = (min(4 + 0.3 * len(columns), 30), min(2.5 + 0.3 * len(rows), 30))
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot()
    figure.colorbar(axes.imshow(values, cmap=palette, vmin=limits[0], vmax=limits[1]), shrink=0.7)
    axes.set_yticks(range(len(rows)), map(_plain, rows))
    axes.set_xticks(range(len(columns)), map(_plain, columns), rotation=90)
    return axes


def _figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")
