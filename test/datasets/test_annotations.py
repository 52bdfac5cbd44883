"""Every labelling tool's export of one drawing gives the same labels."""

import base64
import json
import shutil
from io import BytesIO
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image

from semseg_ros import SemsegError
from semseg_ros.datasets.annotations import coco
from semseg_ros.datasets.folder import Dataset
from semseg_ros.io.image_files import write_image

HEIGHT, WIDTH = 30, 40
DRAWING = np.zeros((HEIGHT, WIDTH), np.uint8)
DRAWING[5:26, 4:31] = 1  # A table,
DRAWING[8:13, 10:15] = 2  # with a mug on it.
TABLE, MUG = [[4, 5], [30, 5], [30, 25], [4, 25]], [[10, 8], [14, 8], [14, 12], [10, 12]]
COLORS = np.array([(0, 0, 0), (250, 50, 83), (51, 221, 255)], np.uint8)
LABEL_MAP = (
    "# label:color_rgb:parts:actions\nbackground:0,0,0::\ntable:250,50,83::\nmug:51,221,255::"
)


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "blank"):
        write_image(tmp_path / f"rgb/{name}.png", np.zeros((HEIGHT, WIDTH, 3), np.uint8))
        write_image(tmp_path / f"depth/{name}.png", np.full((HEIGHT, WIDTH), 1000, np.uint16))
    (tmp_path / "dataset.yaml").write_text("{fx: 30, fy: 30, cx: 19.5, cy: 14.5}")
    return tmp_path


def labelme(folder, *shapes, **more):
    content = {"shapes": shapes, "imageHeight": HEIGHT, "imageWidth": WIDTH} | more
    (folder / "rgb/a.json").write_text(json.dumps(content), encoding="utf-8-sig")


def labelme_shapes(folder):
    png = BytesIO()
    Image.fromarray(np.ones((5, 5), np.uint8)).save(png, "PNG")
    mask = base64.b64encode(png.getvalue()).decode()
    labelme(
        folder,
        {"label": "table", "points": [[30, 25], [4, 5]], "shape_type": "rectangle"},
        {"label": "mug", "points": MUG[::2], "shape_type": "mask", "mask": mask},
        {"label": " Mug", "points": MUG},
    )
    (folder / "rgb/blank.json").write_text('{"shapes": []}')


def runs(mask):
    lengths = [len(list(run)) for _, run in groupby(mask.ravel(order="F"))]
    return [0] * int(mask[0, 0]) + lengths


def compressed(lengths):
    """As the COCO API writes run lengths."""
    text = ""
    for index, value in enumerate(lengths):
        value -= lengths[index - 2] if index > 2 else 0
        has_more = True
        while has_more:
            code, value = value & 0x1F, value >> 5
            has_more = value != (-1 if code & 0x10 else 0)
            text += chr(48 + code + 0x20 * has_more)
    return text


def coco_file(folder, mug, path="annotations/instances_default.json"):
    size = {"height": HEIGHT, "width": WIDTH}
    content = {
        "images": [
            {"id": 7, "file_name": "my\\images\\a.png"} | size,
            {"id": 8, "file_name": "blank.png"} | size,
        ],
        "categories": [{"id": 9, "name": "table"}, {"id": 3, "name": "mug"}],
        "annotations": [
            {"image_id": 7, "category_id": 3} | mug,
            {"image_id": 7, "category_id": 9, "segmentation": [np.ravel(TABLE).tolist()]},
        ],
    }
    (folder / path).parent.mkdir(exist_ok=True)
    (folder / path).write_text(json.dumps(content))


def cvat_masks(folder, masks="SegmentationClass", label_map=LABEL_MAP):
    write_image(folder / masks / "a.png", COLORS[DRAWING])
    write_image(folder / masks / "blank.png", COLORS[0 * DRAWING])
    (folder / "labelmap.txt").write_bytes(label_map.replace("\n", "\r\n\r\n").encode())


def voc_masks(folder):
    image = Image.fromarray(DRAWING)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    (folder / "SegmentationClass").mkdir()
    image.save(folder / "SegmentationClass/a.png")
    (folder / "class_names.txt").write_text("_background_\ntable\nmug")


EXPORTS = {
    "labelme": labelme_shapes,
    "coco box": lambda f: coco_file(f, {"segmentation": [], "bbox": [10, 8, 4, 4]}),
    "coco runs": lambda f: coco_file(f, {"segmentation": {"counts": runs(DRAWING == 2)}}),
    "coco text": lambda f: coco_file(
        f, {"segmentation": {"counts": compressed(runs(DRAWING == 2))}}, "annotations.json"
    ),
    "cvat": cvat_masks,
    "cvat in label": lambda folder: cvat_masks(folder, "label"),
    "voc": voc_masks,
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_the_drawing(export, folder):
    EXPORTS[export](folder)
    dataset = Dataset(folder)
    label_set = dataset.label_set()
    assert label_set.classes == ("background", "table", "mug")
    assert dataset.split("train") == ["a"]
    assert np.array_equal(label_set.lookup[dataset.read("a").labels], DRAWING)


@given(arrays(np.bool_, (12, 90), fill=None) | arrays(np.bool_, (60, 90)))
def test_compressed_runs_come_back(mask):
    assert coco._decompress(compressed(runs(mask))) == runs(mask)


def test_ignored_and_undrawn_pixels_can_be_void(folder):
    labelme(folder, {"label": "table", "points": TABLE}, {"label": "__ignore__", "points": MUG})
    with (folder / "dataset.yaml").open("w") as file:
        file.write("{fx: 30, fy: 30, cx: 19.5, cy: 14.5, undrawn: void}")
    dataset = Dataset(folder)
    labels = dataset.label_set().lookup[dataset.read("a").labels]
    assert np.array_equal(labels, np.where(DRAWING == 1, 0, 255))


def test_a_tools_labels_take_the_place_of_the_label_images(rooms, tmp_path):
    folder = shutil.copytree(rooms, tmp_path / "rooms")
    (folder / "rgb/3.json").write_text(json.dumps({"shapes": [{"label": "mug", "points": MUG}]}))
    assert Dataset(folder).split("train") == ["3"]
    assert Dataset(folder).label_set().classes == ("background", "mug")


MISTAKES = {
    "drawn on an image of 80x30": lambda f: labelme(
        f, {"label": "a", "points": MUG}, imageWidth=80
    ),
    "polygon of 2 points": lambda f: labelme(f, {"label": "a", "points": MUG[:2]}),
    "shapes.0.points": lambda f: labelme(f, {"label": "a"}),
    "is not LabelMe JSON": lambda f: (f / "rgb/a.json").write_text("{"),
    "not of its size": lambda f: coco_file(f, {"segmentation": {"counts": [5, 10**12]}}),
    "lacks the id 4": lambda f: coco_file(f, {"category_id": 4}),
    r"colour \(51, 221, 255\)": lambda f: cvat_masks(f, label_map=LABEL_MAP.rpartition("\n")[0]),
    "both have the colour": lambda f: cvat_masks(f, label_map=LABEL_MAP + "\ncup:51,221,255::"),
    "needs labelmap.txt": lambda f: (f / "SegmentationClass").mkdir(),
    "LabelMe JSON and colour masks": lambda f: (labelme_shapes(f), cvat_masks(f)),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_mistakes_are_explained(cause, folder):
    MISTAKES[cause](folder)
    with pytest.raises(SemsegError, match=cause):
        Dataset(folder).read("a")
