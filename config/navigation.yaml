# For a robot that only needs obstacles. See docs/navigation.md, and nav2_costmap.yaml for Nav2's side.
# Copy this file, enter your robot's size, and launch with params_file:=YOUR_COPY.
/**:
  ros__parameters:
    model: 3def
    max_rate: 15.0  # Nav2's local costmap updates 5 times a second.
    robot_height: 2.0
    # robot_body: [-0.3, -0.25, 0.0, 0.35, 0.25, 1.2]  # the parts of the robot that the camera sees
