import numpy as np
import pytest

from semseg_ros.errors import FileError
from semseg_ros.render.room import Room
from semseg_ros.scene.map.semantic_map import SemanticMap
from semseg_ros.scene.map_files import load_map, save_map


@pytest.fixture(scope="module")
def view():
    return Room().render(size=(320, 240))


@pytest.fixture
def fused(view):
    semantic_map = SemanticMap(view.truth().classes, view.truth().colors, "odom")
    semantic_map.fuse(view.truth(), view.pose)
    return semantic_map


@pytest.fixture
def path(fused, tmp_path):
    save_map(fused, tmp_path / "room.map")
    return tmp_path / "room.map"


def test_a_loaded_map_has_the_same_voxels_and_objects(fused, path):
    loaded = load_map(path)
    assert (loaded.frame_id, loaded.classes) == ("odom", fused.classes)
    for ours, theirs in zip(loaded.cloud(), fused.cloud(), strict=True):
        assert np.array_equal(ours, theirs)
    for ours, theirs in zip(loaded.objects(), fused.objects(), strict=True):
        assert (ours.id, ours.name, ours.support) == (theirs.id, theirs.name, theirs.support)
        assert ours.center == pytest.approx(theirs.center, abs=1e-4)


def test_a_loaded_map_goes_on_with_its_ids(fused, path, view):
    seen = load_map(path).fuse(view.truth(), view.pose)
    assert {(o.id, o.name) for o in seen} == {(o.id, o.name) for o in fused.objects()}


def test_an_empty_map_survives(fused, path):
    fused.reset()
    save_map(fused, path)
    assert len(load_map(path)) == 0


def test_a_failed_save_keeps_the_old_file(fused, path, monkeypatch):
    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(FileError, match="No space"):
        save_map(fused, path)
    assert len(load_map(path)) == len(fused)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("map_version", lambda _: 2, "upgrade"),
        ("points", lambda points: points[1:], "damaged"),
        ("points", lambda points: points * np.nan, "points"),
        ("labels", lambda labels: labels + 100, "labels"),
        ("bounds", lambda bounds: bounds * 1000, "bounds"),
        ("voxel_size", lambda _: 2.0, "voxel size"),
        ("classes", lambda names: names.astype(object), "damaged"),
    ],
)
def test_a_bad_file_is_refused(path, name, change, message):
    arrays = dict(np.load(path))
    with path.open("wb") as file:
        np.savez(file, **arrays | {name: change(arrays[name])})
    with pytest.raises(FileError, match=message):
        load_map(path)


def test_a_truncated_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(FileError, match="damaged"):
        load_map(path)


def test_a_map_over_the_memory_cap_is_refused(fused, view, path):
    fused.fuse(view.truth(), np.eye(4))
    save_map(fused, path)
    with pytest.raises(FileError, match="may take 1"):
        load_map(path, max_megabytes=1)
