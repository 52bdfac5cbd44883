# Chapter 3 of the thesis, up to the random forest: plain supervoxels and its 14 features.
pipeline: rf_crf
segments:
  supervoxels: {seed_size: 0.3, colour: 0.7, normal: 2.0, distance: 0.1}
features: [spectral, tilt, height, centroid, colour]
variants: 4
# The thesis only mirrors and turns its frames.
augmentation: {low_camera: 0, wide_lens: 0, motion_blur: 0, dim_light: 0, structured_light: 0,
               stereo: 0, time_of_flight: 0}
forest: {trees: 20, depth: 20, unary_tests: 100, min_leaf: 10, balance: 0.6}
