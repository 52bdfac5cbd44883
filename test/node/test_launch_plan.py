import subprocess
import sys

import pytest
from support.messages import camera_messages

from semseg_ros import SemsegError
from semseg_ros.node.launch_plan import plan
from semseg_ros.render.room import Room
from semseg_ros.streams.config.topics import POINT_CLOUD


def node_for(**arguments):
    node = plan(arguments).node
    return node, dict(node.get("remappings", ())), node["parameters"][0]


def test_the_default_is_an_xtion_with_the_shipped_parameters():
    node, remappings, parameters = node_for()
    assert (node["executable"], plan({}).rviz) == ("semseg_node", None)
    assert remappings == {
        f"{stream}/{name}": f"/camera/{stream}/{name}"
        for stream in ("rgb", "depth")
        for name in ("image_raw", "camera_info")
    }
    assert (parameters["model"], parameters["use_sim_time"]) == ("3def", False)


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
    assert [parameters[k] for k in ("model", "optical_frame", "registration")] == ["b", "eye", "on"]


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
        ({"camera": "zed"}, "'zed': choose from xtion, kinect"),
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
