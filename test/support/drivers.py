"""The topics and messages of camera drivers, laid out as in their sources."""

import numpy as np
from support.messages import START, camera_info, image, millimeters, shift, transform

from semseg_ros import Camera
from semseg_ros.geometry.transforms import LINK_FROM_OPTICAL
from semseg_ros.render.room import Room, camera_pose

SIZE = (160, 120)
CAMERA, WIDE = Camera(130, 130, 79.5, 59.5), Camera(110, 110, 79.5, 59.5)
UPRIGHT, ON_ITS_SIDE = camera_pose(height=0.9), camera_pose(height=1.3, pitch=0.5, roll=np.pi / 2)


def link_pose(optical_pose):
    pose = optical_pose.copy()
    pose[:3, :3] = pose[:3, :3] @ LINK_FROM_OPTICAL.T
    return pose


def restamped(messages, stamp):
    for message in messages.values():
        if hasattr(message, "header"):
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
    return messages


def _stream(topic, pixels, encoding, frame_id, camera=CAMERA, **fields):
    info = camera_info(camera, SIZE, frame_id, **fields)
    picture = image(pixels, encoding, START, frame_id)
    return {f"{topic.rpartition('/')[0]}/camera_info": info, topic: picture}


def _frame(pose=UPRIGHT, camera=CAMERA):
    return Room().render(pose, SIZE, camera).frame


def _static(*edges):
    message = transform(*edges[0])
    message.transforms = [transform(*edge).transforms[0] for edge in edges]
    return message


def realsense():
    """Unaligned depth from a wider camera beside the colour one, and an infrared image."""
    frame, beside = _frame(), _frame(UPRIGHT @ shift(-0.015), WIDE)
    color, depth = "camera_color_optical_frame", "camera_depth_optical_frame"
    root = "/camera/camera"
    return {
        **_stream(f"{root}/color/image_raw", frame.rgb, "rgb8", color),
        **_stream(f"{root}/depth/image_rect_raw", millimeters(beside.depth), "16UC1", depth, WIDE),
        **_stream(f"{root}/infra1/image_rect_raw", beside.rgb[..., 0], "mono8", depth, WIDE),
        "/tf_static": _static(("base_footprint", color, UPRIGHT), (color, depth, shift(-0.015))),
    }


def azure_kinect():
    """Its optical frames are named like links, and it has the node's own default topics."""
    frame, beside = _frame(), _frame(camera=WIDE)
    bgra = np.dstack([frame.rgb[..., ::-1], frame.rgb[..., :1]])
    color, depth = "rgb_camera_link", "depth_camera_link"
    return {
        **_stream("/rgb/image_raw", bgra, "bgra8", color),
        **_stream("/depth_to_rgb/image_raw", millimeters(frame.depth), "16UC1", color),
        **_stream("/depth/image_raw", millimeters(beside.depth), "16UC1", depth, WIDE),
        **_stream("/ir/image_raw", millimeters(beside.depth), "mono16", depth, WIDE),
        "/tf_static": _static(("base_footprint", color, UPRIGHT), (color, depth, shift())),
    }


def zed():
    frame, root, optical = _frame(), "/zed/zed_node", "zed_left_camera_frame_optical"
    return {
        **_stream(f"{root}/rgb/color/rect/image", frame.rgb[..., ::-1], "bgr8", optical),
        **_stream(f"{root}/left/color/rect/image", frame.rgb[..., ::-1], "bgr8", optical),
        **_stream(f"{root}/depth/depth_registered", frame.depth, "32FC1", optical),
        f"{root}/confidence/confidence_map": image(frame.depth * 9, "32FC1", START, optical),
        "/tf_static": transform("base_footprint", optical, UPRIGHT),
    }


def turtlebot4():
    """Simulated. It has no base_footprint, and its base_link is 0.06 m above the floor."""
    frame, root, optical = _frame(), "/oakd/rgb/preview", "oakd_rgb_camera_optical_frame"
    return {
        **_stream(f"{root}/image_raw", frame.rgb, "rgb8", optical),
        f"{root}/depth": image(frame.depth, "32FC1", START, optical),
        "/tf_static": transform("base_link", optical, shift(z=-0.06) @ UPRIGHT),
    }


def gazebo():
    """A sensor topic of the user's own choice, stamped with an x-forward link."""
    frame = _frame()
    return {
        **_stream("/front/image", frame.rgb, "rgb8", "camera_link"),
        "/front/depth_image": image(frame.depth, "32FC1", START, "camera_link"),
        "/tf_static": transform("base_footprint", "camera_link", link_pose(UPRIGHT)),
    }


def stretch(namespace="/robot10"):
    """On its side, with TF in its namespace. Another robot has the same frames."""
    frame, optical = _frame(ON_ITS_SIDE), "camera_color_optical_frame"
    root, depth = f"{namespace}/camera", millimeters(frame.depth)
    return {
        **_stream(f"{root}/color/image_raw", frame.rgb, "rgb8", optical),
        **_stream(f"{root}/aligned_depth_to_color/image_raw", depth, "16UC1", optical),
        f"{namespace}/tf_static": transform("base_link", optical, shift(z=-0.03) @ ON_ITS_SIDE),
        "/robot1/tf_static": transform("base_link", optical, UPRIGHT),
    }


# Each with its camera's optical pose, and the pose of the frame that its images are stamped with.
DRIVERS = {
    "realsense": (realsense, UPRIGHT, UPRIGHT),
    "azure_kinect": (azure_kinect, UPRIGHT, UPRIGHT),
    "zed": (zed, UPRIGHT, UPRIGHT),
    "turtlebot4": (turtlebot4, UPRIGHT, UPRIGHT),
    "gazebo": (gazebo, UPRIGHT, link_pose(UPRIGHT)),
    "stretch": (stretch, ON_ITS_SIDE, ON_ITS_SIDE),
}


def check_cloud(driver, points, labels, classes):
    """The cloud lies where the room is, and its floor and walls are labelled so."""
    _, optical_pose, frame_pose = DRIVERS[driver]
    view = Room().render(optical_pose, SIZE, CAMERA)
    expected = view.frame.points() @ optical_pose[:3, :3].T
    errors = np.linalg.norm(points @ frame_pose[:3, :3].T - expected, axis=2)
    assert np.mean(errors < 0.05) > 0.9
    true_classes = view.truth().classes
    for name in ("floor", "wall"):
        is_true = view.labels == true_classes.index(name)
        assert np.mean(labels[is_true] == classes.index(name)) > 0.6, name
