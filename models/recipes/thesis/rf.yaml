# Chapter 3 of the thesis, up to the random forest: plain supervoxels and its 14 features.
pipeline: rf_crf
segments:
  supervoxels: {seed_size: 0.3, colour: 0.7, normal: 2.0, distance: 0.1}
features: [spectral, tilt, height, centroid, colour]
variants: 4
forest: {trees: 20, depth: 20, unary_tests: 100, min_leaf: 10, balance: 0.6}
