import csv
import shutil

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from semseg_ros import SemsegError
from semseg_ros.datasets.class_table import read_label_set
from semseg_ros.datasets.folder import Dataset
from semseg_ros.datasets.nyu import convert_nyu
from semseg_ros.datasets.nyu_label_sets import PUBLISHED, shipped_label_set
from semseg_ros.evaluation.search import SEARCH_CLASSES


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
    assert label_set.classes == ("wall", "chair")
    assert label_set.lookup[:6].tolist() == [255, 0, 1, 0, 255, 255]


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
        ("dataset.yaml", "Format: 3", "format 3.*upgrade"),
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
    for column in PUBLISHED:
        published, ours = Dataset(data / "nyuv2").label_set(column), shipped_label_set(column)
        assert ours.classes == published.classes
        assert np.array_equal(ours.lookup, published.lookup)


def test_household_adds_nyus_own_names_after_the_40(data):
    dataset = Dataset(data / "nyuv2")
    household, nyu40 = dataset.label_set("household"), dataset.label_set("nyu40")
    assert household.classes[:40] == nyu40.classes
    assert set(SEARCH_CLASSES) <= set(household.classes)
    with (data / "nyuv2/classes.csv").open() as file:
        raw_ids = {row["name"]: int(row["id"]) for row in csv.DictReader(file)}
    for label, name in enumerate(household.classes[40:], 40):
        assert household.lookup[raw_ids[name]] == label
