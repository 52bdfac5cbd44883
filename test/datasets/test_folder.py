import shutil

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from semseg_ros import SemsegError
from semseg_ros.common.files import parse_yaml
from semseg_ros.common.resources import models_folder
from semseg_ros.datasets.class_table import read_label_set
from semseg_ros.datasets.folder import Dataset
from semseg_ros.datasets.nyu import convert_nyu


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n1,wall\n2,chair\n3,wall\n4,\n",
        "\ufeffID;Name\r\n1;wall\r\n\r\n2;chair\r\n3;Wall\r\n;\r\n",
        'Our classes, v2\n\nname\tid\n"wall"\t1\n chair \t2.0\nwall\t03',
    ],
)
def test_a_class_table_as_people_save_it(tmp_path, text):
    (tmp_path / "c.csv").write_bytes(text.encode())
    label_set = read_label_set(tmp_path / "c.csv", "Name")
    assert label_set.classes == ("chair", "wall")
    assert label_set.lookup[:6].tolist() == [255, 1, 0, 1, 255, 255]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,wall\n2,chair", "no header"),
        ("id,name\n1,wall\nx,chair", "line 3.*'x'"),
        ("id,name\n1,wall\n1,chair", "both 'wall' and 'chair'"),
        ("id,name\n1,wall\n2,chair, red", "line 3.*quote"),
        ("id,name\n1,wall", "1 classes"),
    ],
)
def test_an_ambiguous_class_table_is_refused(tmp_path, text, cause):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(SemsegError, match=cause):
        read_label_set(tmp_path / "c.csv", "name")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("dataset.yaml", None, "dataset.yaml is missing"),
        ("dataset.yaml", "Format: 2", "format 2.*upgrade"),
        ("dataset.yaml", "fx: 1", "fy: Field required"),
        ("train.txt", "0\n99", "no image for the frame '99'"),
        ("train.txt", "\n", "no frames"),
        ("label/0.png", "junk", "0.png is damaged"),
    ],
)
def test_a_broken_folder_names_the_file(rooms, tmp_path, file, text, cause):
    folder = shutil.copytree(rooms, tmp_path / "rooms")
    (folder / file).unlink() if text is None else (folder / file).write_text(text)
    with pytest.raises(SemsegError, match=cause):
        (dataset := Dataset(folder)).read(dataset.split("train")[0])


def test_a_split_as_people_type_it(rooms, tmp_path):
    folder = shutil.copytree(rooms, tmp_path / "rooms")
    (folder / "train.txt").write_bytes(b"# mine\r\n3 \r\n\r\nrgb/5.png\r\n3")
    assert Dataset(folder).split("train") == ["3", "5"]


def test_the_official_files_become_a_dataset(tmp_path):
    rng = np.random.default_rng(0)
    rgb, labels = (
        rng.integers(0, 256, (480, 640, 3), np.uint8),
        rng.integers(0, 5, (480, 640), np.uint16),
    )
    with h5py.File(tmp_path / "labeled.mat", "w") as file:
        for key, image in {"images": rgb, "depths": labels / 2 + 1, "labels": labels}.items():
            file[key] = [image.T] * 2
        words = ["book", "bottle", "cabinet", "ceiling"]
        cells = [
            file.create_dataset(f"#refs#/{w}", data=np.uint16([[ord(c)] for c in w])) for w in words
        ]
        file.create_dataset("names", data=[[cell.ref for cell in cells]], dtype=h5py.ref_dtype)
    savemat(tmp_path / "splits.mat", {"trainNdxs": np.uint16([[2]]), "testNdxs": np.uint16([[1]])})
    arguments = tmp_path / "labeled.mat", tmp_path / "splits.mat", tmp_path / "nyu"
    convert_nyu(*arguments)

    dataset = Dataset(tmp_path / "nyu")
    frame, read_labels = dataset.read(*dataset.split("train"))
    assert (frame.rgb == rgb).all()
    assert (read_labels == labels).all()
    assert (frame.depth[44:471, 40:601] == labels[44:471, 40:601] / 2 + 1).all()
    assert not frame.depth[:44].any()
    assert dataset.label_set().classes == ("bookshelf", "ceiling", "furniture", "object")
    with pytest.raises(SemsegError, match="exists already"):
        convert_nyu(*arguments)


def test_our_label_sets_are_the_published_ones(data):
    path = models_folder() / "nyu_label_sets.yaml"
    for column, ours in parse_yaml(path.read_text(), path).items():
        published = Dataset(data / "nyuv2").label_set(column)
        names = {raw: name for name, ids in ours["classes"].items() for raw in ids}
        expected = [dict(enumerate(published.classes)).get(i, "") for i in published.lookup[1:895]]
        assert [names.get(raw, ours["rest"]) for raw in range(1, 895)] == expected
