# A layer that marks from semantic_obstacles and clears from semantic_clearing, for both costmaps.
#
# Copy each `semantic_obstacle_layer` block into your Nav2 parameters, or give this file after them.
# Then add that name to your own `plugins` list, just before the inflation layer:
#
#   plugins: [voxel_layer, semantic_obstacle_layer, inflation_layer]
#
# This file has no such list, since it would replace yours and switch your lidar's layer off.
# Heights are in the costmap's global frame, whose z = 0 must be the floor.
local_costmap:
  local_costmap:
    ros__parameters:
      semantic_obstacle_layer:
        plugin: nav2_costmap_2d::VoxelLayer  # An ObstacleLayer clears in 2D, and erases low things.
        combination_method: 1  # The maximum, so that it never frees what another layer has marked.
        min_obstacle_height: -1.0  # Things on a ramp that leads down are below 0.
        max_obstacle_height: 2.0
        # Rays stop 0.1 m short of the floor, so the lowest voxel must reach higher than that. The
        # node takes it to end under 0.13 m. The camera must be inside the 16 voxels.
        origin_z: -0.02
        z_resolution: 0.135
        z_voxels: 16
        mark_threshold: 0
        observation_sources: semantic_marks semantic_clears
        semantic_marks:
          topic: /semantic_obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          expected_update_rate: 1.0  # Seconds of silence after which Nav2 stops the robot.
          min_obstacle_height: -1.0
          max_obstacle_height: 2.0  # Your robot's height, as in the node's robot_height.
          obstacle_max_range: 3.0
        semantic_clears:
          topic: /semantic_clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          expected_update_rate: 1.0
          min_obstacle_height: -20.0  # A ray whose end is outside this band would clear nothing.
          max_obstacle_height: 20.0
          raytrace_min_range: 0.3  # What has come too near for the camera to see stays marked.
          raytrace_max_range: 3.5

global_costmap:
  global_costmap:
    ros__parameters:
      semantic_obstacle_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        combination_method: 1
        min_obstacle_height: -1.0
        max_obstacle_height: 2.0
        origin_z: -0.02
        z_resolution: 0.135
        z_voxels: 16
        mark_threshold: 0
        observation_sources: semantic_marks semantic_clears
        semantic_marks:
          topic: /semantic_obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          expected_update_rate: 1.0
          min_obstacle_height: -1.0
          max_obstacle_height: 2.0
          obstacle_max_range: 3.0
        semantic_clears:
          topic: /semantic_clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          expected_update_rate: 1.0
          min_obstacle_height: -20.0
          max_obstacle_height: 20.0
          raytrace_min_range: 0.3
          raytrace_max_range: 3.5

# Add `semantic_obstacles` and `semantic_heartbeat` to the monitor's own `observation_sources` list.
collision_monitor:
  ros__parameters:
    semantic_obstacles:
      type: pointcloud
      topic: /semantic_obstacles
      min_height: -1.0  # The default of 0.05 would leave out drops and low things.
      max_height: 2.0
      source_timeout: 1.0  # The robot stops once the newest cloud's stamp is this old.
    semantic_heartbeat:  # It falls silent while the camera is blind or frozen.
      type: pointcloud
      topic: /semantic_clearing
      min_height: 1000.0  # None of its points is an obstacle.
      max_height: 1001.0
      source_timeout: 1.0
