"""Scores as text."""

from collections.abc import Mapping, Sequence
from typing import Any

TITLES = {
    "pixel_accuracy": "pixel accuracy",
    "class_accuracy": "class accuracy",
    "mean_iou": "mean IoU",
    "weighted_iou": "weighted IoU",
    "calibration_error": "calibration error",
    "boundary_f1": "boundary F1",
}


def table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [[_as_text(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for title, *values in cells:
        aligned = [title.ljust(widths[0]), *map(str.rjust, values, widths[1:])]
        lines.append("  ".join(aligned))
    return "\n".join(lines)


def summary_table(summary: Mapping[str, Any]) -> str:
    """With a column for the `unchanged` frames, if the summary has their scores."""
    keys = [key for key in TITLES if key in summary]
    if "unchanged" not in summary:
        return table([(TITLES[key], summary[key]) for key in keys])
    rows = [(TITLES[key], summary[key], summary["unchanged"].get(key, "")) for key in keys]
    return table([("on the same pixels", "changed", "unchanged"), *rows])


def class_table(report: Mapping[str, Any]) -> str:
    rows = [(name, *scores.values()) for name, scores in report["classes"].items()]
    return table([("class", "precision", "recall", "IoU", "pixels"), *rows])


def sweep_table(reports: Sequence[Mapping[str, Any]]) -> str:
    """A row for each way of pruning the forest."""
    keys = ("pixel_accuracy", "class_accuracy", "mean_iou")
    rows = [
        (
            report["trees"] or "all",
            report["depth"] or "all",
            f"{report['min_gain']:g}",
            *(report[key] for key in (*keys, "classifier_ms")),
        )
        for report in reports
    ]
    header = ("trees", "depth", "min gain", *(TITLES[key] for key in keys), "classifier ms")
    return table([header, *rows])


def _as_text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
