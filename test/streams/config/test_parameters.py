import re

import pytest
import yaml
from support.install import REPOSITORY

from semseg_ros import SemsegError
from semseg_ros.common.resources import config_folder
from semseg_ros.pipelines.model_files import shipped_models
from semseg_ros.streams.config.parameters import StreamSettings, expand_dotted_names
from semseg_ros.streams.config.precedence import resolve_settings
from semseg_ros.streams.config.presets import matching_preset, read_parameters, read_preset


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"threads": 0}, "threads.*greater than or equal to 1.*got 0"),
        ({"max_rate": float("nan")}, "max_rate.*finite"),
        ({"registration": "yes please"}, "'auto', 'on' or 'off'"),
        ({"depth_to_color": [25, 0, 0]}, "in metres"),
        ({"depth_to_color": [0] * 7}, "unit quaternion"),
        ({"camera_pitch": 15, "camera_height": 1}, "camera_pitch.*1.571"),
        ({"camera_pitch": 0.1}, "set camera_height too"),
        ({"load_map": "a.npz"}, "set map_frame"),
        ({"class_groups.my group": ["wall"]}, "my group.*pattern"),
        ({"max_rnage": 3}, "max_rnage"),
    ],
)
def test_a_bad_parameter_is_refused_with_the_reason(values, reason):
    with pytest.raises(SemsegError, match=reason):
        StreamSettings.parse(expand_dotted_names(values), "parameters")


def test_values_may_be_typed_as_yaml_reads_them():
    text = (
        "{registration: on, rectified: OFF, max_rate: 5, base_frame: /base_link, optical_frame: 0}"
    )
    settings = StreamSettings.parse(yaml.safe_load(text), "parameters")
    assert (settings.registration, settings.rectified, settings.max_rate) == ("on", "off", 5)
    assert (settings.base_frame, settings.optical_frame) == ("base_link", "0")


@pytest.mark.parametrize("job", ["navigation", "search"])
def test_the_parameter_files_for_a_job_are_valid(job):
    settings = StreamSettings.parse(read_parameters(config_folder() / f"{job}.yaml"), job)
    assert settings.model in shipped_models()


def test_the_shipped_parameter_file_holds_the_defaults():
    values = read_parameters(config_folder() / "semseg.yaml")
    assert len(values) > 5
    assert StreamSettings.parse(values, "file").model_dump() == StreamSettings().model_dump()


@pytest.mark.parametrize(
    "camera",
    [
        *("xtion", "kinect", "kinect2", "azure_kinect", "RealSense", "orbbec", "gazebo"),
        *("oakd", "zed", "turtlebot4", "stretch"),
    ],
)
def test_every_preset_is_valid(camera):
    preset = read_preset(camera)
    assert set(preset.topics) == {"rgb/image_raw", "depth/image_raw"}
    StreamSettings.parse(preset.parameters, camera)


@pytest.mark.parametrize(
    "text",
    [
        "stride: 2",
        "/**:\n  ros__parameters:\n    stride: 2",
        "robot:\n  semseg:\n    ros__parameters: {stride: 2}\namcl:\n  ros__parameters: {a: 1}",
    ],
)
def test_parameters_are_found_in_a_file_that_serves_several_nodes(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    assert read_parameters(tmp_path / "p.yaml") == {"stride": 2}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("amcl:\n  ros__parameters: {a: 1}", "amcl.*semseg"),
        ("map_frame:", "map_frame has no value"),
    ],
)
def test_a_file_that_sets_nothing_is_refused(tmp_path, text, reason):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(SemsegError, match=reason):
        read_parameters(tmp_path / "p.yaml")


def test_a_file_for_several_robots_gives_each_its_own(tmp_path):
    sections = (f"/robot{n}/semseg:\n  ros__parameters: {{stride: {n}}}" for n in (1, 2))
    (tmp_path / "p.yaml").write_text("\n".join(sections))
    assert read_parameters(tmp_path / "p.yaml", "/robot1") == {"stride": 1}
    with pytest.raises(SemsegError, match=r"robot1.*robot2"):
        read_parameters(tmp_path / "p.yaml")


def test_what_is_given_replaces_the_preset():
    given = {"camera": "Kinect", "optical_frame": "eye", "free_classes": "[]"}
    settings = resolve_settings(suggested={"camera": "zed"}, given=given, fixed={})
    assert (settings.optical_frame, settings.registration) == ("eye", "on")
    assert settings.free_classes == []


def test_the_manual_lists_every_parameter():
    words = set(re.findall(r"`(\w+)", (REPOSITORY / "docs/node.md").read_text()))
    assert set(StreamSettings.model_fields) <= words


@pytest.mark.parametrize(
    ("prefix", "depth", "preset"),
    [
        ("/robot1/camera", "aligned_depth_to_color/image_raw", "stretch"),
        ("/robot1/camera/camera", "depth/image_rect_raw", "realsense"),
        ("/camera/camera", "aligned_depth_to_color/image_raw", ""),
        ("/robot1/camera/camera", "aligned_depth_to_color/image_raw", ""),
    ],
)
def test_a_realsense_with_aligned_depth_is_not_taken_for_a_stretch(prefix, depth, preset):
    names = {"rgb/image_raw": f"{prefix}/color/image_raw", "depth/image_raw": f"{prefix}/{depth}"}
    assert matching_preset(names) == preset
