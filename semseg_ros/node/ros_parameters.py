"""The settings as ROS parameters."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from semseg_ros.errors import SettingsError
from semseg_ros.streams.config import topics
from semseg_ros.streams.config.parameters import CHANGEABLE, StreamSettings
from semseg_ros.streams.config.precedence import overruled, resolve_settings
from semseg_ros.streams.config.presets import read_presets

_GROUPS = "class_groups"
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
# The node sets these itself when it finds a camera, so ROS must not hold them read-only.
_OF_A_CAMERA = {"camera", "input", *topics.TRANSPORT_PARAMETERS.values()}.union(
    *(preset.parameters for preset in read_presets().values())
)


def declare_settings(
    node: Node, suggested: Mapping[str, Any], fixed: Mapping[str, Any]
) -> StreamSettings:
    """Check what `node` was started with, and declare each parameter with its range.

    The node must have declared its overrides automatically. See `resolve_settings` for the rest.
    """
    given = {}
    for name, parameter in node.get_parameters_by_prefix("").items():
        if name.split(".")[0] in StreamSettings.model_fields:
            given[name] = parameter.value
            node.undeclare_parameter(name)
        elif not name.startswith(_ROS_OWN):
            # Not an error: a file with a wildcard may serve several nodes.
            node.get_logger().warning(f"The parameter {name} is not one of this node's: ignored")
    settings = resolve_settings(suggested=suggested, given=given, fixed=fixed)
    for text in overruled(given, fixed):
        node.get_logger().warning(text)

    for name, field in StreamSettings.model_fields.items():
        values = {name: getattr(settings, name)}
        if name == _GROUPS:
            values = {f"{name}.{group}": names for group, names in settings.class_groups.items()}
        for full_name, value in values.items():
            node.declare_parameter(full_name, value, _describe(name, field), ignore_override=True)
    return settings


def show_settings(node: Node, settings: StreamSettings, names: Iterable[str]) -> None:
    """Give these ROS parameters the values that the node has chosen for them."""
    node.set_parameters([Parameter(name, value=getattr(settings, name)) for name in names])


def requested_changes(parameters: Iterable[Any], settings: StreamSettings) -> dict[str, Any]:
    """The new values in a request. Refuses one that cannot change while the node runs."""
    values = {parameter.name: parameter.value for parameter in parameters}
    for name in values.keys() & _OF_A_CAMERA:
        if values[name] != getattr(settings, name):
            raise SettingsError(f"{name} is read-only: start the node again to change it")
    return {name: value for name, value in values.items() if name in CHANGEABLE}


def _describe(name: str, field: FieldInfo) -> ParameterDescriptor:
    # The settings check types, so that `max_rate:=5` need not be spelled 5.0.
    descriptor = ParameterDescriptor(
        description=field.description,
        read_only=name not in CHANGEABLE and name not in _OF_A_CAMERA,
        dynamic_typing=True,
    )
    limits = [getattr(rule, "ge", getattr(rule, "le", None)) for rule in field.metadata]
    if len(limits) == 2:
        low, high = sorted(limit for limit in limits if limit is not None)
        if field.annotation is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            span = FloatingPointRange(from_value=float(low), to_value=float(high))
            descriptor.floating_point_range = [span]
    return descriptor
