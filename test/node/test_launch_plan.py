import subprocess
import sys

import pytest
from support.messages import camera_messages

from semseg_ros import SemsegError
from semseg_ros.node.launch_arguments import parameter_descriptions
from semseg_ros.node.launch_plan import plan
from semseg_ros.render.room import Room
from semseg_ros.streams.config.parameters import StreamSettings
from semseg_ros.streams.config.precedence import resolve_settings
from semseg_ros.streams.config.topics import POINT_CLOUD


def node_for(**arguments):
    node = plan(arguments).node
    return node, dict(node.get("remappings", ())), node["parameters"][0]


def test_by_default_the_node_finds_the_camera_with_the_shipped_parameters():
    node, remappings, parameters = node_for()
    assert (node["executable"], remappings, plan({}).rviz) == ("semseg_node", {}, None)
    assert (parameters["model"], parameters["use_sim_time"]) == ("3def", False)
    assert "find_camera" not in parameters


def test_every_parameter_is_an_argument():
    fields = StreamSettings.model_fields
    assert parameter_descriptions() == {name: field.description for name, field in fields.items()}
    given = {"map_frame": "odom", "threads": "3", "backbone": "/w", "base_frame": "''"}
    given |= {"depth_to_color": "[0.1, 0, 0]", "class_groups.flat": "[floor]", "enabled": "false"}
    *_, parameters = node_for(**given)
    del parameters["use_sim_time"]
    settings = resolve_settings(suggested={}, given=parameters, fixed={})
    assert (settings.map_frame, settings.threads, settings.backbone) == ("odom", 3, "/w")
    assert (settings.base_frame, settings.depth_to_color[0], settings.enabled) == ("", 0.1, False)
    assert settings.class_groups == {"flat": ["floor"]}


def test_arguments_that_do_nothing_are_reported():
    warnings = plan({"map_frme": "odom", "loop": "true", "points": "/p", "rgb": "/c"}).warnings
    assert [text.split()[2] for text in warnings] == ["map_frme", "loop", "rgb"]


def test_a_parents_arguments_of_the_same_name_are_left_to_it(tmp_path):
    (tmp_path / "nav2.yaml").write_text("amcl:\n  ros__parameters: {alpha1: 0.2}")
    shared = {"model": "standard", "params_file": str(tmp_path / "nav2.yaml"), "world": "maze"}
    shared |= {"map_file": "maze.yaml", "namespace": "robot1", "ros_namespace": "/robot1"}
    planned = plan(shared | {"rviz": "true", "semseg_rviz": "false"}, ["robot.launch.py"])
    assert (planned.node, planned.rviz, planned.warnings) == (plan({}).node, None, [])
    assert len(planned.notes) == 3
    ours = plan(shared | {"semseg_model": "rf_crf"}, ["robot.launch.py"])
    assert ours.node["parameters"][0]["model"] == "rf_crf"


@pytest.mark.parametrize(
    ("arguments", "topic"),
    [
        ({}, "tf"),
        ({"tf_namespace": "/"}, "/tf"),
        ({"tf_namespace": "a"}, "/a/tf"),
        ({"bag": "b"}, "/tf"),
    ],
)
def test_rviz_reads_the_robots_own_tf(arguments, topic):
    rviz = plan({"rviz": "true", "namespace": "robot1", **arguments}).rviz
    assert rviz["namespace"] == "robot1"
    assert rviz["remappings"] == [("/tf", topic), ("/tf_static", f"{topic}_static")]


def test_a_named_topic_brings_its_own_camera_info_and_transport():
    _, remappings, parameters = node_for(
        camera="realsense", depth="/c/aligned/image/compressedDepth"
    )
    assert remappings["depth/image_raw"] == "/c/aligned/image"
    assert remappings["depth/camera_info"] == "/c/aligned/camera_info"
    assert parameters["depth_transport"] == "compressedDepth"


def test_a_cloud_replaces_the_images():
    _, remappings, parameters = node_for(points="/cloud")
    assert (remappings, parameters["input"]) == ({"points": "/cloud"}, "points")


def test_arguments_replace_the_file_which_replaces_the_preset(tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {model: a, optical_frame: eye}")
    *_, parameters = node_for(camera="kinect", params_file=str(tmp_path / "p.yaml"), model="b")
    assert [parameters[k] for k in ("model", "optical_frame", "camera")] == ["b", "eye", "kinect"]


def test_a_bag_is_replayed_on_simulated_time():
    arguments = {"bag": "a.bag", "loop": "True", "camera_info": "/i", "rviz": "true"}
    node, _, parameters = node_for(**arguments)
    assert node["executable"] == "semseg_replay"
    assert node["arguments"] == ["a.bag", "--camera-info", "/i", "--loop"]
    assert parameters["use_sim_time"]
    assert plan(arguments).rviz["parameters"] == [{"use_sim_time": True}]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"camera": "zen"}, "'zen': choose from xtion, kinect"),
        ({"rviz": "ja"}, "true or false"),
        ({"params_file": "typo.yaml"}, "cannot read typo.yaml"),
    ],
)
def test_a_bad_argument_is_refused(arguments, reason):
    with pytest.raises(SemsegError, match=reason):
        plan(arguments)


def test_planning_needs_nothing_that_ros_own_python_lacks():
    code = "import sys; from semseg_ros.node.launch_plan import plan; plan({}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "numpy", "pydantic", "rosbags", "cv2"} & set(loaded)


def test_the_launch_file_starts_the_node_on_a_presets_topics(rig, installed):
    pytest.importorskip("ros2launch")
    ros2 = [sys.executable, "-c", "import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())"]
    arguments = ["semseg_ros", "semseg.launch.py", "camera:=orbbec", "namespace:=bot"]
    rig.run([*ros2, "launch", *arguments], installed.env)
    clouds = rig.listen("/bot/semantic_cloud", POINT_CLOUD)
    messages = camera_messages(Room().render(size=(160, 120)).frame)
    sent = {f"/camera/{name.replace('rgb', 'color')}": each for name, each in messages.items()}
    rig.until(lambda: clouds, lambda: rig.send(sent))
    assert rig.interrupt() == 0
    assert "process has finished cleanly" in rig.log()
