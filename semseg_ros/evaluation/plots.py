"""Plots of scores and of what a model has learned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semseg_ros.common.array_types import Float64Array, FloatArray, UInt8Array
from semseg_ros.common.files import atomic_write
from semseg_ros.errors import FileError

_DPI = 110
_MAX_FIGURE_SIDE = 30  # Inches.
_CELL_SIDE = 0.3  # Inches, in a matrix.
_MAX_CLASSES_WITH_NUMBERS = 20  # The cells of a larger confusion matrix show only their colour.
_MIN_PERCENT_SHOWN = 0.5
_DARK_CELL_PERCENT = 55  # Above this, the number is written in white.
_LEGEND_ROWS = 22
_MAX_FEATURES = 24


def save(figure: Figure, path: Path) -> None:
    with atomic_write(path) as scratch:
        try:
            figure.savefig(scratch, dpi=_DPI, format=path.suffix[1:] or "png")
        except ValueError as error:
            raise FileError(f"cannot write {path}: {error}") from error


def confusion(counts: Float64Array, classes: Sequence[str]) -> Figure:
    """From C x (C+1) pixel counts, the last column being the unlabelled ones."""
    percents = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes = _matrix(percents, classes, [*classes, "unlabelled"], palette="Blues", limits=(0, 100))
    axes.set(title="Percent of each true class", ylabel="true", xlabel="predicted")
    if len(classes) <= _MAX_CLASSES_WITH_NUMBERS:
        for row, column in np.argwhere(percents >= _MIN_PERCENT_SHOWN):
            percent = percents[row, column]
            color = "white" if percent > _DARK_CELL_PERCENT else "black"
            axes.text(column, row, f"{percent:.0f}", ha="center", va="center", size=8, color=color)
    return _figure_of(axes)


def roc(rates: Float64Array, classes: Sequence[str], colors: UInt8Array) -> Figure:
    """From 2 x C x K false and true positive rates."""
    axes = Figure((8, 6), layout="constrained").add_subplot()
    lines, labels = [], []
    for name, color, false_rates, true_rates in zip(classes, colors, *rates, strict=True):
        class_occurs = true_rates[-1] > 0
        if class_occurs:
            area = np.diff(false_rates) @ (true_rates[1:] + true_rates[:-1]) / 2
            lines += axes.plot(false_rates, true_rates, color=color / 255)
            labels.append(f"{_escaped(name)} ({area:.3f})")
    axes.legend(lines, labels, title="area", fontsize=8, ncols=1 + len(lines) // _LEGEND_ROWS)
    axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1))
    return _figure_of(axes)


def class_pairs(values: FloatArray, classes: Sequence[str], title: str) -> Figure:
    """A signed CxC matrix."""
    limit = float(np.abs(values).max()) or 1.0
    axes = _matrix(values, classes, classes, palette="RdBu_r", limits=(-limit, limit))
    axes.set_title(title)
    return _figure_of(axes)


def feature_use(names: Sequence[str], shares: Float64Array) -> Figure:
    """From the results of `inspection.feature_use`."""
    depths = [str(depth) for depth in range(shares.shape[1])]
    percents = 100 * shares[:_MAX_FEATURES]
    axes = _matrix(percents, names[:_MAX_FEATURES], depths, palette="Blues", limits=(0, 50))
    axes.set(title="Percent of the splits at each depth", xlabel="depth")
    return _figure_of(axes)


def _matrix(
    values: FloatArray,
    rows: Sequence[str],
    columns: Sequence[str],
    palette: str,
    limits: tuple[float, float],
) -> Axes:
    width = min(4 + _CELL_SIDE * len(columns), _MAX_FIGURE_SIDE)
    height = min(2.5 + _CELL_SIDE * len(rows), _MAX_FIGURE_SIDE)
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot()
    image = axes.imshow(values, cmap=palette, vmin=limits[0], vmax=limits[1])
    figure.colorbar(image, shrink=0.7)
    axes.set_yticks(range(len(rows)), map(_escaped, rows))
    axes.set_xticks(range(len(columns)), map(_escaped, columns), rotation=90)
    return axes


def _figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _escaped(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")
