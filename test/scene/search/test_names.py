import pytest

from semseg_ros.datasets.nyu_label_sets import shipped_label_set
from semseg_ros.scene.search.names import matching_classes

CLASSES = ("table", "desk", "night stand", "bookshelf", "box", "books", "Fire_Extinguisher")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("table", ["table", "desk"]),
        (" Tables\n", ["table", "desk"]),
        ("'desk'", ["desk"]),
        ("nightstand", ["night stand"]),
        ("night_stand", ["night stand"]),
        ("bookshelves", ["bookshelf"]),
        ("boxes", ["box"]),
        ("books", ["books"]),
        ("fire extinguisher", ["Fire_Extinguisher"]),
        ("unicorn", []),
        ("", []),
    ],
)
def test_a_name_finds_its_classes_however_it_is_typed(name, expected):
    assert matching_classes(name, CLASSES) == expected


def test_desk_finds_the_tables_of_a_model_that_has_no_desks():
    assert matching_classes("desk", ["table", "chair"]) == ["table"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mug", ["cup"]),
        ("Mugs", ["cup"]),
        ("fridge", ["refridgerator"]),
        ("refrigerator", ["refridgerator"]),
        ("couch", ["sofa"]),
        ("trash bin", ["garbage bin"]),
        ("TV", ["television"]),
        ("people", ["person"]),
        ("book", ["books", "book"]),
    ],
)
def test_everyday_words_find_the_household_classes(name, expected):
    assert matching_classes(name, shipped_label_set("household").classes) == expected


def test_a_taught_class_comes_before_its_synonyms():
    assert matching_classes("mug", ["cup", "mug"]) == ["mug"]
