# Presets for `camera:=`: each driver's default topics, and the parameters that it needs.
# A CameraInfo is looked for beside its image topic.

xtion:  # openni2_camera
  topics:
    rgb/image_raw: /camera/rgb/image_raw
    depth/image_raw: /camera/depth/image_raw

kinect:  # kinect_ros2: depth is not registered, and there is no TF
  topics:
    rgb/image_raw: /kinect/image_raw
    depth/image_raw: /kinect/depth/image_raw
  parameters:
    registration: "on"
    depth_to_color: [-0.025, 0.0, 0.0]  # the nominal baseline
    optical_frame: kinect_rgb

kinect2:  # kinect2_bridge
  topics:
    rgb/image_raw: /kinect2/qhd/image_color_rect
    depth/image_raw: /kinect2/qhd/image_depth_rect
  parameters:
    registration: "off"

azure_kinect:  # azure_kinect_ros_driver
  topics:
    rgb/image_raw: /rgb/image_raw
    depth/image_raw: /depth_to_rgb/image_raw
  parameters:
    frame_axes: optical  # although the frame is named rgb_camera_link

realsense:  # realsense-ros: the unaligned depth, which it publishes whatever its settings
  topics:
    rgb/image_raw: /camera/camera/color/image_raw
    depth/image_raw: /camera/camera/depth/image_rect_raw

orbbec:  # OrbbecSDK_ROS2 and astra_camera, with or without depth_registration
  topics:
    rgb/image_raw: /camera/color/image_raw
    depth/image_raw: /camera/depth/image_raw

gazebo:  # an rgbd_camera sensor with the topic rgbd_camera, through ros_gz_bridge
  topics:
    rgb/image_raw: /rgbd_camera/image
    depth/image_raw: /rgbd_camera/depth_image
  parameters:
    registration: "off"

oakd:  # depthai-ros 2: colour is raw, and depth is aligned to it and rectified
  topics:
    rgb/image_raw: /oak/rgb/image_raw
    depth/image_raw: /oak/stereo/image_raw

zed:  # zed-ros2-wrapper 5.1 and later
  topics:
    rgb/image_raw: /zed/zed_node/rgb/color/rect/image
    depth/image_raw: /zed/zed_node/depth/depth_registered

turtlebot4:  # turtlebot4_simulator; the real robot's depth, once turned on, is found beside it
  topics:
    rgb/image_raw: /oakd/rgb/preview/image_raw
    depth/image_raw: /oakd/rgb/preview/depth

stretch:  # stretch_ros2's head camera: a RealSense on its side, with align_depth.enable
  topics:
    rgb/image_raw: /camera/color/image_raw
    depth/image_raw: /camera/aligned_depth_to_color/image_raw
