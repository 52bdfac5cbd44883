import hashlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from support import dinov2

from semseg_ros.errors import ModelError, SettingsError
from semseg_ros.features.backbone import Backbone
from semseg_ros.features.backbone.weights import SMALL, Weights
from semseg_ros.io.image_files import read_color
from semseg_ros.render.room import Room


def noise(height, width):
    return np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8)


def cosines(one, other):
    return (one * other).sum(-1) / np.linalg.norm(one, axis=-1) / np.linalg.norm(other, axis=-1)


@pytest.fixture
def published():
    try:
        return Weights(None, SMALL.sha256)
    except ModelError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize(("shape", "taps"), [((42, 56), (2,)), ((84, 28), (2, 1))])
def test_float_features_equal_the_plain_network(small_backbone, random_weights, shape, taps):
    features = small_backbone(taps=taps, int8=False).features(noise(*shape))
    assert features.dtype == np.float32
    expected = dinov2.features(random_weights, noise(*shape), taps)
    np.testing.assert_allclose(features, expected, atol=1e-3)


def test_int8_features_are_close_to_the_plain_network(small_backbone, random_weights):
    features = small_backbone(taps=(2,)).features(noise(42, 56))
    assert cosines(features, dinov2.features(random_weights, noise(42, 56), (2,))).min() > 0.999


def test_the_base_size_equals_the_plain_network_too(tmp_path):
    weights, path = dinov2.random_weights(blocks=1, width=768), tmp_path / "model.safetensors"
    pytest.importorskip("safetensors.numpy").save_file(weights, path)
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    backbone = Backbone(size="base", patches=12, taps=(1,), int8=False, folder=path, sha256=sha256)
    expected = dinov2.features(weights, noise(42, 56), (1,))
    np.testing.assert_allclose(backbone.features(noise(42, 56)), expected, atol=2e-3)


def test_published_weights_give_the_plain_networks_features(published):
    rgb = Room().render(size=(112, 84)).frame.rgb
    features = Backbone(patches=48, taps=(6, 12), int8=False).features(rgb)
    np.testing.assert_allclose(features, dinov2.features(published, rgb, (6, 12)), atol=5e-3)


def test_int8_keeps_the_features_of_real_photos(published, data):
    exact, quick = Backbone(int8=False), Backbone()
    for name in (data / "nyuv2/train.txt").read_text().split()[::300]:
        rgb = read_color(data / f"nyuv2/rgb/{name}.jpg")
        assert cosines(exact.features(rgb), quick.features(rgb)).mean() > 0.995


def test_the_grid_keeps_the_images_shape(small_backbone):
    backbone = small_backbone(patches=391)
    grids = {
        (480, 640): (17, 23),
        (640, 480): (23, 17),
        (1080, 1920): (15, 26),
        (1, 1): (20, 20),
        (1, 5000): (1, 391),
    }
    for size, grid in grids.items():
        assert backbone.features(noise(*size)).shape == (*grid, 384)


def test_fine_texture_in_a_large_image_is_averaged_not_sampled(small_backbone):
    backbone, large = small_backbone(), noise(420, 560)
    averaged = cv2.resize(large, (56, 42), interpolation=cv2.INTER_AREA)
    assert cosines(backbone.features(large), backbone.features(averaged)).min() > 0.97


def test_threads_change_nothing(small_backbone):
    images = [noise(40 + 20 * i, 100) for i in range(8)]
    expected = map(small_backbone(patches=100, threads=1).features, images)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(small_backbone(patches=100, threads=3).features, images)
    assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize(
    "settings",
    [
        {"patches": 0},
        {"patches": 10**6},
        {"taps": ()},
        {"taps": (0,)},
        {"taps": (3, 3)},
        {"taps": (13,)},
        {"threads": 0},
    ],
)
def test_settings_out_of_range_are_refused(settings):
    with pytest.raises(SettingsError, match=f"{next(iter(settings))} is"):
        Backbone(**settings)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelError, match=r'pip install "\.\[dino\]"'):
        Backbone()


def test_telemetry_is_switched_off(small_backbone, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    small_backbone()
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
