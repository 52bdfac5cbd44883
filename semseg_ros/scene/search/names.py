"""Which classes a person means by a name."""

import re
from collections.abc import Iterable

# A name finds its own class, and these too.
_ALSO_FINDS = {
    "table": ("desk",),
    "book": ("books",),
    "books": ("book",),
    "lamp": ("light",),
    "light": ("lamp",),
}
# These serve only if the name finds nothing else: a model with no desks calls them tables.
_FALLS_BACK_ON = {
    "desk": ("table",),
    "stool": ("chair",),
    "monitor": ("television", "tv"),
    "screen": ("monitor", "television", "tv"),
    "wardrobe": ("cabinet",),
    "glass": ("cup",),
}
# Everyday words for one kind of thing. Each finds the others, if it is no class itself.
_SYNONYMS = (
    "cup, mug, coffee cup, coffee mug, teacup",
    "refrigerator, refridgerator, fridge",  # NYU has the second spelling.
    "sofa, couch, settee",
    "garbage bin, bin, trash, trash bin, trash can, garbage, garbage can, rubbish bin, dustbin, "
    "waste bin, wastebasket",
    "television, tv, telly",
    "telephone, phone",
    "remote control, remote, tv remote",
    "laptop, notebook computer",
    "computer, pc",
    "monitor, computer monitor, computer screen",
    "person, people, human, someone",
    "bottle, water bottle",
    "backpack, rucksack",
    "stuffed animal, teddy, teddy bear, soft toy, plush toy",
    "plant, houseplant, potted plant, pot plant",
    "plant pot, flowerpot",
    "stove, cooker, hob, cooktop",
    "microwave, microwave oven",
    "coffee machine, coffee maker",
    "faucet, tap",
    "sink, basin, washbasin",
    "bathtub, bath, tub",
    "cabinet, cupboard",
    "counter, countertop, worktop",
    "night stand, bedside table",
    "dresser, chest of drawers",
    "bookshelf, bookcase",
    "shelves, shelf",
    "pillow, cushion",
    "picture, painting, poster",
    "floor mat, mat, rug",
    "tissue box, tissues",
    "paper towel, kitchen roll",
    "speaker, loudspeaker",
)


def matching_classes(name: str, classes: Iterable[str]) -> list[str]:
    """The classes that `name` finds, in any letter case or spacing, singular or plural."""
    keys = {class_name: _key(class_name) for class_name in classes}
    key = _key(name)
    for word in (key, *_singulars(key)):
        own = (word, *_ALSO_FINDS.get(word, ()))
        for wanted in (own, _synonyms(word), _FALLS_BACK_ON.get(word, ())):
            if found := [class_name for class_name in keys if keys[class_name] in wanted]:
                return found
    return []


def _synonyms(key: str) -> tuple[str, ...]:
    groups = (tuple(map(_key, words.split(","))) for words in _SYNONYMS)
    return next((group for group in groups if key in group), ())


def _key(name: str) -> str:
    """`nightstand` for `Night stand` and `night_stand`."""
    return re.sub(r"""[\s_'"-]+""", "", name.casefold())


def _singulars(key: str) -> list[str]:
    endings = {"s": "", "es": "", "ves": "f", "ies": "y"}
    return [key.removesuffix(old) + new for old, new in endings.items() if key.endswith(old)]
