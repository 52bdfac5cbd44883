# A random forest over the head's beliefs, refined voxel by voxel with a learned dense CRF.
extends: 3def
pipeline: rf_crf
forest: {entangled_tests: 0, depth: 12}
dense_crf: {smoothness_weight: 1, appearance_weight: 1}
