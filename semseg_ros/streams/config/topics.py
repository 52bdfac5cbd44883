"""The relative names and the types of what comes in and goes out."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The launch file imports this module, in a Python that has no pydantic.
    from semseg_ros.streams.config.parameters import StreamSettings

RGB, DEPTH, POINTS = "rgb/image_raw", "depth/image_raw", "points"
RGB_INFO, DEPTH_INFO = "rgb/camera_info", "depth/camera_info"
TF, TF_STATIC = "/tf", "/tf_static"
CAMERA = (RGB, DEPTH, RGB_INFO, DEPTH_INFO, POINTS)
PICTURES = (RGB, DEPTH, POINTS)
INFO_OF = {RGB: RGB_INFO, DEPTH: DEPTH_INFO}
TRANSPORT_PARAMETERS = {RGB: "rgb_transport", DEPTH: "depth_transport"}

CLOUD, OBSTACLES, MAP = "semantic_cloud", "semantic_obstacles", "semantic_map"
LABELS, CONFIDENCE, OVERLAY = "semantic_labels", "semantic_confidence", "semantic_overlay"
CAMERA_INFO, LABEL_INFO = "semantic_camera_info", "semantic_label_info"
MARKERS, OBJECTS = "semantic_markers", "semantic_objects"
CLEARING = "semantic_clearing"
MAP_MARKERS, FIND, GOAL, ANSWER = (f"{MAP}/{end}" for end in ("markers", "find", "goal", "answer"))
OF_MAP = (OBJECTS, MAP_MARKERS, MAP)  # With a map, it publishes these, and latches them.
LATCHED = (LABEL_INFO, MAP, MAP_MARKERS, TF_STATIC)

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/Image", "sensor_msgs/CompressedImage"
POINT_CLOUD, INFO = "sensor_msgs/PointCloud2", "sensor_msgs/CameraInfo"
TRANSFORMS, MARKER_ARRAY = "tf2_msgs/TFMessage", "visualization_msgs/MarkerArray"


def inputs(settings: StreamSettings) -> dict[str, str]:
    """The type of each input that these settings use."""
    kinds = {TF: TRANSFORMS, TF_STATIC: TRANSFORMS}
    if settings.input == "points":
        return {POINTS: POINT_CLOUD, **kinds}
    for name in (RGB, DEPTH):
        kinds[name] = COMPRESSED_IMAGE if suffix(name, settings) else IMAGE
    if not settings.calibration:
        kinds[RGB_INFO] = INFO
    if not settings.depth_calibration:
        kinds[DEPTH_INFO] = INFO
    return kinds


def suffix(name: str, settings: StreamSettings) -> str:
    """What image_transport appends to an input's name."""
    transport = getattr(settings, TRANSPORT_PARAMETERS[name]) if name in INFO_OF else "raw"
    return "" if transport == "raw" else f"/{transport}"


def outputs(settings: StreamSettings) -> dict[str, str]:
    """The type of each output, the most urgent first."""
    return {
        OBSTACLES: POINT_CLOUD,
        CLEARING: POINT_CLOUD,
        CLOUD: POINT_CLOUD,
        **{f"{CLOUD}/{group}": POINT_CLOUD for group in settings.class_groups},
        LABELS: IMAGE,
        CONFIDENCE: IMAGE,
        CAMERA_INFO: INFO,
        OBJECTS: "vision_msgs/Detection3DArray",
        MARKERS: MARKER_ARRAY,
        OVERLAY: IMAGE,
        LABEL_INFO: "vision_msgs/LabelInfo",
        **({MAP: POINT_CLOUD, MAP_MARKERS: MARKER_ARRAY} if settings.map_frame else {}),
    }


def frame_outputs(settings: StreamSettings) -> dict[str, str]:
    """The outputs but for the map's."""
    of_map = OF_MAP if settings.map_frame else ()
    return {topic: kind for topic, kind in outputs(settings).items() if topic not in of_map}
