# The third row: a stacked forest on the CRF's features and its decomposed confidences.
extends: slides/rf_crf
forest: {trees: 20, depth: 16, unary_tests: 60, min_leaf: 10, min_gain: 0.005, balance: 0.4}
