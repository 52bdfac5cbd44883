# For a robot that looks for things, and keeps its map across boots. See docs/map.md.
# It needs the `dino` extra. Copy this file, edit it, and launch with params_file:=YOUR_COPY.
/**:
  ros__parameters:
    model: household  # It labels a few frames a second. dino40 is faster, but knows no small things.
    overlay_boxes: true
    map_frame: map  # From AMCL or SLAM. `odom` serves for one run.
    map_file: ~/semantic_map.npz
    robot_radius: 0.3
