import zipfile

import numpy as np
import pytest

from semseg_ros import Segmenter
from semseg_ros.errors import ModelError
from semseg_ros.pipelines.model import Model
from semseg_ros.pipelines.model_files import find_model, read_model, shipped_models, write_model
from semseg_ros.training.recipe_files import read_recipe


@pytest.mark.parametrize(
    "name",
    [
        "3def",
        "rf_crf",
        "stacked",
        "dino13",
        "3def_dino",
        "rf_crf_dino",
        "dino40",
        "household",
        "thesis_3def",
        "thesis_rf_crf",
    ],
)
def test_a_shipped_model_is_small_and_made_by_its_recipe(name):
    assert name in shipped_models()
    assert find_model(name).stat().st_size <= 10e6
    card, settled = Model.load(find_model(name)).card, {"classes": True, "appearance": {"sha256"}}
    assert card.recipe.model_dump(exclude=settled) == read_recipe(name).model_dump(exclude=settled)
    assert card.frames == 795


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda card, arrays: card.update(format=3), "format 3.*upgrade"),
        (lambda card, arrays: card["colors"].pop(), "12 colours"),
        (lambda card, arrays: card["features"].pop(), "damaged"),
        (lambda card, arrays: card["recipe"]["features"].pop(), "features are not those"),
        (lambda card, arrays: arrays.pop("forest.left"), "lacks the array 'left'"),
        (lambda card, arrays: arrays["forest.left"].fill(10**8), "child index"),
        (lambda card, arrays: arrays["head.bias0"].fill(np.nan), "NaN"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage, cause):
    card, arrays = read_model(find_model("3def"))
    damage(card, arrays)
    write_model(tmp_path / "m.npz", card, arrays)
    with pytest.raises(ModelError, match=cause):
        Segmenter.load(tmp_path / "m.npz").warm_up()


@pytest.mark.parametrize("size", [0, 100, 100_000])
def test_a_truncated_model_is_refused(tmp_path, size):
    (tmp_path / "m.npz").write_bytes(find_model("3def").read_bytes()[:size])
    with pytest.raises(ModelError, match="damaged"):
        Segmenter.load(tmp_path / "m.npz")


def test_an_array_that_claims_a_huge_size_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive, archive.open("card.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ModelError, match="damaged"):
        Segmenter.load(tmp_path / "m.npz")


def test_a_pickle_is_never_opened(tmp_path):
    np.savez(tmp_path / "m.npz", card=np.array([{}]))
    with pytest.raises(ModelError, match="allow_pickle"):
        Segmenter.load(tmp_path / "m.npz")
