import numpy as np
import pytest

from semseg_ros.evaluation.metrics import ConfusionCounts

TABLE = np.float32([[0.9, 0.1, 0], [0.4, 0.6, 0]])
ROWS = np.int32([0, 0, 0, 1, 1, -1, 0])
TRUTH = np.uint8([0, 0, 0, 0, 1, 1, 255])


def test_scores_count_unlabelled_pixels_as_wrong_and_skip_void_ones():
    report = ConfusionCounts.of(ROWS, TABLE, TRUTH).report(["a", "b", "absent"])
    assert report["confusion"] == [[3, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]
    expected = {
        "pixel_accuracy": 4 / 6,
        "class_accuracy": (3 / 4 + 1 / 2) / 2,
        "mean_iou": (3 / 4 + 1 / 3) / 2,
        "weighted_iou": (4 * 3 / 4 + 2 / 3) / 6,
        "calibration_error": (3 * 0.1 + 2 * 0.1) / 5,
    }
    assert {key: report[key] / 100 for key in expected} == pytest.approx(expected, abs=1e-4)
    assert report["classes"]["b"] == {"precision": 50, "recall": 50, "iou": 33.33, "pixels": 2}


def test_counts_add_up_over_frames():
    halves = ConfusionCounts.of(ROWS[:4], TABLE, TRUTH[:4]) + ConfusionCounts.of(
        ROWS[4:], TABLE, TRUTH[4:]
    )
    assert halves.summary() == ConfusionCounts.of(ROWS, TABLE, TRUTH).summary()


def test_a_roc_curve_passes_through_each_threshold():
    false, true = ConfusionCounts.of(ROWS, TABLE, TRUTH).roc()[:, 1]
    assert set(zip(false, true, strict=True)) == {(0, 0), (0.25, 1), (1, 1)}
