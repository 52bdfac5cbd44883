from dataclasses import asdict

import numpy as np
import pytest

from semseg_ros.crf.dense_settings import DenseCrfSettings, Widths
from semseg_ros.errors import SettingsError


def test_each_setting_reaches_its_width():
    widths = {
        "smoothness_range": 1,
        "normal": 2,
        "appearance_range": 3,
        "lightness": 4,
        "chroma": 5,
    }
    assert asdict(DenseCrfSettings(**widths).widths()) == widths


@pytest.mark.parametrize("width", [0, -1, np.nan])
def test_a_width_must_be_positive(width):
    with pytest.raises(SettingsError, match=f"chroma={width}"):
        Widths(chroma=width)
