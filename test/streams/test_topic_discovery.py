import numpy as np
import pytest
from support.drivers import DRIVERS
from support.messages import colored_cloud, compressed, image

from semseg_ros import SemsegError
from semseg_ros.messages.cdr import new
from semseg_ros.streams.config.presets import matching_preset
from semseg_ros.streams.topic_discovery import find_topics

PIXELS = np.zeros((2, 2, 3), np.uint8)
COLOR, GREY, DEPTH = (image(PIXELS, encoding) for encoding in ("bgr8", "mono8", "16UC1"))
INFO = new("sensor_msgs/CameraInfo")


def find(bag, **chosen):
    kinds = {topic: message.__msgtype__ for topic, message in bag.items()}
    found = find_topics(kinds, bag.__getitem__, {f"{k}/image_raw": v for k, v in chosen.items()})
    return list(dict(sorted(found.items(), reverse=True)).values())


def test_aligned_depth_and_colour_win_over_the_other_streams():
    streams = {"color": COLOR, "infra1": GREY, "depth": DEPTH, "aligned_depth_to_color": DEPTH}
    bag = {f"/cam/{name}/image_raw": message for name, message in streams.items()}
    bag |= {f"/cam/{name}/camera_info": INFO for name in streams}
    bag["/cam/color/image_raw/compressed"] = compressed(PIXELS, "rgb8; png compressed bgr8")
    bag["/semantic_overlay"] = COLOR
    assert find(bag) == [
        "/cam/color/image_raw",
        "/cam/color/camera_info",
        "/cam/aligned_depth_to_color/image_raw",
        "/cam/aligned_depth_to_color/camera_info",
    ]


def test_the_colour_info_may_be_the_one_above_the_depth_info():
    bag = {
        "/k/image": COLOR,
        "/k/camera_info": INFO,
        "/k/depth/image": DEPTH,
        "/k/depth/camera_info": INFO,
    }
    assert find(bag) == list(bag)


def test_a_shared_camera_info_is_not_taken_for_depths_own():
    bag = {"/qhd/color/compressed": compressed(PIXELS, "jpeg"), "/qhd/camera_info": INFO}
    bag["/qhd/depth/compressed"] = compressed(PIXELS, "tiff")
    assert find(bag) == list(bag)


def test_two_cameras_are_listed_and_naming_one_image_settles_it():
    bag = {
        f"/{side}/{name}": m
        for side in ("left", "right")
        for name, m in (("rgb", COLOR), ("depth", DEPTH))
    }
    with pytest.raises(SemsegError, match=r"several cameras .*/left/rgb.*/right/rgb.* --rgb"):
        find(bag)
    assert find(bag, rgb="right/rgb") == ["/right/rgb", "/right/depth"]


def test_an_organised_cloud_serves_where_there_are_no_images():
    bag = {"/lidar": colored_cloud(PIXELS[:1], PIXELS[:1]), "/cloud": colored_cloud(PIXELS, PIXELS)}
    assert find(bag) == ["/cloud"]


def test_a_missing_topic_is_reported_with_those_that_exist():
    with pytest.raises(SemsegError, match=r"no depth topic among \['/rgb'\]"):
        find({"/rgb": COLOR})
    with pytest.raises(SemsegError, match=r"no rgb topic /typo: choose from \['/rgb'\]"):
        find({"/rgb": COLOR}, rgb="/typo")


@pytest.mark.parametrize("name", DRIVERS)
def test_a_drivers_topics_lead_to_its_preset_even_beside_a_webcam(name):
    bag = DRIVERS[name][0]() | {"/usb_cam/image_raw": COLOR}
    kinds = {topic: message.__msgtype__ for topic, message in bag.items()}
    found = find_topics(kinds, bag.get, {})
    assert matching_preset(found) == ("" if name == "gazebo" else name)
    assert found["rgb/camera_info"].rpartition("/")[0] == found["rgb/image_raw"].rpartition("/")[0]


@pytest.mark.parametrize(
    ("colors", "depths"),
    [
        (
            [
                f"/kinect2/{size}/image_color{end}"
                for size in ("qhd", "hd")
                for end in ("_rect", "")
            ],
            [f"/kinect2/{size}/image_depth_rect" for size in ("qhd", "hd", "sd")],
        ),
        (["/oak/rgb/image_raw", "/oak/rgb/image_rect"], ["/oak/stereo/image_raw"]),
        (["/oakd/rgb/preview/image_raw"], ["/oakd/stereo/image_raw"]),
        (
            [f"/zed/n/{name}/image_rect_color" for name in ("rgb", "left", "right", "stereo")],
            ["/zed/n/depth/depth_registered"],
        ),
    ],
)
def test_one_cameras_many_streams_are_one_choice(colors, depths):
    assert find(dict.fromkeys(colors, COLOR) | dict.fromkeys(depths, DEPTH)) == [
        colors[0],
        depths[0],
    ]
