# A local costmap that marks from semantic_obstacles and clears from semantic_cloud.
# Merge it into your Nav2 parameters. Heights are in the costmap's global frame.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [semantic_obstacle_layer, inflation_layer]
      semantic_obstacle_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        # The layer's own band applies after each source's. Low objects need it to start below 0.
        min_obstacle_height: -0.1
        max_obstacle_height: 2.0
        origin_z: -0.1
        z_resolution: 0.135  # The camera must be inside the 16 voxels, or nothing is cleared.
        z_voxels: 16
        mark_threshold: 0
        observation_sources: semantic_marks semantic_clears
        semantic_marks:
          topic: /semantic_obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -0.1
          max_obstacle_height: 2.0  # your robot's height, as in the node's robot_height
          obstacle_max_range: 3.0
        semantic_clears:
          topic: /semantic_cloud
          data_type: PointCloud2
          marking: false
          clearing: true
          # Rays end only on points inside this band, and those on the floor clear low voxels.
          min_obstacle_height: -0.5
          max_obstacle_height: 5.0
          raytrace_max_range: 3.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
