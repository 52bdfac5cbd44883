# A random forest over the head's beliefs, refined voxel by voxel with a learned dense CRF.
extends: 3def
pipeline: rf_crf
forest: {entangled_tests: 0, depth: 12}
dense_crf: {normal: 0.2, smoothness_weight: 3, appearance_weight: 3}
