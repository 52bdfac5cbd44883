import hashlib
from functools import partial

import pytest
from support import dinov2

from semseg_ros.features.backbone import Backbone


@pytest.fixture(autouse=True)
def graph_cache(tmp_path, monkeypatch):
    """A folder of built graphs that starts empty. Downloaded weights stay where they are."""
    pytest.importorskip("huggingface_hub.constants")  # It reads XDG_CACHE_HOME on import.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "semseg_ros"


@pytest.fixture(scope="session")
def random_weights():
    return dinov2.random_weights(blocks=2)


@pytest.fixture(scope="session")
def weights_file(random_weights, tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    pytest.importorskip("safetensors.numpy").save_file(random_weights, path)
    return path


@pytest.fixture(scope="session")
def small_backbone(weights_file):
    """Makes a one-block Backbone with random weights; keywords override its settings."""
    sha256 = hashlib.sha256(weights_file.read_bytes()).hexdigest()
    return partial(Backbone, patches=12, taps=(1,), folder=weights_file.parent, sha256=sha256)
