import pytest

from semseg_ros import SemsegError
from semseg_ros.training.recipe_files import read_recipe, shipped_recipes


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_are_valid(name):
    assert read_recipe(name).features


def test_a_recipe_changes_only_what_it_names(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: 3def\nseed: 4")
    (tmp_path / "mine.yaml").write_bytes(
        b"\xef\xbb\xbf# Mine\r\nExtends: base.yaml\r\n\r\n"
        b"Forest:\r\n  Trees: '3'\r\n  min_gain: 1e-3\r\n"
    )
    recipe, shipped = read_recipe(tmp_path / "mine.yaml"), read_recipe("3def")
    assert (recipe.seed, recipe.forest.trees, recipe.forest.min_gain) == (4, 3, 0.001)
    assert (recipe.forest.depth, recipe.features) == (shipped.forest.depth, shipped.features)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("forest: {tress: 3}", "forest.tress"),
        ("forest: {trees: 0}", "forest.trees.*got 0"),
        ("features: [smell]", "choose from colour.*smell"),
        ("dense_crf: {}", "needs pipeline: rf_crf"),
        ("appearance: {}", "need a head"),
        ("blend: true", "need a head"),
        ("pipeline: head\nforest: null", "needs a head"),
        ("pipeline: head\nhead: {}", "forest: null"),
        ("extends: mine.yaml", "loop"),
        ("extends: 4def", "no recipe '4def'.*3def"),
        ("forest: [", "not valid YAML"),
        ("seed: 1\nseed: 2", "seed.*twice"),
        ("", "name: value"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SemsegError, match=cause):
        read_recipe(tmp_path / "mine.yaml")
