# A random forest over the MLP's probabilities, refined with a learned dense CRF.
extends: 3def
pipeline: rf_crf
blend: false
forest: {trees: 8, entangled_tests: 0, balance: 0.5}
dense_crf: {block: 2, normal: 0.2, smoothness_weight: 3, appearance_weight: 3, learning_steps: 6}
