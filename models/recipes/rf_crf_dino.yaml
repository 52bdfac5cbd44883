# The random forest and dense CRF over a head that also sees frozen DINOv2-small features.
extends: 3def_dino
pipeline: rf_crf
blend: false
forest: {trees: 12, bag: 0.3, entangled_tests: 0, balance: 0.55}
dense_crf: {normal: 0.2, smoothness_weight: 3, appearance_weight: 3, pull: 0.01}
