import pytest
from joblib import memory

from semseg_ros.common import fingerprints
from semseg_ros.training.cache import Cache


@pytest.mark.parametrize("name", ["output.pkl", "func_code.py", "metadata.json"])
@pytest.mark.filterwarnings("ignore")
def test_an_empty_file_in_the_cache_is_no_error(tmp_path, name):
    memory._FUNCTION_HASHES.clear()  # As in a new process.
    assert [Cache(tmp_path).get("key", lambda n=n: n) for n in (1, 2)] == [1, 1]
    memory._FUNCTION_HASHES.clear()
    (path,) = tmp_path.rglob(name)
    path.write_bytes(b"")
    assert Cache(tmp_path).get("key", lambda: 1) == 1


@pytest.mark.parametrize(
    "module", ["geometry.normals", "features.texture", "mlp.training", "frame"]
)
def test_the_cache_is_stale_once_code_that_fills_it_changes(tmp_path, monkeypatch, module):
    Cache(tmp_path).get("key", lambda: "old")
    scan = fingerprints._scan

    def edited(name):
        digest, imports = scan(name)
        return digest + b"edit" * (name == f"semseg_ros.{module}"), imports

    monkeypatch.setattr(fingerprints, "_scan", edited)
    fingerprints.source_fingerprint.cache_clear()
    try:
        assert Cache(tmp_path).get("key", lambda: "new") == "new"
    finally:
        fingerprints.source_fingerprint.cache_clear()
