"""Which classes a person means by a name."""

import re
from collections.abc import Iterable

# A name finds its own class, and these too.
_ALSO_FINDS = {
    "table": ("desk",),
}
# These serve only if the name finds nothing else: a model with no desks calls them tables.
_FALLS_BACK_ON = {
    "desk": ("table",),
}


def matching_classes(name: str, classes: Iterable[str]) -> list[str]:
    """The classes that `name` finds, in any letter case or spacing, singular or plural."""
    keys = {class_name: _key(class_name) for class_name in classes}
    key = _key(name)
    for word in (key, *_singulars(key)):
        for wanted in ((word, *_ALSO_FINDS.get(word, ())), _FALLS_BACK_ON.get(word, ())):
            if found := [class_name for class_name in keys if keys[class_name] in wanted]:
                return found
    return []


def _key(name: str) -> str:
    """`nightstand` for `Night stand` and `night_stand`."""
    return re.sub(r"""[\s_'"-]+""", "", name.casefold())


def _singulars(key: str) -> list[str]:
    endings = {"s": "", "es": "", "ves": "f", "ies": "y"}
    return [key.removesuffix(old) + new for old, new in endings.items() if key.endswith(old)]
