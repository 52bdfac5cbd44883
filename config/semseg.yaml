# The parameters that are changed most often, at their defaults. docs/node.md lists them all.
# Copy this file, edit it, and launch with params_file:=YOUR_COPY.
/**:
  ros__parameters:
    model: 3def
    threads: 2
    max_rate: 0.0  # frames a second; 0 labels all

    base_frame: base_footprint  # gives the ground pose; without TF it is estimated
    base_height: 0.0  # from the floor up to base_frame
    # camera_height: 0.45  # without TF: a hint, or exact together with camera_pitch
    # camera_pitch: 0.1

    max_range: 8.0
    stride: 0  # 0 keeps the cloud under 0.5 MB; 1 is full resolution, which needs fastdds.xml
    robot_height: 2.0
    min_obstacle_height: 0.02
    min_drop_depth: 0.1
    # robot_body: [-0.3, -0.25, 0.0, 0.35, 0.25, 1.2]  # the parts of the robot that the camera sees
    # class_groups:
    #   static: [wall, floor, ceiling, window, bookshelf, furniture]

    map_frame: ""  # map, to fuse a semantic map that lasts across boots; odom serves for one run
    map_file: semantic_map.npz  # saved every 30 s and at the end, and resumed at the start
