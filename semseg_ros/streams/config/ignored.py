"""Parameters that were set, but that the others or the model leave without effect."""

from collections.abc import Iterator

from semseg_ros.pipelines.model import Model
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.config.presets import read_preset

_OF_IMAGES = (
    *("rgb_transport", "depth_transport", "depth_unit", "max_skew", "rectified", "registration"),
    *("calibration", "depth_calibration", "depth_to_color"),
)
_OF_A_RUNNING_NODE = (
    "enabled",
    "max_rate",
    "find_camera",
    "tf_namespace",
    "map_file",
    "map_resume",
)


def ignored_parameters(settings: StreamSettings, model: Model, *, live: bool) -> list[str]:
    """A sentence for each. `live` is false for `semseg bag`."""
    preset = read_preset(settings.camera).parameters if settings.camera else {}
    usual = StreamSettings.parse(preset, "the preset")
    reasons = dict(_without_effect(settings, model, live))
    return [
        f"The parameter {name} is ignored: {reason}"
        for name, reason in reasons.items()
        if getattr(settings, name) != getattr(usual, name)
    ]


def _without_effect(
    settings: StreamSettings, model: Model, live: bool
) -> Iterator[tuple[str, str]]:
    of_the_map = [name for name in StreamSettings.model_fields if name.startswith("map_")]
    rules = (
        (not settings.map_frame, of_the_map, "map_frame is empty"),
        (settings.registration == "off", ["depth_to_color"], "registration is off"),
        (settings.input == "points", _OF_IMAGES, "the input is a cloud"),
        (not settings.base_frame, ["base_height"], "base_frame is empty"),
        (not model.appearance, ["backbone"], "the model has no backbone"),
        (not model.classifier.forest, ["trees", "tree_depth"], "the model has no forest"),
        (not live, _OF_A_RUNNING_NODE, "it is for a running node"),
    )
    for applies, names, reason in rules:
        if applies:
            yield from ((name, reason) for name in names)
