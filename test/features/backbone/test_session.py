import numpy as np
import pytest

IMAGE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)


def test_a_graph_is_built_once_for_each_setting(small_backbone, graph_cache):
    small_backbone()
    (path,) = graph_cache.iterdir()
    inode = path.stat().st_ino
    small_backbone(patches=50, threads=1)
    assert path.stat().st_ino == inode
    small_backbone(int8=False)
    small_backbone(taps=(1, 2))
    assert len(list(graph_cache.iterdir())) == 3


def test_a_damaged_graph_is_built_again(small_backbone, graph_cache):
    expected = small_backbone().features(IMAGE)
    (path,) = graph_cache.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:-500_000] + bytes(1000) + whole[-499_000:])
    assert np.array_equal(small_backbone().features(IMAGE), expected)
    assert path.read_bytes() == whole


def test_a_cache_that_cannot_be_written_costs_only_a_warning(small_backbone, graph_cache, caplog):
    graph_cache.parent.touch()
    assert np.isfinite(small_backbone().features(IMAGE)).all()
    assert "XDG_CACHE_HOME" in caplog.text


@pytest.mark.parametrize(
    ("release", "key", "value"),
    [("1.23.2", "allow_spinning", "0"), ("1.26.0", "spin_duration_us", "20")],
)
def test_no_release_of_onnxruntime_spins_without_limit(
    small_backbone, monkeypatch, release, key, value
):
    backbone = small_backbone()
    monkeypatch.setattr("onnxruntime.__version__", release)
    again = small_backbone()
    options = again._session.get_session_options()
    assert options.get_session_config_entry(f"session.intra_op.{key}") == value
    assert np.array_equal(again.features(IMAGE), backbone.features(IMAGE))
