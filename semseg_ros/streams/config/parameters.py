"""The node's parameters, which `semseg bag` takes too."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from semseg_ros.common.robot_size import ROBOT_RADIUS
from semseg_ros.common.settings import Settings
from semseg_ros.frame import MAX_DEPTH
from semseg_ros.scene.map_sizes import LARGEST_MEGABYTES, MAX_MEGABYTES, VOXEL_SIZE
from semseg_ros.scene.obstacles.rules import ObstacleRules

_OBSTACLE_RULES = [field.name for field in fields(ObstacleRules)]
CHANGEABLE = ("model", "max_rate", "enabled", "robot_body", *_OBSTACLE_RULES)  # while the node runs
MAX_AT_ONCE = 4  # frames; more would only wait for the GIL


def _switch(value: Any) -> Any:
    # YAML reads a bare `on` or `off` as a boolean.
    if isinstance(value, bool):
        return "on" if value else "off"
    return value.strip().lower() if isinstance(value, str) else value


Switch = Annotated[Literal["auto", "on", "off"], BeforeValidator(_switch)]
FrameId = Annotated[
    str,
    BeforeValidator(lambda name: str(name).strip().lstrip("/") if name is not None else ""),
]
PresetName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
TopicWord = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class StreamSettings(Settings):
    model: str = Field("3def", description="A shipped model's name, or a model file")
    backbone: str = Field("", description="Folder of DINOv2 weights, for a robot that is offline")
    threads: int = Field(2, ge=1, le=64, description="CPU threads to use at most")
    frames_at_once: int = Field(
        0, ge=0, le=MAX_AT_ONCE, description="Frames that share those threads; 0 chooses"
    )
    trees: int = Field(0, ge=0, le=1000, description="Trees of the forest to use; 0 for all")
    tree_depth: int = Field(0, ge=0, le=100, description="Levels of each tree to use; 0 for all")
    enabled: bool = Field(True, description="False lets go of the camera and labels nothing")
    max_rate: float = Field(0.0, ge=0, le=1000, description="Frames a second at most; 0 for all")

    camera: PresetName = Field("", description="A preset from cameras.yaml; '' for any camera")
    find_camera: bool = Field(True, description="Look for the camera if its topics are not there")
    input: Literal["images", "points"] = Field(
        "images", description="`images`, or `points` for an organised, coloured PointCloud2"
    )
    rgb_transport: Literal["raw", "compressed", "zstd"] = Field(
        "raw", description="raw, compressed or zstd"
    )
    depth_transport: Literal["raw", "compressed", "compressedDepth", "zstd"] = Field(
        "raw", description="raw, compressed, compressedDepth or zstd"
    )
    depth_unit: float = Field(0.001, ge=1e-6, le=0.1, description="Metres a step of 16-bit depth")
    max_skew: float = Field(
        0.15, ge=0, le=5, description="Seconds that paired colour and depth stamps may differ by"
    )

    calibration: str = Field("", description="File that replaces the colour CameraInfo")
    depth_calibration: str = Field("", description="File that replaces the depth CameraInfo")
    rectified: Switch = Field(
        "auto", description="on uses P, off uses K and D; auto is on if the topic's name has `rect`"
    )
    registration: Switch = Field(
        "auto", description="Move depth to the colour camera: on, off, or auto if the two differ"
    )
    depth_to_color: list[float] | None = Field(
        None,
        description="The depth camera in the colour optical frame, in place of TF: "
        "[x, y, z] or [x, y, z, qx, qy, qz, qw]",
    )
    optical_frame: FrameId = Field("", description="Frame id to use in place of the colour image's")
    frame_axes: Literal["auto", "optical", "link"] = Field(
        "auto", description="That frame's axes: optical (z forward), link (x forward), auto from TF"
    )

    base_frame: FrameId = Field(
        "base_footprint", description="TF frame with z up that gives the ground pose; '' for none"
    )
    base_height: float = Field(0.0, ge=-5, le=5, description="Metres from the floor to base_frame")
    tf_namespace: str = Field(
        "auto",
        pattern=r"^/?([A-Za-z]\w*/?)*$",
        description="Namespace of tf and tf_static; auto for the camera's, if it has them",
    )
    tf_tolerance: float = Field(
        0.25, ge=0, le=10, description="Seconds that a transform may be older or newer than a frame"
    )
    camera_height: float | None = Field(
        None,
        ge=0.01,
        le=MAX_DEPTH,
        description="Metres above the floor, without TF: exact with camera_pitch, else a hint",
    )
    camera_pitch: float | None = Field(
        None, ge=-1.571, le=1.571, description="Radians that the camera looks down"
    )
    camera_roll: float = Field(
        0.0, ge=-3.142, le=3.142, description="Radians that the camera leans to its right"
    )

    max_range: float = Field(
        ObstacleRules.max_range,
        ge=0.1,
        le=100,
        description="Metres from the camera beyond which points are left out",
    )
    stride: int = Field(
        0, ge=0, le=64, description="Publish every n-th pixel; 0 keeps the cloud under 0.5 MB"
    )
    overlay_boxes: bool = Field(False, description="Draw named boxes on the overlay")
    marker_size: float = Field(0.15, ge=0.02, le=2, description="Metres a side of a marker's cube")
    min_obstacle_height: float = Field(
        ObstacleRules.min_obstacle_height,
        ge=0.005,
        le=1,
        description="Metres from which a thing on the floor is marked, if the depth resolves it",
    )
    min_drop_depth: float = Field(
        ObstacleRules.min_drop_depth,
        ge=0.02,
        le=MAX_DEPTH,
        description="Metres from which a step down is marked",
    )
    obstacle_clearance: float = Field(
        ObstacleRules.obstacle_clearance,
        ge=0.005,
        le=1,
        description="Metres from which noise no longer excuses what is labelled an obstacle",
    )
    robot_height: float = Field(
        ObstacleRules.robot_height,
        ge=0.05,
        le=10,
        description="Metres up to which any label counts as an obstacle",
    )
    free_classes: list[str] = Field(
        list(ObstacleRules.free_classes), description="Classes that never speak for an obstacle"
    )
    robot_body: list[float] | None = Field(
        None,
        description="A box in base_frame to leave out: [x_min, y_min, z_min, x_max, y_max, z_max]",
    )
    class_groups: dict[TopicWord, list[str]] = Field(
        {}, description="Classes that get a cloud of their own, on semantic_cloud/NAME"
    )

    map_frame: FrameId = Field("", description="Fixed TF frame to fuse a map in; '' for no map")
    map_voxel: float = Field(VOXEL_SIZE, ge=0.02, le=1, description="Metres a side of a map voxel")
    map_rate: float = Field(0.5, ge=0.001, le=30, description="Maps to publish a second")
    map_max_points: int = Field(
        300_000, ge=0, le=10**8, description="Points in semantic_map, thinned to fit; 0 for all"
    )
    map_megabytes: float = Field(
        MAX_MEGABYTES, ge=1, le=LARGEST_MEGABYTES, description="Memory for the map's voxels"
    )
    map_file: str = Field("semantic_map.npz", description="Where the map is saved; '' for nowhere")
    map_save_period: float = Field(
        30.0,
        ge=0,
        le=86_400,
        description="Seconds between saves; 0 saves only on demand and at the end",
    )
    map_resume: bool = Field(True, description="Go on with the map in map_file, if there is one")
    robot_radius: float = Field(
        ROBOT_RADIUS,
        ge=0.01,
        le=2,
        description="Metres that must be free around a goal of semantic_map/find",
    )
    load_map: str = Field("", description="Another saved map to start from")

    def obstacle_rules(self) -> ObstacleRules:
        return ObstacleRules(**{name: getattr(self, name) for name in _OBSTACLE_RULES})

    @field_validator("robot_body")
    @classmethod
    def _check_box(cls, box: list[float] | None) -> list[float] | None:
        if not box:
            return None
        if len(box) != 6 or not all(-100 < box[axis] < box[axis + 3] < 100 for axis in range(3)):
            raise ValueError(f"{box} must be the least x, y and z in metres, then the largest")
        return box

    @field_validator("depth_to_color")
    @classmethod
    def _check_pose(cls, pose: list[float] | None) -> list[float] | None:
        if pose is None:
            return None
        if len(pose) not in (3, 7) or math.hypot(*pose[:3]) > 1:
            raise ValueError(f"{pose} must be x y z, in metres and under 1, then any qx qy qz qw")
        if len(pose) == 7 and abs(math.hypot(*pose[3:]) - 1) > 0.01:
            raise ValueError(f"{pose[3:]} must be a unit quaternion, qx qy qz qw")
        return pose if len(pose) == 7 else [*pose, 0.0, 0.0, 0.0, 1.0]

    @model_validator(mode="after")
    def _check_together(self) -> "StreamSettings":
        if self.camera_pitch is not None and self.camera_height is None:
            raise ValueError("camera_pitch is set: set camera_height too")
        if self.camera_roll and self.camera_pitch is None:
            raise ValueError("camera_roll is set: set camera_pitch too")
        if self.load_map and not self.map_frame:
            raise ValueError("load_map is set: set map_frame to that map's frame")
        return self


def expand_dotted_names(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """ROS's dotted names, such as `class_groups.static`, as the mappings that they stand for."""
    values: dict[str, Any] = {}
    for name, value in parameters.items():
        if name.startswith("class_groups."):
            group = name.removeprefix("class_groups.")
            values["class_groups"] = {**values.get("class_groups", {}), group: value}
        else:
            values[name] = value
    return values
