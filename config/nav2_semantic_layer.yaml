# Costs by class, for kiwicampus/semantic_segmentation_layer and the nyu13 classes.
# Add the layer to `plugins` beside the one in nav2_costmap.yaml, which keeps the robot safe.
# This one ignores height, so a wall above a doorway would fill it: no cost here is lethal, and
# classes that are often overhead cost nothing.
local_costmap:
  local_costmap:
    ros__parameters:
      semantic_class_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        observation_sources: camera
        camera:
          segmentation_topic: /semantic_labels
          confidence_topic: /semantic_confidence
          labels_topic: /semantic_label_info
          pointcloud_topic: /semantic_cloud
          min_obstacle_distance: 0.3
          max_obstacle_distance: 4.0
          tile_map_decay_time: 2.0
          use_cost_selection: true
          class_types: [free, avoided]  # Together they must name every class of the model.
          free:
            classes: [floor, ceiling, wall, window, decoration]
            base_cost: 0
            max_cost: 0
          avoided:
            classes: [bed, bookshelf, chair, furniture, object, sofa, table, tv]
            base_cost: 100
            max_cost: 220
            mark_confidence: 128  # of 255
            samples_to_max_cost: 3
