"""What to do when the middleware loses large messages, which depends on the middleware."""

import os
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version

from semseg_ros.common.resources import config_folder

_OLD_VARIABLE, _NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_KILTED_RCLPY = 9  # the major version from which the variable has its new name


def profile_environment() -> dict[str, str]:
    """The variable that gives Fast DDS our profile."""
    try:
        is_new = int(version("rclpy").split(".")[0]) >= _KILTED_RCLPY
    except PackageNotFoundError:
        is_new = False
    return {_NEW_VARIABLE if is_new else _OLD_VARIABLE: str(config_folder() / "fastdds.xml")}


def remedy(rmw: str, environment: Mapping[str, str] = os.environ) -> str:
    """`rmw` is the name of the RMW implementation."""
    if "cyclonedds" in rmw:
        return "enlarge the kernel's buffers with `sudo sysctl -w net.core.rmem_max=2147483647`"
    if "fastrtps" not in rmw and "fastdds" not in rmw:
        return f"enlarge the buffers of {rmw}, or use a compressed transport"
    ((variable, profile),) = profile_environment().items()
    in_use = environment.get(_NEW_VARIABLE) or environment.get(_OLD_VARIABLE)
    if in_use and in_use != profile:  # Ours would replace the robot's own.
        return f"add the transport in {profile} to {in_use}, and start the driver with that"
    return f"start the driver with {variable}={profile}"
