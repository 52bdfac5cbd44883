import pytest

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
