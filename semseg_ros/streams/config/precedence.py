"""Which value a parameter takes when a preset, a bag and the user each have one."""

from collections.abc import Mapping
from typing import Any

from semseg_ros.streams.config.parameters import StreamSettings, expand_dotted_names
from semseg_ros.streams.config.presets import read_preset


def resolve_settings(
    *, suggested: Mapping[str, Any], given: Mapping[str, Any], fixed: Mapping[str, Any]
) -> StreamSettings:
    """What the user has `given` replaces what a preset or a bag suggests.

    It does not replace what a bag's topics have `fixed`.
    """
    given = {name.strip().lower(): value for name, value in given.items()}
    camera = str(given.get("camera") or suggested.get("camera", ""))
    preset = read_preset(camera).parameters if camera else {}
    values = {**preset, **suggested, **given, **fixed, "camera": camera}
    # ROS has no way to pass an empty list, so it comes as text.
    values |= {name: [] for name, value in values.items() if value == "[]"}
    return StreamSettings.parse(expand_dotted_names(values), "parameters")


def overruled(given: Mapping[str, Any], fixed: Mapping[str, Any]) -> list[str]:
    """A sentence for each parameter that was given in vain."""
    return [
        f"The parameter {name} is ignored: the bag makes it {value}"
        for name, value in fixed.items()
        if str(given.get(name, value)).lower() != str(value).lower()
    ]
